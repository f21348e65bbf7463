import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { FakeRack, freshMac } from '../baremetal/api-support.js';
import { FLAT, Gateway } from '../baremetal/gateway.js';
import { RedfishEmulator } from '../baremetal/redfish-emulator.js';
import { eventually, startCloud } from '../support/cloud.js';
import { callBerth } from '../support/in-process.js';

async function doctor({ dataDir }, ...nodes) {
  const { status, stdout } = await callBerth(['doctor', 'rack', '--json', '--data-dir', dataDir, ...nodes]);
  const lines = JSON.parse(stdout).checks.map((check) => [check.name, `${check.status}: ${check.detail}`]);
  return { status, ...Object.fromEntries(lines) };
}

const saying = (status, words = '') => expect.stringMatching(new RegExp(`^${status}: .*${words}`));

function writeRamdisk(dir) {
  const files = { deployKernel: path.join(dir, 'kernel'), deployRamdisk: path.join(dir, 'ramdisk') };
  writeFileSync(files.deployKernel, `${'\0'.repeat(0x202)}HdrS`);
  writeFileSync(files.deployRamdisk, gzipSync('070701'));
  return files;
}

test("it follows a site's making, step by step", async () => {
  // The port is not known before the start, and the settings are read at each use.
  const baremetal = {};
  const cloud = await startCloud({ hosts: 0, baremetal });
  expect(await doctor(cloud)).toEqual({
    status: 1,
    kernel: saying('failed', '--deploy-kernel'),
    ramdisk: saying('failed', '--deploy-ramdisk'),
    'provisioning URL': saying('failed', '--provisioning-url'),
    'provisioning network': saying('failed', '--provisioning-network'),
    gateway: saying('skipped'),
    nodes: saying('skipped'),
  });

  const { deployKernel, deployRamdisk } = writeRamdisk(cloud.dataDir);
  const swapped = { deployKernel: deployRamdisk, deployRamdisk: deployKernel };
  Object.assign(baremetal, swapped, {
    provisioningNetwork: 'boot',
    provisioningUrl: `${cloud.origin}/image`,
  });
  expect(await doctor(cloud)).toMatchObject({
    kernel: saying('warning', 'does not look like a kernel'),
    ramdisk: saying('warning', 'does not look like an initramfs'),
    'provisioning URL': saying('failed', 'boot script'),
    'provisioning network': saying('failed', 'does not exist'),
  });

  Object.assign(baremetal, { deployKernel, deployRamdisk, provisioningUrl: cloud.origin });
  await cloud.admin.makeNetwork({ name: 'boot', ...FLAT }, '203.0.113.0/24');
  await Gateway.start(cloud, 'bare', { netboot: { fault: 'no iPXE' } });
  expect(await doctor(cloud)).toMatchObject({ status: 1, gateway: saying('failed', 'no iPXE') });

  const gateway = await Gateway.start(cloud);
  expect(await doctor(cloud)).toMatchObject({
    status: 0,
    kernel: saying('ok', 'Linux kernel'),
    ramdisk: saying('ok', 'gzip'),
    'provisioning URL': saying('warning', 'no other machine'),
    gateway: saying('ok', 'gw1'),
  });

  await gateway.stop();
  rmSync(deployRamdisk);
  await eventually(() => doctor(cloud)).toMatchObject({
    ramdisk: saying('failed', 'ENOENT'),
    gateway: saying('failed', 'not connected on gw1'),
  });
});

test('it logs in at each BMC, and changes neither a node nor a machine', async () => {
  const baremetal = { provisioningNetwork: 'boot' };
  const cloud = await startCloud({ hosts: 0, baremetal });
  const [bmc, gone] = [await RedfishEmulator.start(), await RedfishEmulator.start()];
  onTestFinished(() => bmc.stop());
  const infos = {
    good: bmc.driverInfo,
    portless: bmc.driverInfo,
    miscabled: bmc.driverInfo,
    locked: { ...bmc.driverInfo, redfish_password: 'not-the-Password' },
    silent: { ...gone.driverInfo, redfish_verify_ca: false },
    resting: { ...gone.driverInfo, redfish_verify_ca: false },
  };
  gone.stop();
  const rack = new FakeRack(cloud.admin, '1.67');
  const ids = {};
  for (const [name, info] of Object.entries(infos)) {
    ids[name] = await rack.enrol({ name, driver: 'redfish', driver_info: info });
  }
  await rack.addPort(ids.good, { address: freshMac() });
  await rack.addPort(ids.miscabled, { address: freshMac(), physical_network: 'other' });
  await rack.api.ok('PUT', '/nodes/resting/maintenance', {});
  expect(await doctor(cloud, 'good')).toMatchObject({
    'good BMC': saying('ok'),
    'good boot': saying('skipped'),
  });

  Object.assign(baremetal, writeRamdisk(cloud.dataDir), { provisioningUrl: cloud.origin });
  await cloud.admin.makeNetwork({ name: 'boot', ...FLAT }, '203.0.113.0/24');
  await Gateway.start(cloud);
  const before = await rack.list();
  const checks = await doctor(cloud);
  expect(checks).toMatchObject({
    status: 1,
    'good BMC': saying('ok', 'power off'),
    'good boot': saying('ok'),
    'portless boot': saying('warning', 'no port'),
    'miscabled boot': saying('failed', 'cannot boot from the provisioning network'),
    'locked BMC': saying('failed', 'refused the user name or password'),
    'silent BMC': saying('failed', 'cannot be reached'),
    'resting BMC': saying('warning', 'in maintenance'),
  });
  expect(JSON.stringify(checks)).not.toContain('not-the-Password');
  expect([await rack.list(), bmc.system.resets]).toEqual([before, []]);

  expect(await doctor(cloud, 'good', 'resting')).toMatchObject({ status: 0 });
  expect(await doctor(cloud, 'nameless')).toMatchObject({ status: 1, nameless: saying('failed', '404') });
});

test('simulated nodes need no site, and only an admin may ask', async () => {
  const cloud = await startCloud({ simulate: { hosts: 0, nodes: 1, delayMs: 0 } });
  expect(await doctor(cloud)).toEqual({ status: 0, provisioning: saying('skipped'), 'n1 BMC': saying('ok') });
  const member = await cloud.admin.addTenant('member');
  expect((await member.berth.get('/rack-checks?node=n1')).status).toBe(403);
});
