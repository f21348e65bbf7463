// What the checks outside CI share. They run under Vitest, as the lab that they share with the system tests needs it.
import { fileURLToPath } from 'node:url';
import { startVitest } from 'vitest/node';

export function refuse(message) {
  console.error(message);
  process.exit(2);
}

export function requireRoot() {
  if (process.getuid() !== 0) refuse('It needs root, for network namespaces.');
}

/** Runs one file of tests from the top of the repository, with more of Vitest's options. */
export async function runCheck(file, options) {
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  await startVitest('test', [], {
    config: false,
    watch: false,
    include: [file],
    reporters: ['verbose', './test/support/tally-reporter.js'],
    hookTimeout: 1_800_000,
    ...options,
  });
}
