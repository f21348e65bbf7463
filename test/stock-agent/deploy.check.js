// Run by scripts/check-agent-ramdisk.js, and not in CI: each boot of the real agent takes minutes under emulation. The
// tests are one story, in order.
import { afterAll, afterEach, beforeAll, expect, inject, test } from 'vitest';
import { RackSite } from '../system/lab/rack-site.js';
import { openRack, Tenancy } from '../system/lab/tenancy.js';

const NAME = inject('firmware');
const OTHER_STEPS = [
  'erase_devices_metadata',
  'erase_devices_express',
  ...(NAME === 'uefi' ? ['clean_uefi_nvram'] : []),
];

const site = new RackSite();
let tenancy;

beforeAll(async () => {
  await openRack(site, inject('ramdiskDir'));
  tenancy = await Tenancy.start(site, NAME, { memoryMib: 3072 });
});
afterEach((context) => {
  for (const part of [site, tenancy.machine]) part.explainFailure(context);
});
afterAll(() => site.close());

test('the machine is enrolled, inspected and cleaned', async () => {
  const { properties } = await tenancy.enrol('--inspect');
  expect(properties).toMatchObject({ cpus: 1, cpu_arch: 'x86_64', memory_mb: 3072 });
});

test('openstack server create writes the image and the config drive, and the key logs in', async () => {
  await tenancy.create();
  await tenancy.logIn();
  expect(await tenancy.ssh('hostname -s')).toBe(NAME);
  await tenancy.writeSecret();
});

test('the server stops and starts', async () => {
  await tenancy.server('stop', 'SHUTOFF');
  await tenancy.server('start', 'ACTIVE');
  await tenancy.logIn();
});

test("deleting it takes the tenant's data off both disks", async () => {
  await tenancy.deleteServer();
  tenancy.expectBlankDisks();
});

test(`a manual cleaning runs ${OTHER_STEPS.join(', ')}`, async () => {
  await site.rack.provision(NAME, 'manage');
  const steps = OTHER_STEPS.map((step) => ({ interface: 'deploy', step }));
  await site.rack.api.ok('PUT', `/nodes/${NAME}/states/provision`, { target: 'clean', clean_steps: steps });
  await tenancy.nodeBecomes('manageable');
});
