import { expect, test } from 'vitest';
import { instances, named } from '../../reservation/support.js';
import { book, startDemo, useBrowser } from './support.js';

useBrowser();

const MARKUP = '<img src=x onerror=alert(1)> & <b>bold</b>';

test('a refused launch shows its reason, before and after the click, and leaves no server', async () => {
  const { asMember, admin, member } = await startDemo();
  const visitor = await asMember('servers');
  await visitor.press('Launch servers');
  await visitor.fill({ Name: 'big' });
  await visitor.dialog.getByRole('radio', { name: /^huge/ }).check();
  await visitor.sees('No valid host was found. 3 hosts: 3 lack 512 GiB of memory (most free: 256 GiB).');
  expect(await visitor.dialog.getByRole('button', { name: 'Launch' }).isDisabled()).toBe(true);
  await visitor.inspect('launch-refused');

  await visitor.dialog.getByRole('radio', { name: /^medium/ }).check();
  await visitor.sees('There is room for 1 server.');
  await visitor.page.route('**/v2.1/servers', async (route) => {
    await admin.compute.ok('PUT', `/os-quota-sets/${member.projectId}`, { quota_set: { cores: 4 } });
    await route.continue();
  });
  await visitor.press('Launch');
  await visitor.dialog.getByRole('alert').getByText('Quota exceeded for cores').waitFor();
  expect(await visitor.dialog.getByLabel('Name', { exact: true }).inputValue()).toBe('big');
  expect((await member.compute.ok('GET', '/servers')).servers).toEqual([]);
});

test('a member takes a server through its life, and what was typed stays text', async () => {
  const { asMember, admin, member } = await startDemo();
  const visitor = await asMember('servers');
  await visitor.press('Launch servers');
  await visitor.sees('There is room for 1 server.');
  await visitor.dialog.getByText('User data').click();
  await visitor.submit('Launch', { Name: MARKUP, 'A script or cloud-config for the first boot': 'echo é' });
  await visitor.seesRow(MARKUP, 'ACTIVE', '192.0.2.');
  expect(await visitor.page.locator('main img, main td b').count()).toBe(0);
  const [{ id }] = (await member.compute.ok('GET', '/servers')).servers;
  expect(Buffer.from((await admin.show(id))['OS-EXT-SRV-ATTR:user_data'], 'base64').toString()).toBe(
    'echo é',
  );

  await visitor.page.getByLabel('Search servers').fill('alert(1)');
  await visitor.choose(MARKUP, 'Stop');
  await visitor.submit('Stop');
  await visitor.seesRow('SHUTOFF');
  await member.act(id, { 'os-start': null });
  await visitor.seesRow('ACTIVE');

  await visitor.follow(MARKUP);
  await visitor.seesRow('stop', 'Success', 'demo');
  await visitor.inspect('server');
  await visitor.press('Console log');
  await visitor.sees('boot 2');
  await visitor.inspect('server-log');
  await visitor.press('Terminal');
  await visitor.sees(/^Connected/);
  await visitor.page.keyboard.type('uname');
  await visitor.page.locator('.xterm-rows').getByText('uname').waitFor();
  await visitor.inspect('server-terminal');
  await visitor.page.keyboard.press('Shift+Escape');
  await visitor.page.locator('button:focus', { hasText: 'Reconnect' }).waitFor();

  await visitor.press('Resize');
  await visitor.submit('Resize');
  await visitor.press('Confirm the move');
  await visitor.submit('Confirm the move');
  expect(await member.settled(id)).toMatchObject({ status: 'ACTIVE', flavor: { original_name: 'medium' } });

  await visitor.press('Delete');
  await visitor.submit('Delete');
  await visitor.sees('No servers');
  expect(await admin.ports()).toEqual([]);
});

test('on a lease of nodes, a host and instances, each flavor goes where it can', async () => {
  const { asMember, admin, member } = await startDemo();
  for (const name of ['h2', 'h3']) await admin.root.ok('POST', '/reservation/v1/os-hosts', { name });
  const parts = [
    named('n9'),
    named('n10'),
    named('h3'),
    instances(2, { vcpus: 2 }),
    instances(1, { vcpus: 8 }),
  ];
  const lease = await book(member, 'mixed', '', { duration: '1d', reservations: parts });
  const visitor = await asMember(`leases/${lease.id}`);
  const launch = async (flavor, room, name) => {
    await visitor.press('Launch servers');
    await visitor.dialog.getByRole('radio', { name: flavor }).check();
    await visitor.sees(`There is room for ${room}.`);
    await visitor.submit('Launch', { Name: name });
  };
  await launch(/^baremetal/, '2 servers', 'metal');
  await launch(/^As booked 8 vCPU/, '1 server', 'large');
  await launch(/^medium/, '1 server', 'whole');
  await visitor.seesRow('metal-2', 'ACTIVE', 'n10');
  await visitor.seesRow('whole', 'ACTIVE', 'h3');
  const [large] = (await member.compute.ok('GET', '/servers/detail?name=large')).servers;
  expect(large.flavor.vcpus).toBe(8);

  await visitor.press('Launch servers');
  await visitor.fill({ Count: '2' });
  await visitor.dialog.getByRole('radio', { name: /^As booked 2 vCPU/ }).check();
  await visitor.sees('There is room for 2 servers.');
  await member.root.ok('DELETE', `/reservation/v1/leases/${lease.id}`);
  await visitor.dialog
    .getByRole('option', { name: 'A lease that has ended', selected: true })
    .waitFor({ state: 'attached' });
});
