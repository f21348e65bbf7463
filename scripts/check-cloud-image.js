// Boots a cloud image through a real control plane and agent, and prints a line for each thing that should arrive.
// The checks are in test/stock-image. They run under Vitest, as the lab that they share with the system tests needs it.
import { statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { startVitest } from 'vitest/node';

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const [file, user = 'debian', ...rest] = process.argv.slice(2);
if (!file || file.startsWith('-') || rest.length > 0) {
  refuse(
    'Usage: node scripts/check-cloud-image.js IMAGE [USER]\nUSER gets the key, and is debian by default.',
  );
}
if (!statSync(file, { throwIfNoEntry: false })?.isFile()) refuse(`${file} is not a file.`);
if (process.getuid() !== 0) refuse('It needs root, for network namespaces.');

const image = path.resolve(file);
process.chdir(fileURLToPath(new URL('..', import.meta.url)));
await startVitest('test', [], {
  config: false,
  watch: false,
  include: ['test/stock-image/boot.check.js'],
  provide: { image, user },
  reporters: ['verbose', './test/support/tally-reporter.js'],
  testTimeout: 300_000,
  hookTimeout: 1_800_000,
});
