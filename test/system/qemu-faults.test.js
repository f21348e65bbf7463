// The QEMU driver when things go wrong. Its guests are single boot sectors, which start at once.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { CONSOLE_BYTES } from '../../src/agent/qemu/machine/console-log.ts';
import { port, segment, subnet } from '../agent/network/states.js';
import { imageOf, nicOf, specOf } from '../agent/qemu/specs.js';
import { eventually, killChild, Lab, processStatus } from './lab/lab.js';
import { changesFor } from './lab/network-state.js';
import { RemoteDriver } from './lab/remote-driver.js';
import { serviceProcesses } from './lab/services.js';

const PRINT_X = [0xba, 0xf8, 0x03, 0xb0, 0x78, 0xee]; // mov dx, 0x3f8; mov al, 'x'; out dx, al
const POWER_OFF = [0xba, 0x04, 0x06, 0xb8, 0x00, 0x20, 0xef]; // mov dx, 0x604; mov ax, 0x2000; out dx, ax
const IDLE = [0xf4, 0xeb, 0xfd]; // hlt, for ever
const REPEAT_LAST_BYTE = [0xeb, 0xfd];
const TENANT = { segment: { type: 'vxlan', id: 7 } };

const lab = new Lab();
const stateDir = lab.path('state');
const options = {
  stateDir,
  imageDir: lab.dir,
  bridges: { physnet1: 'br-phys' },
  accelerator: 'tcg',
  wiringTimeoutMs: 1000,
};
const specs = [];
let driver;
let linksAtFirst;

function rawImage(bytes) {
  const image = imageOf(bytes);
  writeFileSync(lab.path(image.id), bytes);
  return image;
}

function bootSector(...code) {
  const disk = Buffer.alloc(2 ** 20);
  disk.set(code.flat());
  disk.set([0x55, 0xaa], 510);
  return rawImage(disk);
}

function qcow2Image(name, size, ...settings) {
  execFileSync('qemu-img', ['create', '-q', '-f', 'qcow2', ...settings, lab.path(name), size]);
  return imageOf(readFileSync(lab.path(name)), 'qcow2', name);
}

async function created(overrides) {
  const spec = specOf({
    image: bootSector(PRINT_X, IDLE),
    nics: [nicOf([]), nicOf([], TENANT)],
    ...overrides,
  });
  specs.push(spec);
  await driver.change(changesFor(spec.nics));
  await driver.call('create', spec);
  return spec;
}

async function started(overrides) {
  const spec = await created(overrides);
  await driver.call('start', spec);
  return spec;
}

const taps = () => lab.host.linkNames().filter((name) => name.startsWith('tap'));
const guestFile = (spec, name) => path.join(stateDir, 'guests', spec.id, name);

beforeAll(async () => {
  lab.wire();
  linksAtFirst = lab.host.linkNames();
  driver = new RemoteDriver(lab.host);
  await driver.call('open', { ...options, user: 'nobody' });
});

afterEach(async () => {
  for (const spec of specs.splice(0)) await driver.call('destroy', spec);
  expect(lab.host.qemuPids()).toEqual([]);
  expect(taps()).toEqual([]);
  await driver.change({}, 0);
  expect(lab.host.linkNames()).toEqual(linksAtFirst);
  expect(readdirSync(path.join(stateDir, 'guests'))).toEqual([]);
});

afterAll(() => lab.close());

describe('opening', () => {
  async function describeWith(overrides) {
    const other = new RemoteDriver(lab.host);
    try {
      await other.call('open', { ...options, stateDir: lab.path('other'), ...overrides });
      return await other.call('describeHost');
    } finally {
      await other.kill();
    }
  }

  test.each([
    [{ bridges: { physnet1: 'br-none' } }, 'There is no bridge "br-none" for physical network "physnet1".'],
    [{ bridges: { physnet1: 'mgmt' } }, 'There is no bridge "mgmt" for physical network "physnet1".'],
    [
      { ovsBridges: { physnet1: 'br-ex' } },
      'Physical network "physnet1" has both a Linux and an Open vSwitch bridge.',
    ],
    [
      { bridges: { physnet1: 'br-phys', physnet2: 'br-phys' } },
      'Physical networks "physnet1" and "physnet2" share the bridge "br-phys".',
    ],
    [{ tunnelAddress: '198.51.100.1' }, 'The tunnel address 198.51.100.1 is not an address of this host.'],
    [{ user: 'no-such-user' }, 'There is no user "no-such-user" to run QEMU as.'],
    [{ user: 'root' }, 'QEMU may not run as "root", whose user or group is root.'],
  ])('refuses %j', async (overrides, message) => {
    await expect(describeWith(overrides)).rejects.toThrow(`AgentSetupError: ${message}`);
  });

  test('auto picks KVM exactly where it can be demanded', async () => {
    const host = await describeWith({ accelerator: 'auto' });
    expect(host.networks).toMatchObject({ physical: ['physnet1'], overlay: 'local' });
    const demanded = describeWith({ accelerator: 'kvm' });
    if (host.hypervisor.accelerator === 'kvm') expect((await demanded).hypervisor).toEqual(host.hypervisor);
    else await expect(demanded).rejects.toThrow(/^AgentSetupError: KVM does not work on this host: .+$/);
  });
});

