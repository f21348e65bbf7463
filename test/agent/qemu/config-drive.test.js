import { expect, test } from 'vitest';
import { configDriveFiles } from '../../../src/agent/qemu/disks/config-drive.ts';
import { addressOf, nicOf, specOf } from './specs.js';

test('user data and a password appear only if the server has them', () => {
  const bare = configDriveFiles(specOf());
  expect(Object.keys(bare)).toEqual(['meta_data.json', 'network_data.json']);
  expect(JSON.parse(bare['meta_data.json'])).not.toHaveProperty('admin_pass');

  const full = configDriveFiles(specOf({ userData: 'AP8=', adminPassword: 'secret' }));
  expect(full.user_data).toEqual(Buffer.from([0x00, 0xff]));
  expect(JSON.parse(full['meta_data.json']).admin_pass).toBe('secret');
});

test('the first gateway of each IP version gives the default route', () => {
  const dnsServers = ['10.0.0.53'];
  const nics = [
    nicOf([addressOf('10.0.0.5', { prefixLength: 22, dnsServers })]),
    nicOf([addressOf('10.1.0.5', { gateway: '10.1.0.1', dnsServers })]),
    nicOf([addressOf('10.2.0.5', { gateway: '10.2.0.1' }), addressOf('fd00::5', { gateway: 'fd00::1' })]),
  ];
  const { networks, services } = JSON.parse(configDriveFiles(specOf({ nics }))['network_data.json']);
  expect(networks).toMatchObject([
    { link: 'link0', type: 'ipv4', netmask: '255.255.252.0', routes: [] },
    { link: 'link1', routes: [{ network: '0.0.0.0', netmask: '0.0.0.0', gateway: '10.1.0.1' }] },
    { link: 'link2', routes: [] },
    { link: 'link2', type: 'ipv6', routes: [{ network: '::', netmask: '::', gateway: 'fd00::1' }] },
  ]);
  expect(services).toEqual([{ type: 'dns', address: '10.0.0.53' }]);
});

test("a default host route takes the gateway's place, as it does in DHCP", () => {
  const routes = [{ destination: '0.0.0.0/0', nextHop: '10.0.0.9' }];
  const nics = [nicOf([addressOf('10.0.0.5', { gateway: '10.0.0.1', routes })])];
  const { networks } = JSON.parse(configDriveFiles(specOf({ nics }))['network_data.json']);
  expect(networks[0].routes).toEqual([{ network: '0.0.0.0', netmask: '0.0.0.0', gateway: '10.0.0.9' }]);
});
