import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { launch } from '../support/command.js';

const SOAK = fileURLToPath(new URL('soak.js', import.meta.url));
const TIMEOUT_MS = 180_000;

/** The simulator replaces the timers and sockets of its process, so it gets one of its own. */
const soak = (...args) => launch(process.execPath, [SOAK, ...args]).ended;

function digestsOf({ stdout }) {
  return [...stdout.matchAll(/^Seed \d+ passed: .* trace (\w+)$/gm)].map(([, digest]) => digest);
}

test('seeds keep every invariant, and one plays the same again', { timeout: TIMEOUT_MS }, async () => {
  const several = await soak('--seeds', '1-3', '--steps', '70');
  expect(several.status, several.stdout + several.stderr).toBe(0);
  const digests = digestsOf(several);
  expect(new Set(digests).size).toBe(3);

  // In a new process, and without the seeds before it, as whoever replays a failure would run it.
  expect(digestsOf(await soak('--seeds', '3', '--steps', '70'))).toEqual([digests[2]]);
});
