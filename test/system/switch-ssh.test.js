import { mkdirSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { readSwitchPlan } from '../../src/network/index.ts';
import { documentedPlan, eventually, TrunkedCloud } from '../network/switches/support.js';
import { Lab } from './lab/lab.js';
import { SshSwitch } from './lab/ssh-switch.js';

const [PORT1, PORT2] = ['Gi1/0/1', 'Gi1/0/2'];
const lab = new Lab();
let tor;

beforeAll(async () => {
  lab.wire();
  tor = new SshSwitch(lab.host, '198.51.100.2', lab.path('tor'));
  await tor.start();
  // Berth runs in this process, so its ssh is led into the lab.
  mkdirSync(lab.path('bin'));
  const script = `#!/bin/sh\nexec ip netns exec ${lab.office.name} /usr/bin/ssh "$@"\n`;
  writeFileSync(lab.path('bin/ssh'), script, { mode: 0o755 });
  vi.stubEnv('PATH', `${lab.path('bin')}:${process.env.PATH}`);
});
afterAll(() => {
  vi.unstubAllEnvs();
  lab.close();
});

/** The manual's settings and commands, for the lab's switch alone. */
function planWith(settings = {}) {
  const { switches, hosts } = parse(documentedPlan());
  delete hosts.kvm1.storage;
  const tor1 = { ...switches.tor1, address: '198.51.100.2', user: 'root', ...settings };
  writeFileSync(tor.path('plan.json'), JSON.stringify({ switches: { tor1 }, hosts }));
  return readSwitchPlan(tor.path('plan.json'));
}

async function startCloud(settings) {
  return TrunkedCloud.forTest(await planWith(settings));
}

test("the manual's commands make a trunk follow its ports, and leave no port open to all", async () => {
  tor.reset({ ports: { [PORT1]: [5, 6, 7, 200], [PORT2]: 'none' } });
  const cloud = await startCloud();
  const port = await cloud.bind(await cloud.network(100), 'kvm1');
  const operators = await cloud.bind(await cloud.network(200), 'kvm1');
  await cloud.settle();
  expect(tor.ports).toEqual({ [PORT1]: [5, 6, 7, 100, 200], [PORT2]: 'none' });

  await cloud.move(port, 'kvm2');
  await cloud.remove(operators);
  await cloud.settle();
  expect(tor.ports).toEqual({ [PORT1]: [5, 6, 7, 200], [PORT2]: [100] });

  await cloud.remove(port);
  await cloud.settle();
  expect(tor.ports[PORT2]).toBe('none');
});

test('nothing is typed at a switch with the wrong host key, and the change waits', async () => {
  tor.reset({ ports: { [PORT1]: [7], [PORT2]: [7] } });
  tor.trust('switch.key');
  const cloud = await startCloud({ terminal: false });
  await cloud.bind(await cloud.network(100), 'kvm1');
  await cloud.errorOn(PORT1).toBe('Host key verification failed.');
  expect(tor.history).toBe('');

  await tor.stop();
  await cloud.errorOn(PORT1).toContain('Connection refused');
  tor.trust('host.key');
  await tor.start();
  await cloud.settle();
  expect(tor.ports[PORT1]).toEqual([7, 100]);
});

test("a refusal is reported in the switch's words", async () => {
  tor.reset({ ports: { [PORT1]: [7] }, reserved: [1002] });
  const cloud = await startCloud();
  await cloud.bind(await cloud.network(1002), 'kvm1');
  await cloud.bind(await cloud.network(100), 'kvm1');
  await eventually(() => cloud.trunks()).toMatchObject([
    { confirmed_vlans: [100], last_error: '% VLAN 1002 is reserved' },
    { last_error: "% Invalid input detected at '^' marker." },
  ]);
});

test('a port is not left open to all when the VLAN that replaces its last is refused', async () => {
  tor.reset({ ports: { [PORT1]: [100] }, reserved: [1002] });
  const driver = (await planWith()).switches.get('tor1');
  const change = { port: PORT1, from: new Set([100]), add: [1002], remove: [100] };
  await expect(driver.change([change], new AbortController().signal)).rejects.toThrow('is reserved');
  expect(tor.ports[PORT1]).toBe('none');
});

test('a pattern that finds no list is reported, and nothing is changed', async () => {
  tor.reset({ ports: { [PORT1]: [7], [PORT2]: [7] } });
  const cloud = await startCloud({ 'vlan-pattern': 'Allowed: (.*)' });
  await cloud.bind(await cloud.network(100), 'kvm1');
  await cloud.errorOn(PORT1).toContain('vlan-pattern matched 0 times');
  expect(tor.history).not.toContain('configure');
});

test('a switch that stops answering is given up on', async () => {
  tor.reset({ ports: {}, isFrozen: true });
  const cloud = await startCloud({ 'timeout-seconds': 1 });
  await cloud.errorOn(PORT1).toBe('ssh had no answer within 1 s');
});

test('a switch may end its sessions by hanging up', async () => {
  tor.reset({ ports: { [PORT1]: [7], [PORT2]: [7] }, hangsUp: true });
  const cloud = await startCloud();
  await cloud.bind(await cloud.network(100), 'kvm1');
  await cloud.settle();
  expect(await cloud.trunk(PORT1)).toMatchObject({ confirmed_vlans: [100], last_error: null });
});

test("the manual's commands move a node's port and park it, and a trunk is not taken for such a port", async () => {
  tor.reset({ ports: { [PORT1]: [7], 'Gi1/0/8': 1, 'Gi1/0/9': 100 } });
  const { access } = (await planWith()).switches.get('tor1');
  const { signal } = new AbortController();
  const moves = [
    { port: 'Gi1/0/8', vlan: 200 },
    { port: 'Gi1/0/9', vlan: null },
  ];
  await access.change(moves, signal);
  expect(tor.ports).toEqual({ [PORT1]: [7], 'Gi1/0/8': 200, 'Gi1/0/9': 999 });
  expect([...(await access.read(['Gi1/0/8', 'Gi1/0/9'], signal)).values()]).toEqual([200, null]);

  await expect(access.read([PORT1], signal)).rejects.toThrow('access-pattern matched 0 times');
  await expect(access.change([{ port: 'Gi1/0/8', vlan: 999 }], signal)).rejects.toThrow(
    'is the parking-vlan',
  );
});