describe('images', () => {
  test.each([
    ['names a backing file', () => qcow2Image('child', '1M', '-F', 'raw', '-b', lab.path(bootSector().id))],
    ['names a data file', () => qcow2Image('split', '1M', '-o', `data_file=${lab.path('data')}`)],
    ['not in qcow2 format', () => ({ ...bootSector(), format: 'qcow2' })],
    ['the root disk has only 1 GiB', () => qcow2Image('large', '2G')],
  ])('are refused: %s', async (reason, image) => {
    await expect(created({ image: image(), rootDiskGb: 1 })).rejects.toThrow(reason);
    expect(await driver.call('state', specs[0].id)).toBe('absent');
  });

  test('a raw image is never taken for the qcow2 that it resembles', async () => {
    qcow2Image('disguised', '2G');
    const spec = await started({ image: rawImage(readFileSync(lab.path('disguised'))), rootDiskGb: 1 });
    const info = execFileSync('qemu-img', ['info', '-U', '-f', 'qcow2', guestFile(spec, 'root.qcow2')]);
    expect(info.toString()).toContain('backing file format: raw');
  });
});

describe('a failed start', () => {
  test.each([
    [{ vcpus: 9999 }, /QEMU did not start: .*Invalid SMP CPUs 9999/],
    [{ nics: [nicOf([], TENANT), nicOf([], { mtu: 9000 })] }, 'bridge br-phys carries only 1500'],
    [
      { nics: [nicOf([], { segment: { type: 'flat', physicalNetwork: 'other' } })] },
      'no bridge for physical',
    ],
  ])('says why and leaves no tap (%#)', async (overrides, reason) => {
    const spec = await created(overrides);
    await expect(driver.call('start', spec)).rejects.toThrow(reason);
    expect(await driver.call('state', spec.id)).toBe('off');
    expect(taps()).toEqual([]);
  });

  test.each([
    ['tap', 'portId', (name) => `tuntap add ${name} mode tap`],
    ['brb', 'networkId', (name) => `link add ${name} type bridge`],
  ])("leaves alone another's interface with the name of its %s", async (prefix, idField, command) => {
    const nic = nicOf([], TENANT);
    const name = prefix + nic[idField].replace('-', '').slice(0, 12);
    lab.host.ip(command(name));
    const before = lab.host.ip(`-details link show ${name}`);
    const spec = await created({ nics: [nic] });
    await expect(driver.call('start', spec)).rejects.toThrow(`Interface ${name} already exists`);
    await driver.call('destroy', spec);
    expect(lab.host.ip(`-details link show ${name}`)).toBe(before);
    lab.host.ip(`link delete ${name}`);
  });
});

describe('a port that the host has not been told about', () => {
  async function unannounced() {
    const spec = await created();
    await driver.change({}, 0);
    return spec;
  }

  test('fails a start in the end', async () => {
    await expect(driver.call('start', await unannounced())).rejects.toThrow(
      'has not told the host about port',
    );
  });

  test('holds a start up until it arrives, and is reported before the start and the stop end', async () => {
    const spec = await unannounced();
    const heard = () =>
      spec.nics.map(({ portId }) => driver.reports.findLast((report) => report.portId === portId)?.wired);
    const starting = driver.call('start', spec);
    await driver.change(changesFor(spec.nics));
    await starting;
    expect(heard()).toEqual([true, true]);
    await driver.call('stop', spec, 0);
    expect(heard()).toEqual([false, false]);
  });

  test('does not keep a guest down after a restart of the host, and is wired when it arrives', async () => {
    const spec = await unannounced();
    await driver.call('resume', spec);
    expect(await driver.call('state', spec.id)).toBe('running');
    const states = () =>
      lab.host
        .links()
        .filter((link) => link.ifname.startsWith('tap'))
        .map((link) => link.flags.includes('UP'));
    expect(states()).toEqual([false, false]);
    await driver.change(changesFor(spec.nics));
    expect(states()).toEqual([true, true]);
  });
});

