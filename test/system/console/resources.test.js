import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually } from '../../support/cloud.js';
import { runBerth } from '../../support/command.js';
import { addExternalNetwork, startDemo, useBrowser } from './support.js';

useBrowser();

const disk = (name, buffer) => ({ name, mimeType: 'application/octet-stream', buffer });

test('an upload shows its progress, and one that is cancelled or refused leaves no image', async () => {
  const { asMember, member } = await startDemo();
  const names = async () => (await member.image.ok('GET', '/images')).images.map(({ name }) => name);
  const visitor = await asMember('images');
  const network = await visitor.page.context().newCDPSession(visitor.page);
  const limit = (uploadThroughput) =>
    network.send('Network.emulateNetworkConditions', {
      offline: false,
      latency: 0,
      downloadThroughput: -1,
      uploadThroughput,
    });

  await limit(500_000);
  await visitor.press('Upload an image');
  await visitor.fill({ File: disk('slow.raw', Buffer.alloc(20 * 2 ** 20)) });
  await visitor.press('Upload');
  await visitor.sees(/^[1-9][\d.,]* [KM]iB of 20 MiB/);
  await visitor.inspect('upload');
  await visitor.press('Cancel');
  await limit(-1);
  await eventually(names).toEqual(['demo']);

  await visitor.press('Upload an image');
  await visitor.fill({ File: disk('torn.qcow2', Buffer.from('QFI\xfb torn', 'latin1')) });
  await visitor.press('Upload');
  await visitor.dialog.getByRole('alert').waitFor();
  expect(await names()).toEqual(['demo']);

  await visitor.submit('Upload', { File: disk('debian.img', Buffer.alloc(2 ** 20)) });
  await visitor.seesRow('debian', 'active', 'raw', '1 MiB');
  await visitor.choose('debian', 'Delete');
  await visitor.submit('Delete');
  expect(await names()).toEqual(['demo']);
});

test('a member makes a key, a group, a network and a router, and reaches a server by a floating IP', async () => {
  const { asMember, admin, member } = await startDemo();
  await addExternalNetwork(admin);
  const visitor = await asMember('key-pairs');
  await visitor.press('Add a key pair');
  const key = await visitor.download(() => visitor.submit('Add', { Name: 'laptop' }));
  expect([key.name, readFileSync(key.path, 'utf8')]).toEqual([
    'laptop.pem',
    expect.stringContaining('PRIVATE KEY'),
  ]);
  await visitor.seesRow('laptop');

  await visitor.follow('Security groups');
  await visitor.press('Create a security group');
  await visitor.submit('Create', { Name: 'web' });
  await visitor.press('Add a rule');
  await visitor.submit('Add', { Ports: '8000-8080' });
  await visitor.seesRow('In', 'TCP 8000-8080', '0.0.0.0/0');
  await visitor.inspect('security-group');

  await visitor.follow('Networks');
  await visitor.press('Create a network');
  await visitor.fill({ Name: 'lab', 'Address range': '10.1.0.0/33' });
  await visitor.press('Create');
  await visitor.dialog.getByRole('alert').waitFor();
  expect((await member.network.ok('GET', '/networks?name=lab')).networks).toEqual([]);
  await visitor.submit('Create', { 'Address range': '10.1.0.0/24' });
  await visitor.press('Create a router');
  await visitor.submit('Create', { Name: 'edge', Subnet: '10.1.0.0/24 lab', 'External network': 'public' });
  await visitor.seesRow('edge', 'public');

  await visitor.follow('Servers');
  await visitor.press('Launch servers');
  await visitor.submit('Launch', { Name: 'site', Network: 'lab', 'Security group': 'web' });
  await visitor.seesRow('site', 'ACTIVE');
  const [server] = (await member.compute.ok('GET', '/servers/detail')).servers;
  expect(server).toMatchObject({ key_name: 'laptop', security_groups: [{ name: 'web' }] });

  await visitor.follow('Floating IPs');
  await visitor.press('Get a floating IP');
  await visitor.submit('Get', {
    'External network': 'public',
    Server: `site (${server.addresses.lab[0].addr})`,
  });
  await visitor.seesRow('203.0.113.', 'ACTIVE', 'site');
  await visitor.inspect('floating-ip');
  const [{ floating_ip_address: address }] = (await member.network.ok('GET', '/floatingips')).floatingips;
  await visitor.follow('Networks');
  await visitor.choose('edge', 'Delete');
  await visitor.press('Delete');
  await visitor.sees(`The floating IP ${address} needs it.`);
  await visitor.press('Cancel');
  await visitor.follow('Floating IPs');
  await visitor.choose(address, 'Release');
  await visitor.submit('Release');
  await visitor.sees('No floating IPs');

  await visitor.follow('Networks');
  await visitor.choose('edge', 'Delete');
  await visitor.submit('Delete');
  await visitor.sees('No routers');
  await visitor.page.locator('main:focus').waitFor();
});

test('the downloaded clouds.yaml logs in until it is revoked, and a session that ends loses nothing typed', async () => {
  const { asMember, password } = await startDemo();
  const visitor = await asMember('access');
  await visitor.press('Download clouds.yaml');
  const file = await visitor.download(() =>
    visitor.submit('Download', { 'Name of the credential': 'laptop' }),
  );
  expect([file.name, readFileSync(file.path, 'utf8').includes(password)]).toEqual(['clouds.yaml', false]);
  const listLeases = () =>
    runBerth(['lease', 'list'], { OS_CLIENT_CONFIG_FILE: file.path, OS_CLOUD: 'berth' });
  expect((await listLeases()).stdout).toContain('fine-tune');
  await visitor.choose('laptop', 'Revoke');
  await visitor.submit('Revoke');
  expect((await listLeases()).stderr).toContain('401');

  const otherTab = await asMember('key-pairs');
  await otherTab.press('Add a key pair');
  await otherTab.fill({ Name: 'half typed' });
  await visitor.press('Change password');
  const renewed = { 'New password': 'a longer one', 'New password again': 'a longer one' };
  await visitor.fill({ 'Present password': 'wrong', ...renewed });
  await visitor.press('Change');
  await visitor.sees('The present password is wrong.');
  await visitor.submit('Change', { 'Present password': password });
  await visitor.sees('Your password is changed.');
  await otherTab.sees('Your session has ended');
  await otherTab.inspect('lapse');
  await otherTab.page.getByLabel('Password').fill('a longer one');
  await otherTab.page.getByRole('button', { name: 'Log in' }).click();
  await otherTab.page.locator('.curtain').waitFor({ state: 'detached' });
  await otherTab.submit('Add');
  await otherTab.seesRow('half typed');
});
