import { createRequire } from 'node:module';
import path from 'node:path';
import Sqlite from 'better-sqlite3';
import { codeOf, messageOf, StartupError } from '../errors.ts';

/** Where npm must run to find this copy: a clone, a project that depends on Berth, or a global Berth's own folder. */
function installedIn(): string {
  const manifest = createRequire(import.meta.url).resolve('better-sqlite3/package.json');
  return path.resolve(path.dirname(manifest), '../..');
}

function faultOf(error: unknown): string | undefined {
  if (codeOf(error) === 'ERR_DLOPEN_FAILED') return 'was built for another Node.js or system, or is damaged';
  if (messageOf(error).startsWith('Could not locate the bindings file')) return 'was not built';
  return undefined;
}

/** An install succeeds even if npm may not run scripts, and the library's own error then names no remedy. */
export function requireSqliteBinding(): void {
  try {
    new Sqlite(':memory:').close();
  } catch (error) {
    const fault = faultOf(error);
    if (fault === undefined) throw error;
    throw new StartupError(
      `SQLite's native binding ${fault}. ` +
        `In ${installedIn()}, run "npm rebuild better-sqlite3 --ignore-scripts=false". ` +
        'If "allowScripts" in the package.json there denies better-sqlite3, set it to true first. ' +
        'Compiling needs g++, make and python3.',
    );
  }
}
