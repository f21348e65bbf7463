import { expect, test } from 'vitest';
import { Client } from '../support/client.js';
import { startCloud } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

const RACK =
  'name;driver;mac;class;cpus;memory;disk\r\ngpu1;fake-hardware;52:54:00:aa:00:01;gpu;8;64 GiB;1 TB\r\n';

test("the console's page and assets need no login, and may load nothing from elsewhere", async () => {
  const { origin } = await startCloud({ hosts: 0 });
  const page = await fetch(`${origin}/?utm_source=mail`);
  expect(Object.fromEntries(page.headers)).toMatchObject({
    'content-type': 'text/html; charset=utf-8',
    'cache-control': 'no-cache',
    'content-security-policy': expect.stringMatching(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    ),
  });
  const addresses = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)].map(
    ([, address]) => address,
  );
  expect(addresses).toEqual(Array(3).fill(expect.stringMatching(/^\/assets\//)));

  for (const address of addresses) {
    const zipped = await fetch(origin + address);
    const plain = await fetch(origin + address, { headers: { 'accept-encoding': 'gzip;q=0' } });
    expect([zipped, plain].map(({ headers }) => headers.get('content-encoding'))).toEqual(['gzip', null]);
    expect(plain.headers.get('content-type')).not.toContain('text/plain');
    expect(await zipped.text()).toBe(await plain.text());
  }
  for (const name of ['gone.js', '..%2Findex.html', '..%2F..%2F..%2Fpackage.json']) {
    expect((await fetch(`${origin}/assets/${name}`)).status).toBe(404);
  }
  expect(await new Client(origin).ok('GET', '/berth/v1/site')).toEqual({ site: { simulated: false } });
});

test('simulated nodes mark the site, also after a start that does not ask for them', async () => {
  const simulate = { hosts: 0, nodes: 1, delayMs: 0 };
  const cloud = await startCloud({ simulate });
  await cloud.restart(() => Object.assign(simulate, { nodes: 0 }));
  expect(await new Client(cloud.origin).ok('GET', '/berth/v1/site')).toEqual({ site: { simulated: true } });
});

test("a rack file is checked and imported as by the command, in its sender's name", async () => {
  const { admin } = await startCloud({ hosts: 0 });
  const send = (query, text) =>
    admin.berth.post(`/rack-files?name=rack.csv${query}`, Buffer.from(`\ufeff${text}`, 'utf16le'));
  const nodes = async () => (await admin.root.ok('GET', '/baremetal/v1/nodes')).nodes;

  expect(await send('', `${RACK}gpu2;fake-hardware;nonsense;gpu;8;64 GiB;1 TB`)).toMatchObject({
    status: 422,
    body: { error: { message: expect.stringMatching(/^rack.csv, line 3: .*\nrack.csv has 1 problem/) } },
  });
  expect((await send('', '')).status).toBe(422);
  expect((await send('', 'x'.repeat(2 ** 19))).status).toBe(413);
  expect((await send('&dry_run=maybe', RACK)).status).toBe(400);
  expect((await send('&dry_run=true', RACK)).body.rack_file.report.at(-1)).toBe(
    'This was a dry run. Nothing was changed.',
  );
  expect(await nodes()).toEqual([]);

  expect((await send('', RACK)).body.rack_file.report).toContainEqual(
    expect.stringContaining('Made the flavor gpu'),
  );
  expect(await nodes()).toHaveLength(1);
  const { changes } = await admin.berth.ok('GET', '/changes?about=/berth/v1/');
  expect(changes).toMatchObject([
    { path: '/berth/v1/node-imports', user_id: admin.userId, address: '127.0.0.1' },
  ]);
});

test('without tokens of its own, Berth serves no console, and imports a rack file as the caller that the headers name', async () => {
  const { origin } = await serve(await storageForTest(), ['--auth', 'noauth']);
  expect((await fetch(origin)).status).toBe(404);
  const operator = new Client(origin, { 'x-auth-token': 'operator:lab', 'x-roles': 'admin' });
  expect((await operator.post('/berth/v1/rack-files?name=rack.csv', Buffer.from(RACK))).status).toBe(200);
});
