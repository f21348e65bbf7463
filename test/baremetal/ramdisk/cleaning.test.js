import { expect, onTestFinished, test, vi } from 'vitest';
import * as sessionStore from '../../../src/baremetal/ramdisk/session-store.ts';
import { makeReport } from './imitation-agent.js';
import { startBench } from './support.js';

const step = (name, fields) => ({ interface: 'deploy', step: name, ...fields });
const withManagers = (...names) =>
  makeReport({}, { configuration: { managers: names.map((name) => ({ name })) } });

test("software RAID is taken apart before an erase, unless that could reach a vendor's controller", async () => {
  const bench = await startBench();
  const { agent } = bench;
  const stock = withManagers('generic_hardware_manager');
  expect((await bench.carryOut('provide', {}, stock)).provision_state).toBe('available');
  expect(agent.labels).toEqual(['delete_configuration', 'erase_devices_metadata', 'sync']);

  await bench.rack.provision('n1', 'manage');
  const twice = { clean_steps: [step('erase_devices'), step('erase_devices')] };
  await bench.carryOut('clean', twice, withManagers('generic_hardware_manager', 'VendorManager'));
  expect(agent.labels).toEqual(['erase_devices', 'sync', 'erase_devices', 'sync']);
});

test('an erase that fails, misses a disk or sees none fails the cleaning', async () => {
  const bench = await startBench({ settings: { erase: 'full' } });
  const { agent, rack } = bench;
  const mishaps = [
    [() => Promise.reject(new Error('I/O error on /dev/sdb')), makeReport(), /I\/O error on \/dev\/sdb/],
    [() => ({ clean_result: { '/dev/sda': null } }), makeReport(), /did not erase \/dev\/sdb/],
    [undefined, makeReport({ disks: [] }), /sees no disk/],
    [undefined, null, /has not reported its disks/],
  ];
  for (const [erase, report, reason] of mishaps) {
    agent.work.erase_devices = erase;
    expect(await bench.carryOut('provide', {}, report)).toMatchObject({
      provision_state: 'clean failed',
      maintenance: true,
      last_error: expect.stringMatching(reason),
    });
    await rack.api.ok('DELETE', '/nodes/n1/maintenance');
    await rack.provision('n1', 'manage');
  }
});

test('an erase outlasts an outage of the database', async () => {
  const bench = await startBench();
  const erase = bench.hold('erase_devices_metadata');
  await bench.begin('provide');
  await bench.agent.register();
  await erase.begun();

  const reading = vi
    .spyOn(sessionStore, 'findSession')
    .mockRejectedValueOnce(new Error('The database is away.'));
  onTestFinished(() => reading.mockRestore());
  await vi.waitUntil(() => reading.mock.calls.length > 0, 20_000);
  erase.release();
  bench.cloud.clock.advance(1000);
  expect(await bench.rack.settled('n1')).toMatchObject({ provision_state: 'available', last_error: null });
});

test('steps, arguments and settings that Berth would not act on are refused', async () => {
  const bench = await startBench();
  const { rack } = bench;
  const cleaning = (...steps) => bench.refusal('clean', { clean_steps: steps });
  expect(await cleaning(step('burnin_cpu'))).toMatch(/cannot run the clean step deploy.burnin_cpu/);
  expect(await cleaning(step('erase_devices', { interface: 'raid' }))).toMatch(/step raid.erase_devices/);
  expect(await cleaning(step('erase_devices', { args: { passes: 3 } }))).toMatch(/no argument passes/);

  const refused = [
    ['properties/skip_block_devices', [{ name: '/dev/sdb' }], /erases every disk/],
    ['driver_info/deploy_kernel', 'http://images.example/kernel', /--deploy-kernel/],
    ['driver_info/kernel_append_params', 'quiet\nshell', /cannot go on a kernel's command line/],
    ['driver_info/kernel_append_params', 'quiet || shell', /"\|\|", which cannot/],
  ];
  for (const [field, value, reason] of refused) {
    await rack.edit('n1', { [field]: value });
    expect(await bench.refusal('provide')).toMatch(reason);
    await rack.edit('n1', { [field]: null });
  }

  const steps = [step('erase_devices_metadata', { args: {}, priority: 10 })];
  await rack.api.ok('POST', '/deploy_templates', { name: 'CUSTOM_LATE', steps });
  await rack.api.ok('PUT', '/nodes/n1/traits/CUSTOM_LATE');
  await bench.prepareDeploy({ traits: ['CUSTOM_LATE'] });
  expect(await bench.refusal('active')).toMatch(/priority must be above 80/);
});

test('a site without a ramdisk says what it lacks', async () => {
  const bench = await startBench({ settings: { deployRamdisk: undefined } });
  expect(await bench.refusal('provide')).toMatch(/without --deploy-ramdisk/);
});

test('a teardown does not erase a node that asks for a disk to be kept', async () => {
  const bench = await startBench({ node: { properties: { skip_block_devices: [{ name: '/dev/sda' }] } } });
  await bench.rack.provision('n1', 'adopt');
  expect(await bench.rack.provision('n1', 'deleted')).toMatchObject({
    provision_state: 'clean failed',
    power_state: 'power off',
    last_error: expect.stringContaining('Remove properties.skip_block_devices'),
  });
});

test('a cleaning that is given up cuts the power, unless a secure erase may be running', async () => {
  const bench = await startBench({ settings: { erase: 'full' } });
  await bench.begin('provide');
  expect((await bench.rack.provision('n1', 'abort')).power_state).toBe('power off');

  await bench.rack.provision('n1', 'manage');
  const erase = bench.hold('erase_devices');
  await bench.begin('provide');
  await bench.agent.register();
  await erase.begun();
  expect((await bench.rack.provision('n1', 'abort')).power_state).toBe('power on');
});
