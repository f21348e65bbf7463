import { readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Tenant } from '../support/cloud.js';
import { launch } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

function blocksOfReadme() {
  const [quickStart] = readFileSync(path.join(CHECKOUT, 'README.md'), 'utf8').split('\n## What it serves');
  return [...quickStart.matchAll(/```sh\n(.+?)```/gs)].map(([, block]) => block);
}

test("the README's commands lead from a clone to a booked, running machine", async () => {
  // It stands for the clone, so that the demo's data is not left in the real one.
  const { dataDir: cwd } = await storageForTest();
  for (const name of ['package.json', 'scripts', 'bin'])
    symlinkSync(path.join(CHECKOUT, name), path.join(cwd, name));
  const run = (script) => launch('bash', ['-euc', script], { cwd, env: { BERTH_LISTEN: '127.0.0.1:0' } });
  const [first, ...others] = blocksOfReadme();
  const [start, check] = first.split('\n');
  // That one runs this suite's neighbours.
  expect(check).toMatch(/^npm test /);

  const demo = run(start);
  const [, origin, memberPassword, adminPassword] = await demo.printed(
    /simulated.+Console: +(\S+)\/\n +Member: +demo \/ (\w+)\n +Operator: admin \/ (\w+)\n/s,
  );
  expect(await (await fetch(origin)).text()).toContain('<title>Berth</title>');
  const member = await Tenant.logIn(origin, 'demo', memberPassword, 'demo');
  expect((await member.root.ok('GET', '/reservation/v1/leases')).leases).toHaveLength(2);

  expect(await run(others.join('')).ended).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('train-1'),
  });
  const admin = await Tenant.logIn(origin, 'admin', adminPassword, 'admin');
  expect((await admin.compute.ok('GET', '/servers/detail')).servers).toMatchObject([
    { name: 'first', status: 'ACTIVE' },
    { name: 'train-1', status: 'ACTIVE' },
  ]);
});
