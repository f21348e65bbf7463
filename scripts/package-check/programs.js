import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Without the caller's settings for Berth, or the PATH entries through which `npm run` offers the clone's tools. */
export function usersEnvironment() {
  const kept = Object.entries(process.env).filter(([name]) => !/^(BERTH_|OS_|NODE_PATH$)/.test(name));
  const folders = process.env.PATH.split(':').filter((folder) => !folder.endsWith('node_modules/.bin'));
  return { ...Object.fromEntries(kept), PATH: folders.join(':') };
}

/** Resolves to the program's stdout. A failure has its stderr in the message. */
export async function run(program, args, options) {
  const settings = { env: usersEnvironment(), maxBuffer: 64 * 1024 * 1024, ...options };
  const { stdout } = await promisify(execFile)(program, args, settings);
  return stdout;
}
