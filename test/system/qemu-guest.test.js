// The QEMU driver with real Linux guests. The tests are one story, in order.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { addressOf, imageOf, nicOf, specOf } from '../agent/qemu/specs.js';
import { eventually, Lab, processStatus } from './lab/lab.js';
import { bridgeName, changesFor } from './lab/network-state.js';
import { RemoteDriver } from './lab/remote-driver.js';

const WEB = '192.0.2.10';
const lab = new Lab();
// Longer than a socket's path may be, and full of what QEMU's options treat as syntax.
const stateDir = lab.path(`state,file=a:b ${'x'.repeat(120)}`);
let driver;
let web;
let peer;
let linksAtFirst;

async function startDriver() {
  driver = new RemoteDriver(lab.host, { BERTH_JOIN: 'secret-token' });
  const bridges = { physnet1: 'br-phys' };
  await driver.call('open', { stateDir, imageDir: lab.dir, bridges, accelerator: 'auto' });
}

const inWeb = (command) => lab.ssh(WEB, command);
const qemuOf = (spec) =>
  lab.host.qemuPids().find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(spec.id));
const privateBridge = () =>
  lab.host.links().find((link) => link.ifname === bridgeName(peer.nics[0].networkId));

beforeAll(async () => {
  lab.wire();
  linksAtFirst = lab.host.linkNames();
  const image = imageOf(readFileSync(lab.buildGuestImage()), 'qcow2', 'guest.qcow2');
  const tenant = { networkId: randomUUID(), mtu: 1450, segment: { type: 'vxlan', id: 7 } };
  const routes = [{ destination: '203.0.113.0/25', nextHop: '192.0.2.2' }];
  web = specOf({
    image,
    vcpus: 2,
    rootDiskGb: 1,
    ephemeralDiskGb: 2,
    swapMb: 16,
    keys: [{ name: 'lab', type: 'ssh', data: readFileSync(lab.makeKey(), 'utf8') }],
    nics: [
      nicOf([addressOf(WEB, { gateway: '192.0.2.1', routes })], { mtu: 1400 }),
      nicOf([addressOf('10.0.0.10'), addressOf('fd00::10')], tenant),
    ],
  });
  peer = specOf({ image, nics: [nicOf([addressOf('10.0.0.11')], tenant)] });
  await startDriver();
  await driver.change(changesFor([...web.nics, ...peer.nics]), 0);
});

afterAll(() => lab.close());

test('two guests boot from one cached image', async () => {
  expect(await driver.call('state', web.id)).toBe('absent');
  await Promise.all([web, peer].map((spec) => driver.call('create', spec)));
  expect(await driver.call('state', web.id)).toBe('off');
  await Promise.all([web, peer].map((spec) => driver.call('start', spec)));
  expect(await driver.call('state', web.id)).toBe('running');
  await eventually(async () => expect(await driver.call('consoleLog', peer.id)).toContain('guest is ready'));
  await lab.bootId(WEB);

  const images = readdirSync(path.join(stateDir, 'images'));
  expect(images.map((name) => statSync(path.join(stateDir, 'images', name)).nlink)).toEqual([3]);
});

test('the guest has the hardware of its spec, at fixed addresses', async () => {
  expect(await inWeb('nproc; hostname')).toBe('2\nweb');
  const sectors = await inWeb('cat /sys/block/vd[abc]/size');
  expect(sectors.split('\n').map((count) => count / 2048)).toEqual([1024, 2048, 16]);
  expect(await inWeb('findfs LABEL=ephemeral0; swapon /dev/vdc; cat /sys/block/vdd/ro')).toBe('/dev/vdb\n1');
  const devices = await inWeb('realpath /sys/block/vd? /sys/class/net/eth?');
  expect(devices.match(/(?<=0000:00:)\w\w(?=\.0)/g)).toEqual(['04', '05', '06', '07', '08', '09']);
});

test('the guest has its addresses, routes and MTUs, and reaches its neighbour', async () => {
  const routes = await inWeb('ip route');
  expect(routes).toContain('default via 192.0.2.1 dev eth0');
  expect(routes).toContain('203.0.113.0/25 via 192.0.2.2 dev eth0');
  expect(await inWeb('ip address show eth1')).toContain('fd00::10/64');
  expect(await inWeb('cat /sys/class/net/eth?/mtu')).toBe('1400\n1450');
  expect(await inWeb('ping -c 1 -s 1422 10.0.0.11')).toContain('1 packets received');
  expect(lab.host.links().find((link) => link.ifname === 'br-phys').mtu).toBe(1500);
});

