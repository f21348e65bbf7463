import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { eventually } from '../../support/cloud.js';
import { MACS, makeReport } from './imitation-agent.js';
import { IMAGE, PROVISIONING_URL, startBench } from './support.js';

const SHA256 = 'ab'.repeat(32);
const WEB_IMAGE = 'https://images.example/disk.qcow2';
const UEFI = makeReport({ boot: { current_boot_mode: 'uefi', pxe_interface: MACS[0] } });

test('a deploy writes the image and a config drive, by a URL that lasts no longer', async () => {
  const bench = await startBench({
    node: { properties: { root_device: { size: '>= 400' }, rack: 'secret' } },
  });
  const { agent, bmc } = bench;
  await bench.prepareDeploy({ root_device: { serial: 'S3Z8' } });
  const write = bench.hold('write_image', (args) => agent.writeImage(args));
  await bench.begin('active', { configdrive: { meta_data: { hostname: 'web' }, user_data: '#!/bin/sh' } });
  await agent.register();

  const { params } = await write.begun();
  const [url] = params.step.args.image_info.urls;
  expect(url).toMatch(new RegExp(`^${PROVISIONING_URL}/berth/v1/boot/images/${bench.nodeId}/[0-9a-f]{64}$`));
  expect(url).not.toContain(agent.token);
  expect((await agent.download(url.replace(/\w{64}$/, agent.token))).status).toBe(404);
  expect(params.node.properties).toEqual({ root_device: { serial: 'S3Z8' } });
  write.release();

  expect(await bench.rack.settled('n1')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(agent.labels).toEqual(['write_image', 'sync']);
  expect(agent.written.bytes).toEqual(IMAGE);
  const iso = gunzipSync(Buffer.from(agent.written.configdrive, 'base64')).toString('latin1');
  for (const part of ['config-2', 'META_DATA.JSON;1', '"hostname":"web"', '#!/bin/sh'])
    expect(iso).toContain(part);
  expect(JSON.stringify([agent.node, agent.commands])).not.toContain(bmc.password);
  expect(bmc.system.boot.BootSourceOverrideTarget).toBe('Hdd');
  expect((await agent.download(url)).status).toBe(404);
});

test('an image from a URL is left to the ramdisk, UEFI gets a boot entry, and a template erases first', async () => {
  const bench = await startBench();
  const { agent, rack } = bench;
  const steps = [{ interface: 'deploy', step: 'erase_devices_metadata', args: {}, priority: 99 }];
  await rack.api.ok('POST', '/deploy_templates', { name: 'CUSTOM_WIPE', steps });
  await rack.api.ok('PUT', '/nodes/n1/traits/CUSTOM_WIPE');
  await bench.prepareDeploy({
    image_source: WEB_IMAGE,
    image_checksum: SHA256.toUpperCase(),
    traits: ['CUSTOM_WIPE'],
  });
  agent.work.write_image = () => undefined;
  const configdrive = gzipSync('an ISO').toString('base64');

  expect((await bench.carryOut('active', { configdrive }, UEFI)).provision_state).toBe('active');
  expect(agent.labels).toEqual([
    'erase_devices_metadata',
    'sync',
    'write_image',
    'install_bootloader',
    'sync',
  ]);
  expect(agent.commands[2].params.step.args).toMatchObject({
    configdrive,
    image_info: {
      urls: [WEB_IMAGE],
      os_hash_algo: 'sha256',
      os_hash_value: SHA256,
      image_type: 'whole-disk',
    },
  });
});

test('a deploy that could not work is refused before the machine is touched', async () => {
  const bench = await startBench();
  await bench.prepareDeploy();
  const web = { image_source: WEB_IMAGE };
  const refused = [
    [web, /needs instance_info.image_checksum/],
    [{ ...web, image_checksum: 'abc' }, /not a checksum by md5 or sha256 or sha512/],
    [{ ...web, image_os_hash_algo: 'sha512', image_os_hash_value: SHA256 }, /not a checksum by sha512/],
    [{ ...web, image_os_hash_algo: 'crc32', image_os_hash_value: SHA256 }, /must be one of/],
    [{ ...web, image_checksum: SHA256, image_disk_format: 'vmdk' }, /raw or qcow2/],
    [{ kernel: WEB_IMAGE }, /partition image/],
    [{ image_source: await bench.cloud.admin.makeImage({ img_type: 'partition' }) }, /partition image/],
    [{ swap_mb: 512 }, /swap_mb/],
    [{ root_device: '/dev/sda' }, /must be an object/],
    [{ root_device: { colour: 'red' } }, /unknown hint colour/],
    [{ root_device: { size: 'large' } }, /size .* whole number of GiB/],
    [{ root_device: { rotational: 'maybe' } }, /true or false/],
    [{ root_device: { serial: 7 } }, /serial .* text/],
  ];
  for (const [info, reason] of refused) {
    await bench.rack.edit('n1', { instance_info: { image_source: bench.imageId, ...info } });
    expect(await bench.refusal('active')).toMatch(reason);
  }
  await bench.rack.edit('n1', { instance_info: { image_source: bench.imageId } });
  expect(await bench.refusal('active', { configdrive: 'not gzip' })).toMatch(/config drive is neither/);
  expect(bench.bmc.system.resets).toEqual([]);
});

test('a bad checksum, or the wrong firmware, fails the deploy with the reason', async () => {
  const bench = await startBench({ node: { properties: { capabilities: 'boot_mode:bios' } } });
  const { agent } = bench;
  await bench.prepareDeploy();
  agent.work.write_image = ({ image_info }) =>
    agent.writeImage({ image_info: { ...image_info, os_hash_value: '0' } });
  expect(await bench.carryOut('active')).toMatchObject({
    provision_state: 'deploy failed',
    power_state: 'power off',
    last_error: expect.stringMatching(/step deploy.write_image. The ramdisk says: .*image has the checksum/),
  });

  expect((await bench.carryOut('active', {}, UEFI)).last_error).toMatch(/boot_mode is bios, but .* by uefi/);
  expect(agent.labels).toEqual([]);
});

test('a write goes on through a restart of Berth, and no command is sent twice if its reply is lost', async () => {
  const bench = await startBench();
  const { agent } = bench;
  await bench.prepareDeploy();
  const write = bench.hold('write_image', (args) => agent.writeImage(args));
  agent.intercept = ({ method, response, start }) => method === 'POST' && start() && response.destroy();
  await bench.begin('active');
  await agent.register();
  await write.begun();

  await bench.cloud.restart();
  write.release();
  expect(await bench.rack.settled('n1')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(agent.labels).toEqual(['write_image', 'sync']);
  expect(agent.written.bytes).toEqual(IMAGE);
});

test('a ramdisk that reboots, stalls, falls silent or talks nonsense ends the deploy', async () => {
  const bench = await startBench({ settings: { stepTimeoutMs: 1_200_000 } });
  const { agent, cloud, rack } = bench;
  await bench.prepareDeploy();
  async function errorAfter(mishap) {
    const write = bench.hold('write_image');
    await bench.begin('active');
    await agent.register();
    await write.begun();
    await mishap();
    agent.intercept = () => false;
    return (await rack.settled('n1')).last_error;
  }
  const untilFailed = (stepMs) =>
    eventually(async () => {
      const { provision_state: state } = await rack.show('n1');
      if (state === 'wait call-back') cloud.clock.advance(stepMs);
      return state;
    }).toBe('deploy failed');

  expect(await errorAfter(() => agent.forget())).toMatch(/write_image. The ramdisk has restarted/);
  expect(await errorAfter(() => cloud.clock.advance(1_200_000))).toMatch(
    /write_image. It timed out after 1200 s.$/,
  );
  const answering = (answer, stepMs) => () => {
    agent.intercept = ({ response }) => answer(response);
    return untilFailed(stepMs);
  };
  expect(await errorAfter(answering((response) => response.destroy(), 60_000))).toMatch(
    /write_image. The ramdisk does not answer/,
  );
  expect(await errorAfter(answering((response) => response.end('{"commands": [7]}'), 1000))).toMatch(
    /not a list of commands/,
  );
});

test('a deploy copes with a BMC that forgets the boot mode, and keeps no boot device', async () => {
  const bench = await startBench({ node: { properties: { capabilities: 'boot_mode:uefi' } } });
  const { system } = bench.bmc;
  system.boot.BootSourceOverrideMode = 'UEFI';
  system.bootValues.BootSourceOverrideEnabled = ['Disabled', 'Once'];
  const patches = [];
  bench.bmc.intercept = ({ method, body }) => {
    if (method !== 'PATCH') return;
    patches.push(Object.values(body.Boot).join(' '));
    if (body.Boot.BootSourceOverrideTarget) system.boot.BootSourceOverrideMode = 'Legacy';
  };
  await bench.prepareDeploy();
  expect((await bench.carryOut('active', {}, UEFI)).provision_state).toBe('active');
  expect(patches).toEqual(['Pxe Once', 'UEFI', 'Hdd Once', 'UEFI']);
});
