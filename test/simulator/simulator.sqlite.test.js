import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { launch } from '../support/command.js';

const SOAK = fileURLToPath(new URL('soak.js', import.meta.url));
const DRIVER = new URL('../../dist/agent/simulated/driver.js', import.meta.url);
const PATIENCE = { timeout: 180_000 };

/** The first has nearly every kind of request and fault. In the second, no request may fail. */
const SEEDS = [338, 133];

/** The simulator replaces the timers and sockets of its process, so it gets one of its own. */
function soak(seeds, nodeOptions = []) {
  return launch(process.execPath, [...nodeOptions, SOAK, '--seeds', seeds.join(), '--steps', '50']).ended;
}

function digestsOf({ stdout }) {
  return [...stdout.matchAll(/^Seed \d+ passed: .* trace (\w+)$/gm)].map(([, digest]) => digest);
}

test('seeds keep every invariant, and one plays the same again', PATIENCE, async () => {
  const both = await soak(SEEDS);
  expect(both.status, both.stdout + both.stderr).toBe(0);
  for (const event of ['boot', 'crash', 'node power', 'repeated message of the control plane']) {
    expect(both.stdout).toContain(` ${event}: `);
  }
  const digests = digestsOf(both);
  expect(new Set(digests).size).toBe(2);

  // In a new process, and without the seed before it, as whoever replays a failure would run it.
  expect(digestsOf(await soak(SEEDS.slice(1)))).toEqual(digests.slice(1));
});

test(
  'a host that only says it has destroyed a guest is caught, with the command to replay it',
  PATIENCE,
  async () => {
    const fault = `import { SimulatedDriver } from '${DRIVER}'; SimulatedDriver.prototype.destroy = async () => {};`;
    const { status, stdout } = await soak(
      [133],
      ['--import', `data:text/javascript,${encodeURIComponent(fault)}`],
    );
    expect(stdout).toMatch(/^Seed 133 FAILED .* where nothing has a claim for it\.$/m);
    expect(stdout).toContain('npm run soak -- --seeds 133 --steps 50 --trace');
    expect(status).toBe(1);
  },
);
