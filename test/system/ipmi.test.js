import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { BmcRefusal } from '../../src/baremetal/bmc/bmc.ts';
import { BMC_DRIVERS } from '../../src/baremetal/bmc/index.ts';
import { openBmcSite } from '../baremetal/bmc-site.js';
import { connect } from '../support/console.js';
import { eventually, Lab, processStatus } from './lab/lab.js';
import { Machine } from './lab/machine.js';

const { signal } = new AbortController();
const WRONG_PASSWORD = 'not-the-Password';

const lab = new Lab();
let machine;
let site;
let rack;
let silence;

/** The control plane runs in this process, and its `ipmitool` in the lab, where every call is noted. */
function leadIpmitoolIntoLab() {
  const real = execFileSync('which', ['ipmitool'], { encoding: 'utf8' }).trim();
  const script = `#!/bin/sh\necho "$*" >>${lab.path('calls')}\nexec ip netns exec ${lab.office.name} ${real} "$@"\n`;
  mkdirSync(lab.path('bin'));
  writeFileSync(lab.path('bin/ipmitool'), script, { mode: 0o755 });
  vi.stubEnv('PATH', `${lab.path('bin')}:${process.env.PATH}`);
}

const calls = () => readFileSync(lab.path('calls'), 'utf8').trim().split('\n');
const open = (info) => BMC_DRIVERS.ipmi.open({ ...machine.driverInfo, ...info });
const ipmitoolPids = () => lab.office.pids().filter((pid) => processStatus(pid)?.Name === 'ipmitool');
const commandOf = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8');

/** The calls to the machine's BMC that the work makes. */
async function callsOf(work) {
  const before = calls().length;
  await work();
  return calls()
    .slice(before)
    .filter((call) => call.includes(`-p ${machine.bmc.port}`));
}

beforeAll(async () => {
  lab.office = lab.addNamespace('office');
  leadIpmitoolIntoLab();
  execFileSync('qemu-img', ['convert', '-O', 'raw', lab.buildGuestImage(), lab.path('guest.raw')]);
  const bmc = { username: '-admin', password: '-P;x=Secret&42' };
  machine = await Machine.start(lab, 'n1', { disks: [{ file: lab.path('guest.raw') }], memoryMib: 128, bmc });
  site = await openBmcSite();
  rack = site.rack;
  await site.enrol('n1', 'ipmi', machine.driverInfo);
  // It takes its time, beside the other tests.
  silence = open({ ipmi_port: 6229 })
    .readPower(signal)
    .catch((error) => error);
});
afterEach((context) => machine.explainFailure(context));
afterAll(async () => {
  await site?.stop();
  lab.close();
  vi.unstubAllEnvs();
});

test('the cipher suite is found once, unless it is set', async () => {
  await open().readPower(signal);
  const suitesOf = (lines) => lines.map((line) => line.match(/-C (\d+)/)[1]);
  expect(suitesOf(calls().filter((call) => call.includes(`-p ${machine.bmc.port}`)))).toEqual(['17', '3']);
  expect(suitesOf(await callsOf(() => open().readPower(signal)))).toEqual(['3']);
  await expect(open({ ipmi_cipher_suite: '17' }).readPower(signal)).rejects.toThrow(
    'refused the cipher suite',
  );
  expect(await open({ ipmi_protocol_version: '1.5' }).readPower(signal)).toBe('power off');
});

test('a boot device is sent with its mode and persistence, and kept past the timeout', async () => {
  const requestsOf = async (bmc, choice, mode) =>
    (await callsOf(() => bmc.setBootDevice(choice, mode, signal))).map((call) => call.split(' raw ')[1]);
  expect(await requestsOf(open(), { device: 'pxe', persistent: true }, 'uefi')).toEqual([
    '0x00 0x08 0x03 0x08',
    '0x00 0x08 0x05 0xe0 0x04 0x00 0x00 0x00',
  ]);
  const impatient = open({ ipmi_disable_boot_timeout: 'False' });
  expect(await requestsOf(impatient, { device: 'cdrom', persistent: false }, 'bios')).toEqual([
    '0x00 0x08 0x05 0x80 0x14 0x00 0x00 0x00',
  ]);
});

