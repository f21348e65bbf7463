// One flat network, with a real gateway and real firmware. Machines get as far as the script that boots the ramdisk.
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { DhcpClient } from './lab/dhcp-client.js';
import { eventually } from './lab/lab.js';
import { RackSite } from './lab/rack-site.js';
import { serviceProcesses } from './lab/services.js';
import { makePort, ORIGIN, show } from './lab/site.js';

const SCRIPT = `${ORIGIN}/berth/v1/boot/ipxe`;
const BIOS = ['-V', 'PXEClient:Arch:00000', '-x', '0x5d:0000'];
const IPXE = [...BIOS, '-x', '0xaf:130101'];

const site = new RackSite();
const dhcp = new DhcpClient(site);
let rack;

beforeAll(async () => {
  site.wireFlat();
  writeFileSync(site.path('no-kernel'), 'not a kernel');
  await site.start('--deploy-kernel', site.path('no-kernel'), '--deploy-ramdisk', site.path('no-kernel'));
  ({ rack } = site);
});
afterEach((context) => site.explainFailure(context));
afterAll(() => site.close());

async function begin(name, verb) {
  expect((await rack.askProvision(name, verb)).body).toBeFalsy();
  await eventually(async () => expect((await rack.show(name)).provision_state).toMatch(/wait/));
}

async function abort(machine) {
  await rack.provision(machine.name, 'abort');
  machine.setPower(false);
}

function fetchesKernel(machine) {
  return eventually(() => expect(machine.serialLog()).toContain('/berth/v1/boot/kernel'));
}

function expectNothingLeft() {
  return eventually(async () => {
    expect(await site.admin.ports()).toEqual([]);
    expect(serviceProcesses(site.gateway.stateDir)).toEqual([]);
  });
}

test("UEFI firmware gets iPXE by TFTP, and it and a BIOS machine's own iPXE get the script", async () => {
  const machines = [
    await site.addMachine('bios', { disks: [] }),
    // Without its ROM, which is iPXE, the NIC is driven by the firmware's own PXE client.
    await site.addMachine('uefi', { disks: [], firmware: 'uefi', nic: ['romfile='] }),
  ];
  for (const machine of machines) {
    await site.enrol(machine);
    await rack.provision(machine.name, 'manage');
    await begin(machine.name, 'provide');
  }
  for (const machine of machines) await fetchesKernel(machine);
  expect(machines[1].serialLog()).toContain('NBP filename is snponly.efi');

  for (const machine of machines) await abort(machine);
  await expectNothingLeft();
});

test('one network serves both sides: a boot file on the one, and the address of its VIF on the other', async () => {
  const [machine, nic] = [await site.addBmc('bmc'), await site.addStandIn('nic')];
  await site.enrol(machine, {}, [nic]);
  await rack.provision('bmc', 'manage');
  const vif = await makePort(site.admin, site.provisioning, '192.0.2.77');
  await rack.api.ok('POST', '/nodes/bmc/vifs', { id: vif.id });
  await dhcp.expectNoLease(nic);

  await begin('bmc', 'inspect');
  const offer = await dhcp.lease(nic, ...BIOS);
  expect(offer).toMatchObject({ boot_file: 'undionly.kpxe', router: '192.0.2.1' });
  expect(offer.ip).not.toBe('192.0.2.77');
  nic.ip(`address add ${offer.ip}/24 dev eth0`);
  await nic.run(['busybox', 'tftp', '-g', '-r', offer.boot_file, '-l', site.path('fetched'), offer.siaddr]);
  expect(readFileSync(site.path('fetched')).equals(readFileSync('/usr/lib/ipxe/undionly.kpxe'))).toBe(true);
  expect(await dhcp.lease(nic, ...IPXE)).toMatchObject({ ip: offer.ip, boot_file: SCRIPT });
  const ofRamdisk = await dhcp.lease(nic);
  expect([ofRamdisk.ip, ofRamdisk.boot_file]).toEqual([offer.ip, undefined]);
  await dhcp.expectNoLease(await site.addStandIn('stranger'), ...BIOS);
  await abort(machine);

  await rack.provision('bmc', 'manage');
  expect(await rack.provision('bmc', 'adopt')).toMatchObject({ provision_state: 'active' });
  expect((await show(site.admin, 'port', vif)).status).toBe('ACTIVE');
  const ofTenant = await dhcp.lease(nic, ...IPXE);
  expect([ofTenant.ip, ofTenant.boot_file]).toEqual(['192.0.2.77', undefined]);

  await rack.api.ok('DELETE', `/nodes/bmc/vifs/${vif.id}`);
  await site.admin.network.ok('DELETE', `/ports/${vif.id}`);
  await expectNothingLeft();
});

test('an unknown machine boots only while a node with no port is inspected, and keeps its address', async () => {
  const [machine, bystander] = [
    await site.addMachine('unknown', { disks: [] }),
    await site.addStandIn('bystander'),
  ];
  await site.enrol(machine, {}, []);
  await rack.provision('unknown', 'manage');
  await begin('unknown', 'inspect');
  await fetchesKernel(machine);
  await dhcp.expectNoLease(bystander);

  // As the ramdisk, which is no PXE client, would ask.
  machine.setPower(false);
  bystander.ip(`link set eth0 address ${machine.nics[0].mac}`);
  const { ip } = await dhcp.lease(bystander);
  expect(machine.serialLog()).toContain(`net0: ${ip}/`);
  expect(await site.admin.ports(`?fixed_ips=ip_address=${ip}`)).toMatchObject([
    { device_owner: 'baremetal:provisioning' },
  ]);

  await abort(machine);
  await expectNothingLeft();
});