describe('a running guest', () => {
  test('runs as the user that the operator named, and so does its DHCP server', async () => {
    const { nics } = await started();
    const network = segment([subnet('10.0.0.0/24', null)]);
    const ports = { [nics[0].portId]: port('guest', network, ['10.0.0.5']) };
    await driver.change({ segments: { [network.id]: network }, ports });
    const pids = [...lab.host.qemuPids(), ...serviceProcesses(stateDir).map(({ pid }) => pid)];
    const uid = execFileSync('id', ['-u', 'nobody']).toString().trim();
    expect(pids.map((pid) => processStatus(pid).Uid)).toEqual(Array(3).fill([uid, uid, uid, uid].join('\t')));
  });

  test("keeps its taps when its ports' previous guest is destroyed", async () => {
    const previous = await created();
    await started({ nics: previous.nics });
    const links = lab.host.linkNames();
    await driver.call('destroy', previous);
    expect(lab.host.linkNames()).toEqual(links);
  });

  test("does not share its MAC address with its tap, which would keep the guest's frames", async () => {
    await started({ nics: [nicOf([], { macAddress: 'fe:16:3e:00:00:01' })] });
    expect(lab.host.ip('link show')).toContain('fa:16:3e:00:00:01');
    expect(lab.host.ip('link show')).not.toContain('fe:16:3e:00:00:01');
  });

  test("cannot flood QEMU's own log", async () => {
    const log = guestFile(await started(), 'qemu.log');
    appendFileSync(log, Buffer.alloc(2 * 1024 * 1024));
    await eventually(() => expect(statSync(log).size).toBe(0));
  });

  test('is heard shutting itself down', async () => {
    const spec = await started({ image: bootSector(POWER_OFF, IDLE) });
    await eventually(() => expect(driver.changes).toContain(spec.id));
    expect(await driver.call('state', spec.id)).toBe('halted');
  });

  test('is heard being killed, and its old pid is not trusted', async () => {
    const spec = await started();
    process.kill(lab.host.qemuPids()[0], 'SIGKILL');
    await eventually(() => expect(driver.changes).toContain(spec.id));
    expect(await driver.call('state', spec.id)).toBe('off');
    await eventually(() =>
      expect(driver.reports).toContainEqual({ portId: spec.nics[0].portId, wired: false }),
    );

    const bystander = lab.host.spawn(['sleep', '600']);
    const record = JSON.parse(readFileSync(guestFile(spec, 'process.json'), 'utf8'));
    writeFileSync(guestFile(spec, 'process.json'), JSON.stringify({ ...record, pid: bystander.pid }));
    await driver.call('start', spec);
    expect(await driver.call('state', spec.id)).toBe('running');
    expect(processStatus(bystander.pid)).toBeDefined();
    await killChild(bystander);
  });

  test('that ignores the power button survives an aborted stop, but not the end of its grace', async () => {
    const spec = await started();
    await eventually(async () => expect(await driver.call('consoleLog', spec.id)).toBe('x'));
    await expect(driver.callAndAbort(200, 'stop', spec, 600_000)).rejects.toThrow('aborted');
    expect(await driver.call('state', spec.id)).toBe('running');
    await driver.call('stop', spec, 300);
    expect(await driver.call('state', spec.id)).toBe('off');
    expect(taps()).toEqual([]);
  });

  test('whose QEMU is frozen can still be stopped', async () => {
    const spec = await started();
    process.kill(lab.host.qemuPids()[0], 'SIGSTOP');
    await driver.call('stop', spec, 300);
    expect(lab.host.qemuPids()).toEqual([]);
  });

  test('cannot flood its console log', async () => {
    const spec = await started({ image: bootSector(PRINT_X, REPEAT_LAST_BYTE) });
    await eventually(async () =>
      expect((await driver.call('consoleLog', spec.id)).length).toBe(CONSOLE_BYTES),
    );
    await driver.call('stop', spec, 1000);
    expect(statSync(guestFile(spec, 'console.log')).size).toBeLessThanOrEqual(2 * CONSOLE_BYTES);
  });

  test.each([10, 40, 70, 100, 150])(
    'can be started again after a crash %i ms into its start',
    async (delayMs) => {
      const spec = await created();
      const interrupted = driver.call('start', spec).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      await driver.kill();
      await interrupted;
      driver = new RemoteDriver(lab.host);
      await driver.call('open', options);
      await driver.call('start', spec);
      await eventually(async () => expect(await driver.call('consoleLog', spec.id)).toBe('x'));
      expect(lab.host.qemuPids()).toHaveLength(1);
    },
  );
});
