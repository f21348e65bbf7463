// Installs the locked dependencies if they are missing or stale, then compiles what changed.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function run(program, args) {
  const { status, error } = spawnSync(program, args, { stdio: 'inherit' });
  if (error) console.error(`Cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function dependenciesAreUsable() {
  const opensSqlite = "new (require('better-sqlite3'))(':memory:')";
  return (
    spawnSync('npm', ['ls', '--include=dev'], { stdio: 'ignore' }).status === 0 &&
    spawnSync(process.execPath, ['--eval', opensSqlite], { stdio: 'ignore' }).status === 0
  );
}

// SQLite's binding is native code, so another Node.js needs another install.
const wanted = createHash('sha256')
  .update(readFileSync('package-lock.json'))
  .update(process.versions.modules)
  .digest('hex');
const stamp = 'node_modules/.berth-installed';

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== wanted) {
  if (!dependenciesAreUsable()) run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
  writeFileSync(stamp, wanted);
}
run(process.execPath, ['node_modules/typescript/bin/tsc']);

// Vite empties its folder first, which a running Berth would notice, so it runs only after a change.
const sources = createHash('sha256').update(wanted);
for (const folder of ['console', 'src/portable']) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) =>
    each.isFile(),
  );
  for (const file of entries.map(({ parentPath, name }) => path.join(parentPath, name)).sort()) {
    sources.update(file).update(readFileSync(file));
  }
}
const digest = sources.digest('hex');
const builtStamp = 'dist/console/.built';

if (!existsSync(builtStamp) || readFileSync(builtStamp, 'utf8') !== digest) {
  run(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'console']);
  run(process.execPath, ['node_modules/vite/bin/vite.js', 'build', 'console', '--logLevel=warn']);
  writeFileSync(builtStamp, digest);
}