test('a refusal is named as one', async () => {
  for (const [call, words] of [
    [() => open().injectNmi(signal), 'Invalid data field in request'],
    [() => open({ ipmi_priv_level: 'USER' }).switchPower('power on', signal), 'Insufficient privilege level'],
    [() => open({ ipmi_username: 'nobody' }).readPower(signal), 'refused the user name or password'],
  ]) {
    const error = await call().catch((thrown) => thrown);
    expect([error.message, error instanceof BmcRefusal]).toEqual([expect.stringContaining(words), true]);
  }
});

test('a node is verified, and boots from the device that was set', async () => {
  expect((await rack.provision('n1', 'manage')).provision_state).toBe('manageable');
  for (const [device, target] of [
    ['pxe', 'power on'],
    ['disk', 'rebooting'],
  ]) {
    await site.setBootDevice('n1', { boot_device: device });
    expect((await site.bootDevice('n1')).boot_device).toBe(device);
    expect(await rack.power('n1', target)).toMatchObject({ power_state: 'power on', last_error: null });
  }
  expect(machine.boots()).toEqual(['pxe', 'disk']);
});

test('the console takes over serial-over-LAN, is shared, and gives no way into ipmitool', async () => {
  await eventually(() => expect(machine.serialLog()).toContain('Please press Enter'));
  const squatter = await open().openConsole(signal);
  await rack.api.ok('PUT', '/nodes/n1/states/console', { enabled: true });
  const { url } = (await rack.api.ok('GET', '/nodes/n1/states/console')).console_info;
  const [typist, watcher] = await Promise.all([connect(url), connect(url)]);
  const [squatterPid] = ipmitoolPids().filter((pid) => commandOf(pid).includes('activate'));
  expect(commandOf(squatterPid)).not.toContain(machine.bmc.password);

  const type = async (keys, answer) => {
    for (const key of keys) typist.socket.send(key);
    await eventually(() => expect(watcher.received()).toContain(answer));
  };
  await type(['\r'], '# ');
  await type(['echo $((6 * 7))\r'], '\n42\r');
  await type(['~.\r'], '~.: not found');
  await type(['\r', '~', '?\r'], '~?: not found');
  await type(['~~B\r'], '~~B: not found');
  expect(watcher.received()).not.toContain('SOL');

  squatter.destroy();
  for (const viewer of [typist, watcher]) viewer.socket.close();
  await Promise.all([typist.closed, watcher.closed]);
  const latecomer = await connect(url);
  latecomer.socket.send('echo $((7 * 8))\r');
  await eventually(() => expect(latecomer.received()).toContain('56'));

  await rack.api.ok('PUT', '/nodes/n1/states/console', { enabled: false });
  await latecomer.closed;
  await eventually(() => expect(ipmitoolPids().map(commandOf).join()).not.toContain('activate'));
});

test('the BMC can restart under a running machine', async () => {
  await machine.stopBmc();
  await machine.startBmc();
  expect(await open().readPower(signal)).toBe('power on');
});

test('soft power lets the system shut down, and hard power does not ask', async () => {
  expect(await rack.power('n1', 'soft power off')).toMatchObject({
    power_state: 'power off',
    last_error: null,
  });
  expect(machine.serialLog()).toContain('Berth guest is shutting down');
  machine.setPower(true);
  expect(await open().readPower(signal)).toBe('power on');
  expect((await rack.power('n1', 'power off')).power_state).toBe('power off');
  expect(machine.isOn()).toBe(false);
});

test('a wrong password is named', async () => {
  await site.enrol('locked-out', 'ipmi', { ...machine.driverInfo, ipmi_password: WRONG_PASSWORD });
  expect((await rack.power('locked-out', 'power on')).last_error).toContain(
    'refused the user name or password',
  );
  expect(machine.isOn()).toBe(false);
});

test('a silent BMC is no refusal, and a request to it ends with a reason', async () => {
  const error = await silence;
  expect([error.message, error instanceof BmcRefusal]).toEqual(['The BMC did not answer.', false]);
  await machine.stopBmc();
  expect((await rack.power('n1', 'power on', { timeout: 1 })).last_error).toContain(
    'did not confirm power on',
  );
});

test('no password is in a log, a reply, a file or a command line', async () => {
  await site.expectHidden(machine.bmc.password, WRONG_PASSWORD);
  expect(
    calls().filter((call) => call.includes(machine.bmc.password) || call.includes(WRONG_PASSWORD)),
  ).toEqual([]);
});
