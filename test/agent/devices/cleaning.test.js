import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { SimulatedDriver, withDevices } from '../../../src/agent/index.ts';
import { identify } from '../../../src/agent/process.ts';
import { eventually } from '../../support/cloud.js';
import { scratchDir } from '../qemu/scratch.js';
import { cleaningScript, UNTIL_TOLD } from './hardware.js';

const ADDRESS = '0000:3b:00.0';
const DEVICE = { address: ADDRESS, vendorId: '10de', productId: '2330', oneTimeUse: true, cleanable: true };
const GUEST = { id: 'guest', hostname: 'guest', image: { id: 'image' }, nics: [], devices: [ADDRESS] };
const NEVER = new AbortController().signal;
const WITH_A_CHILD = 'sleep 60 & echo $! > child; wait';

async function open({ program }, { timeoutMs = 60_000, stateDir = scratchDir() } = {}) {
  const entries = new Map();
  const hardware = new SimulatedDriver({ entries, set: (id, machine) => entries.set(id, machine) }, 0);
  const driver = await withDevices(hardware, {
    devices: [DEVICE],
    cleaning: { program, timeoutMs },
    stateDir,
  });
  onTestFinished(() => driver.close());
  return driver;
}

async function childOf(script) {
  await eventually(() => script.read('child')).toMatch(/\n/);
  return Number(script.read('child'));
}

test('a repeat joins the cleaning in progress, and a guest waits for its end', async () => {
  const script = cleaningScript(UNTIL_TOLD);
  const driver = await open(script);
  await driver.create(GUEST, NEVER);
  const work = [driver.cleanDevice(ADDRESS), driver.cleanDevice(ADDRESS), driver.start(GUEST, NEVER)];
  const impatient = new AbortController();
  const givenUp = driver.start(GUEST, impatient.signal);
  impatient.abort();
  await expect(givenUp).rejects.toThrow('aborted');
  await eventually(() => script.read('runs')).not.toBe('');
  expect(await driver.state(GUEST.id)).toBe('off');

  script.touch('done');
  await Promise.all(work);
  expect(script.read('runs')).toBe(`1 ${ADDRESS}\n`);
  expect(await driver.state(GUEST.id)).toBe('running');
});

test("a failure says how the command ended, and the command sees none of the agent's settings", async () => {
  process.env.BERTH_JOIN = 'token';
  onTestFinished(() => delete process.env.BERTH_JOIN);
  const script = cleaningScript('echo "no firmware$BERTH_JOIN" >&2; exit 3');
  const driver = await open(script);
  await expect(driver.cleanDevice(ADDRESS)).rejects.toThrow(/ended with status 3: no firmware$/);
  rmSync(script.program);
  await expect(driver.cleanDevice(ADDRESS)).rejects.toThrow('ENOENT');
});

test('a command that takes too long is ended', async () => {
  const driver = await open(cleaningScript(UNTIL_TOLD), { timeoutMs: 50 });
  await expect(driver.cleanDevice(ADDRESS)).rejects.toThrow('took more than 0.05 s');
});

test('a stopping agent ends the command with all that it started', async () => {
  const script = cleaningScript(WITH_A_CHILD);
  const driver = await open(script);
  const failed = expect(driver.cleanDevice(ADDRESS)).rejects.toThrow('SIGKILL');
  const child = await childOf(script);
  await driver.close();
  await failed;
  await eventually(() => identify(child)).toBeUndefined();
});

test('an agent ends the command that an earlier one left running', async () => {
  const script = cleaningScript(WITH_A_CHILD);
  const stateDir = scratchDir();
  const earlier = await open(script, { stateDir });
  const failed = expect(earlier.cleanDevice(ADDRESS)).rejects.toThrow('SIGKILL');
  const child = await childOf(script);
  await open(script, { stateDir });
  await failed;
  await eventually(() => identify(child)).toBeUndefined();
});

test('a device that is not configured is neither cleaned nor given to a guest', async () => {
  const script = cleaningScript('');
  const driver = await open(script);
  const guest = { ...GUEST, devices: ['0000:00:1f.2'] };
  await driver.create(guest, NEVER);
  await expect(driver.cleanDevice('0000:00:1f.2')).rejects.toThrow('no cleaning command');
  await expect(driver.start(guest, NEVER)).rejects.toThrow('no longer offers the PCI device 0000:00:1f.2');
  expect(script.read('runs')).toBe('');
});

test('a guest is not given another card that has come to its address', async () => {
  const driver = await open(cleaningScript(''));
  const guest = { ...GUEST, deviceIds: { [GUEST.devices[0]]: '1234:5678' } };
  await driver.create(guest, NEVER);
  await expect(driver.start(guest, NEVER)).rejects.toThrow('no longer offers the PCI device');
});
