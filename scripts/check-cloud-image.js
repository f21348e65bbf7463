// Boots a cloud image through a real control plane and agent, and prints a line for each thing that should arrive.
// The checks are in test/stock-image.
import { statSync } from 'node:fs';
import path from 'node:path';
import { refuse, requireRoot, runCheck } from './checking.js';

const [file, user = 'debian', ...rest] = process.argv.slice(2);
if (!file || file.startsWith('-') || rest.length > 0) {
  refuse(
    'Usage: node scripts/check-cloud-image.js IMAGE [USER]\nUSER gets the key, and is debian by default.',
  );
}
if (!statSync(file, { throwIfNoEntry: false })?.isFile()) refuse(`${file} is not a file.`);
requireRoot();

const provide = { image: path.resolve(file), user };
await runCheck('test/stock-image/boot.check.js', { provide, testTimeout: 300_000 });
