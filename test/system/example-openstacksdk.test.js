import path from 'node:path';
import { expect, test } from 'vitest';
import { CLIENTS, EXAMPLES, holdings, serveDemo } from './lab/examples.js';

const example = (file) => path.join(EXAMPLES, 'openstacksdk', file);

test.each([
  ["conda-forge's", path.join(CLIENTS, 'bin', 'python')],
  ["Debian's", '/usr/bin/python3'],
])('%s openstacksdk boots a web server and a leased one, and leaves nothing', async (_, python) => {
  const { admin, publicKeyFile, run } = await serveDemo();
  const before = await holdings(admin);

  const printed = await run(python, example('web_server.py'), publicKeyFile);
  expect(printed).toMatch(/^sdk-web is ACTIVE at 198\.18\.0\.\d+\n$/);

  const reservation = admin.root.with({}, '/reservation/v1');
  await reservation.ok('POST', '/os-hosts', { name: 'h3' });
  expect(await run(python, example('lease.py'))).toMatch(/^sdk-leased is ACTIVE until 2/);

  const { leases } = await reservation.ok('GET', '/leases');
  expect(leases.map(({ name }) => name)).not.toContain('sdk-lease');
  expect(await holdings(admin)).toEqual(before);
});
