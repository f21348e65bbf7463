import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Journal, runAgent, SimulatedDriver, withDevices } from '../../src/agent/index.ts';
import { computeSettings } from '../../src/cli/compute-settings.ts';
import { DEVICE_SETTINGS, deviceOptions } from '../../src/cli/device-settings.ts';
import { controlPlaneOptions, SERVE_SETTINGS } from '../../src/cli/serve-settings.ts';
import { addSettings, readSettings } from '../../src/cli/settings.ts';
import { cleaningScript, sysfsWith } from '../agent/devices/hardware.js';
import { scratchDir } from '../agent/qemu/scratch.js';
import { A, B, DeviceLab, reusable } from '../compute/devices/support.js';
import { startCloud } from '../support/cloud.js';

function settingsFrom(table, ...args) {
  return readSettings(addSettings(new Command(), table).parse(args, { from: 'user' }), table);
}

/** An agent on simulated hardware that dials in over a real WebSocket. */
async function startAgent({ origin, admin }, devices) {
  const stateDir = scratchDir();
  const journal = new Journal(path.join(stateDir, 'hardware.jsonl'));
  const { join_token } = await admin.berth.ok('POST', '/join-tokens', { join_token: { host: 'rack-1' } });
  const openDriver = () =>
    withDevices(new SimulatedDriver(journal.shelf('guests'), 0), { ...devices, stateDir });
  const options = {
    server: origin,
    joinToken: join_token.token,
    stateDir,
    openDriver,
    log: pino({ level: 'silent' }),
  };
  const controller = new AbortController();
  await new Promise((onWelcome, reject) => {
    const ended = runAgent({ ...options, onWelcome }, controller.signal).catch(reject);
    onTestFinished(async () => {
      controller.abort();
      await ended;
      journal.close();
    });
  });
}

test("an agent's devices go from its config file to a guest, and back through its cleaning command", async () => {
  const script = cleaningScript('[ -e mended ] || { echo the drive is locked >&2; exit 1; }');
  const config = path.join(scratchDir(), 'agent.yaml');
  writeFileSync(
    config,
    `device: [10DE:2330]\none-time-device:\n  - 3b:00.0\nclean-command: ${script.program}\n`,
  );
  const sysfs = sysfsWith({ [A]: { ids: '144d:a824' }, [B]: {} });
  const serve = await settingsFrom(
    SERVE_SETTINGS,
    '--device-alias',
    'gpu=10de:2330',
    '--device-alias',
    'ssd=144D:A824',
  );
  const lab = new DeviceLab().use(await startCloud({ hosts: 0, compute: computeSettings(serve) }));
  await startAgent(lab.cloud, deviceOptions(await settingsFrom(DEVICE_SETTINGS, '--config', config), sysfs));

  const { id, status } = await lab.boot('gpu:1,ssd:1');
  expect(status).toBe('ACTIVE');
  const { output } = (await lab.admin.act(id, { 'os-getConsoleOutput': {} })).body;
  expect(output).toContain(`PCI device: ${A}\nPCI device: ${B}\n`);
  expect(script.read('runs')).toBe('');

  await lab.admin.destroy(id);
  await lab.becomes('rack-1', {
    state: 'needs-cleaning',
    cleaning_failure: expect.stringContaining('the drive is locked'),
  });
  script.touch('mended');
  await lab.ask('clean', 'rack-1');
  await lab.becomes('rack-1', { state: 'available' });
  expect(script.read('runs')).toBe(`1 ${A}\n1 ${A}\n`);
});

test('--simulate gives hosts devices, which they keep until the API or another count changes them', async () => {
  const asked = async (text) =>
    controlPlaneOptions(await settingsFrom(SERVE_SETTINGS, '--simulate', text)).simulate;
  const simulate = await asked('hosts=2,devices=1,one-time-devices=9');
  const lab = new DeviceLab().use(await startCloud({ simulate }));
  const addressesOn = async (host) => (await lab.list(`?host=${host}`)).map((device) => device.address);
  expect(await addressesOn('h1')).toHaveLength(10);
  expect((await lab.boot('simulated:1,simulated-one-time:9', { host: 'h1' })).status).toBe('ACTIVE');
  await lab.fit('h2', reusable(A));

  const before = await lab.list();
  simulate.devices = undefined;
  await lab.cloud.restart();
  expect(await lab.list()).toEqual(before);

  Object.assign(simulate, await asked('hosts=2,devices=2,one-time-devices=9'));
  await lab.cloud.restart();
  expect(await addressesOn('h1')).toHaveLength(11);
  expect(await addressesOn('h2')).toEqual([A]);
});