test('a private bridge carries nothing to the host', async () => {
  const bridge = privateBridge();
  expect(bridge).toMatchObject({ mtu: 1450, addr_info: [] });
  // With a route back, only the driver's filters keep the host from answering.
  lab.host.ip(`route add 10.0.0.0/24 dev ${bridge.ifname}`);
  const packetsReceived = async () =>
    /^Ip: \d+ \d+ (\d+)/m.exec(await lab.host.run(['cat', '/proc/net/snmp']))[1];
  const before = await packetsReceived();

  await inWeb('ip route add 198.51.100.2 dev eth1');
  await expect(inWeb('arping -c 1 -w 1 -I eth1 198.51.100.2')).rejects.toMatchObject({ code: 1 });
  for (const mac of [bridge.address, '01:80:c2:00:00:0e']) {
    await inWeb(`arp -i eth1 -s 198.51.100.2 ${mac}`);
    await expect(inWeb('ping -c 1 -W 1 198.51.100.2')).rejects.toMatchObject({ code: 1 });
  }
  expect(await packetsReceived()).toBe(before);
});

test('each QEMU is confined, under a uid of its own that owns no file', () => {
  const [first, second] = [web, peer].map((spec) => processStatus(qemuOf(spec)));
  expect(first).toMatchObject({ Groups: '', Seccomp: '2', NoNewPrivs: '1', CapEff: '0000000000000000' });
  expect(`${first.Uid}\t${first.Gid}`.split('\t')).not.toContain('0');
  expect(first.Uid).not.toBe(second.Uid);

  const proc = `/proc/${qemuOf(web)}`;
  expect(readFileSync(`${proc}/environ`, 'utf8')).not.toContain('secret-token');
  const openFiles = readdirSync(`${proc}/fd`).map((fd) => readlinkSync(`${proc}/fd/${fd}`));
  expect(openFiles.filter((file) => file.startsWith(stateDir) && !file.includes(web.id))).toEqual([]);
  const dir = path.join(stateDir, 'guests', web.id);
  for (const file of [dir, path.dirname(dir), path.join(dir, 'root.qcow2'), path.join(dir, 'config.iso')]) {
    expect([statSync(file).uid, statSync(file).mode & 0o077], file).toEqual([0, 0]);
  }
});

test('a new driver adopts running guests, and finds the one that shut down meanwhile', async () => {
  const bootId = await lab.bootId(WEB);
  await driver.kill();
  await inWeb('echo written without an agent > /dev/console');
  await startDriver();
  await driver.call('create', web);
  await driver.call('start', web);
  expect(await lab.bootId(WEB)).toBe(bootId);
  expect(await driver.call('consoleLog', web.id)).toContain('written without an agent');

  await driver.call('close');
  await inWeb('echo kept | dd of=/dev/vda bs=1M seek=100 conv=fsync; poweroff');
  await driver.kill();
  await startDriver();
  await eventually(async () => expect(await driver.call('state', web.id)).toBe('halted'));
  await driver.call('stop', web, 60_000);
  expect(await driver.call('state', web.id)).toBe('off');
  expect(qemuOf(web)).toBeUndefined();
});

test('the disk and the console log outlast a restart', async () => {
  await driver.call('start', web);
  await lab.bootId(WEB);
  expect(await inWeb('dd if=/dev/vda bs=4 skip=26214400 count=1')).toBe('kept');
  expect((await driver.call('consoleLog', web.id)).match(/Linux version/g)).toHaveLength(2);
});

test('a guest that reboots itself keeps running', async () => {
  const [bootId, pid] = [await lab.bootId(WEB), qemuOf(web)];
  await inWeb('reboot');
  await eventually(async () => {
    expect((await driver.call('consoleLog', web.id)).match(/guest is ready/g)).toHaveLength(3);
  });
  expect(await lab.bootId(WEB)).not.toBe(bootId);
  expect([await driver.call('state', web.id), qemuOf(web)]).toEqual(['running', pid]);
});

test('stop lets the guest shut itself down', async () => {
  await driver.call('stop', peer, 600_000);
  expect(await driver.call('consoleLog', peer.id)).toMatch(/guest is shutting down.*Power down/s);
  expect(privateBridge()).toBeDefined();
});

test('destroy leaves only the cached image', async () => {
  for (const spec of [web, peer, web]) await driver.call('destroy', spec);
  expect(await driver.call('state', web.id)).toBe('absent');
  expect(lab.host.qemuPids()).toEqual([]);
  await driver.change({}, 0);
  expect(lab.host.linkNames()).toEqual(linksAtFirst);
  expect(readdirSync(path.join(stateDir, 'guests'))).toEqual([]);
});
