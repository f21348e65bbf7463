// The whole product with real firmware: QEMU machines behind ipmi_sim, iPXE, the test ramdisk and Debian's `openstack`.
import { execFileSync } from 'node:child_process';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { RackSite } from './lab/rack-site.js';
import { openRack, Tenancy } from './lab/tenancy.js';

const site = new RackSite();
let bios;
let uefi;

beforeAll(async () => {
  execFileSync(process.execPath, ['scripts/build-test-ramdisk.js', site.path('ramdisk')]);
  await openRack(site, site.path('ramdisk'), '--step-timeout', '240');
  bios = await Tenancy.start(site, 'bios');
  uefi = await Tenancy.start(site, 'uefi');
});
afterEach((context) => {
  for (const part of [site, bios.machine, uefi.machine]) part.explainFailure(context);
});
afterAll(() => site.close());

test.concurrent("a BIOS machine is inspected, booked by a member, stopped, started and erased at the lease's end", async () => {
  const { properties } = await bios.enrol('--inspect', '--reservable');
  expect(properties).toMatchObject({ cpus: 1, cpu_arch: 'x86_64' });
  expect(properties.memory_mb).toBeGreaterThan(200);

  expect(await bios.book('alice')).toMatchObject({
    error: null,
    addresses: [expect.stringMatching(/^192\.0\.2\./)],
    lease: { status: 'ACTIVE', degraded: false, servers: [{ status: 'ACTIVE', machine: 'bios' }] },
  });
  const firstBoot = await bios.logIn();
  expect(await bios.ssh('hostname -s; findfs LABEL=config-2')).toBe('bios-1\n/dev/vda3');
  await bios.writeSecret();

  await bios.server('stop', 'SHUTOFF');
  expect(bios.machine.serialLog()).toContain('Berth guest is shutting down');
  await bios.server('start', 'ACTIVE');
  expect(await bios.logIn()).not.toBe(firstBoot);
  expect(bios.disksWithSecret()).toEqual([true, true]);

  await bios.endLease();
  bios.expectBlankDisks();
  expect(bios.machine.boots()).toEqual(['pxe', 'pxe', 'pxe', 'disk', 'disk', 'pxe']);
});

test.concurrent('a UEFI machine is deployed to the disk that a hint names, rebuilt and cleaned', async () => {
  await uefi.enrol();
  await uefi.create();
  await uefi.logIn();
  expect(await uefi.ssh('ls -d /sys/firmware/efi; findfs LABEL=config-2')).toBe(
    '/sys/firmware/efi\n/dev/vdb3',
  );
  await uefi.writeSecret();

  await uefi.server('rebuild', 'ACTIVE');
  await uefi.logIn();
  // A rebuild writes the image again, and leaves other disks alone.
  expect(uefi.disksWithSecret()).toEqual([true, false]);

  await uefi.deleteServer();
  uefi.expectBlankDisks();
});
