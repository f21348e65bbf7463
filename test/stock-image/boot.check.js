// Run by scripts/check-cloud-image.js, and not in CI: a whole distribution takes minutes to boot under emulation.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, inject, test, vi } from 'vitest';
import { make, makeNetwork, Site } from '../system/lab/site.js';

const GIB = 2 ** 30;
const BOOT_WAIT = { timeout: 1_200_000, interval: 2000 };
const PROOF = randomUUID();
const USER_DATA = `#cloud-config\nruncmd:\n  - echo ${PROOF} > /run/proof\n`;

/** With no DHCP, only the config drive can tell the guest its addresses. */
const CABLES = [
  { name: 'front', prefix: '192.0.2', mtu: 1500 },
  { name: 'back', prefix: '203.0.113', mtu: 1400 },
];

const image = JSON.parse(execFileSync('qemu-img', ['info', '--output=json', inject('image')]));
const diskGb = Math.ceil(image['virtual-size'] / GIB) + 3;
const site = new Site();
let ports;

function ssh(command, port = ports[0]) {
  const login = site.sshTo(port.fixed_ips[0].ip_address, `User=${inject('user')}`, 'ConnectTimeout=60');
  return site.office.run([...login, command]);
}

function wireHost() {
  site.wire();
  const host = site.addHost('host');
  for (const { name, prefix } of CABLES) {
    site.office.ip(`link add ${name} up type veth peer name ${name} netns ${host.machine.name}`);
    site.office.ip(`address add ${prefix}.1/24 dev ${name}`);
    host.machine.ip(`link add br-${name} up type bridge`);
    host.machine.ip(`link set ${name} up master br-${name}`);
    host.flags.push('--bridge', `${name}=br-${name}`);
  }
}

async function makePorts(admin) {
  const group = await make(admin, 'security_group', { name: 'ssh' });
  const rule = { direction: 'ingress', protocol: 'tcp', port_range_min: 22, port_range_max: 22 };
  await make(admin, 'security_group_rule', { security_group_id: group.id, ...rule });
  const made = [];
  for (const { name, prefix, mtu } of CABLES) {
    const provider = { 'provider:network_type': 'flat', 'provider:physical_network': name };
    const subnet = { cidr: `${prefix}.0/24`, enable_dhcp: false };
    const network = await makeNetwork(admin, { name, mtu, ...provider }, subnet);
    made.push(await make(admin, 'port', { network_id: network.id, security_groups: [group.id] }));
  }
  return made;
}

async function waitForCloudInit(admin, id) {
  await vi.waitUntil(async () => (await admin.show(id)).status !== 'BUILD', BOOT_WAIT);
  const { status, fault } = await admin.show(id);
  expect(status, fault?.message).toBe('ACTIVE');
  await vi.waitFor(async () => {
    const { output } = (await admin.act(id, { 'os-getConsoleOutput': {} })).body;
    const isFinished = /Cloud-init v\. \S+ finished/.test(output);
    if (!isFinished) throw new Error(`cloud-init did not finish. The console ends:\n${output.slice(-4000)}`);
  }, BOOT_WAIT);
}

beforeAll(async () => {
  wireHost();
  await site.open();
  const { admin } = site;
  ports = await makePorts(admin);
  await admin.compute.ok('POST', '/os-keypairs', { keypair: { name: 'lab', public_key: site.publicKey } });
  const id = await admin.create({
    name: 'Stock Image',
    imageRef: await admin.makeImage({ disk_format: image.format }, readFileSync(inject('image'))),
    flavorRef: await admin.makeFlavor({ ram: 1024, disk: diskGb }),
    key_name: 'lab',
    networks: ports.map((port) => ({ port: port.id })),
    user_data: btoa(USER_DATA),
  });
  await waitForCloudInit(admin, id);
});

afterAll(() => site.close());

test('the key logs in', async () => {
  expect(await ssh('cat .ssh/authorized_keys')).toBe(site.publicKey.trim());
});

test('the host name is made from the name of the server', async () => {
  expect(await ssh('uname -n')).toMatch(/^stock-image(\.|$)/);
});

test('the user data has run', async () => {
  expect(await ssh('cat /run/proof')).toBe(PROOF);
});

test('two interfaces have their addresses and MTUs, and each carries ssh', async () => {
  for (const [index, port] of ports.entries()) {
    const links = JSON.parse(await ssh('ip -json address show', port));
    const address = { local: port.fixed_ips[0].ip_address, prefixlen: 24 };
    expect(links.find((link) => link.address === port.mac_address)).toMatchObject({
      mtu: CABLES[index].mtu,
      addr_info: expect.arrayContaining([expect.objectContaining(address)]),
    });
  }
});

test(`the root file system has grown to the flavor's ${diskGb} GiB`, async () => {
  const [blocks, blockBytes] = (await ssh("stat --file-system --format '%b %S' /")).split(' ').map(Number);
  // Boot partitions and the file system's own tables take the rest. The image is at least 3 GiB smaller.
  expect((blocks * blockBytes) / GIB).toBeGreaterThan(diskGb * 0.95 - 1);
  expect(Number(await ssh('cat /sys/block/vda/size')) * 512).toBe(diskGb * GIB);
});

test('cloud-init read the config drive, and reports no error', async () => {
  const { v1: result } = JSON.parse(await ssh('cat /run/cloud-init/result.json'));
  expect(result).toMatchObject({ datasource: expect.stringContaining('ConfigDrive'), errors: [] });
});
