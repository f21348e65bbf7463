import { beforeAll, expect, test } from 'vitest';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork({ hosts: {} });

const TABLES = ['networks', 'subnets', 'ports', 'port_addresses', 'free_ranges'];
const MAC = '52:54:00:00:00:02';

let project;
let network;
let second;

// The pool is 10.0.0.2 to 10.0.0.6. Ports hold the first two.
beforeAll(async () => {
  project = cloud.newProject();
  network = await project.networkWith('10.0.0.0/29');
  await project.port(network, { mac_address: MAC });
  second = await project.port(network);
});

async function storedRows() {
  const rows = [];
  await cloud.app.db.read(async ({ kysely }) => {
    for (const table of TABLES) rows.push(...(await kysely.selectFrom(table).selectAll().execute()));
  });
  return rows.map((row) => JSON.stringify(row)).sort();
}

const addresses = (...hosts) => ({ fixed_ips: hosts.map((host) => ({ ip_address: `10.0.0.${host}` })) });
const makeAll = (plural, list) =>
  project.post(`/${plural}`, { [plural]: list.map((fields) => ({ network_id: network.id, ...fields })) });
const change = (port) => project.put(`/ports/${second.id}`, { port: { name: 'changed', ...port } });
const ipv4 = (cidr) => ({ cidr, ip_version: 4 });

// Where it can, a request does something that is allowed before it comes to what is not.
test.each([
  [
    'an overlapping subnet',
    () => makeAll('subnets', [ipv4('10.1.0.0/24'), ipv4('10.0.0.0/16')]),
    '400 InvalidInput',
    'overlaps with another subnet',
  ],
  [
    'a new port with a taken address',
    () => makeAll('ports', [{}, addresses(6, 2)]),
    '409 IpAddressAlreadyAllocated',
    '10.0.0.2 already allocated',
  ],
  ['a move to a taken address', () => change(addresses(5, 2)), '409 IpAddressAlreadyAllocated', '10.0.0.2'],
  [
    'a new port with a taken MAC',
    () => makeAll('ports', [{}, { mac_address: MAC }]),
    '409 MacAddressInUse',
    MAC,
  ],
  ['a move to a taken MAC', () => change({ ...addresses(5), mac_address: MAC }), '409 MacAddressInUse', MAC],
  [
    'one port more than the pool holds',
    () => makeAll('ports', [{}, {}, {}, {}]),
    '409 IpAddressGenerationFailure',
    'No more IP addresses',
  ],
  [
    'deleting a subnet in use',
    () => project.delete(`/subnets/${network.subnet.id}`),
    '409 SubnetInUse',
    'ports have an IP allocation',
  ],
  [
    'deleting a network in use',
    () => project.delete(`/networks/${network.id}`),
    '409 NetworkInUse',
    'ports still in use',
  ],
])('%s is refused with its cause, and changes nothing', async (_, request, expected, cause) => {
  const before = await storedRows();
  const reply = await request();
  expect(outcome(reply)).toBe(expected);
  expect(reply.body.NeutronError.message).toContain(cause);
  expect(await storedRows()).toEqual(before);
});
