// Which NIC carries which port, on nodes that have no machine behind them.
import { expect, test } from 'vitest';
import { freshMac, outcomeOf, sharedRack } from './api-support.js';
import { startRack } from './support.js';

const site = sharedRack();
const RANDOM_MAC = expect.stringMatching(/^fa:16:3e:/);
let vlansMade = 0;

function makeNetwork(admin, physicalNetwork = 'physnet1') {
  return admin.makeNetwork({
    'provider:network_type': 'vlan',
    'provider:physical_network': physicalNetwork,
    'provider:segmentation_id': ++vlansMade,
  });
}

async function makePort(fields = {}, admin = site.cloud.admin) {
  const port = { network_id: fields.network_id ?? (await makeNetwork(admin)), ...fields };
  return (await admin.network.ok('POST', '/ports', { port })).port;
}

const show = async ({ id }) => (await site.cloud.admin.network.ok('GET', `/ports/${id}`)).port;
const attach = (nodeId, { id }, more) => site.rack.api.post(`/nodes/${nodeId}/vifs`, { id, ...more });

async function nodeWith(...nics) {
  const id = await site.rack.available({ network_interface: 'flat' });
  const ports = [];
  for (const fields of nics) ports.push(await site.rack.addPort(id, fields));
  return [id, ...ports];
}

test("a VIF has its NIC's MAC, is ACTIVE only while the node is deployed, and is left as it was found", async () => {
  const { rack, cloud } = site;
  const [id, nic] = await nodeWith({});
  const port = await makePort();
  await attach(id, port);
  expect(await show(port)).toMatchObject({
    mac_address: nic.address,
    status: 'DOWN',
    'binding:host_id': id,
    'binding:vnic_type': 'baremetal',
    'binding:vif_type': 'other',
    'binding:vif_details': { port_filter: false },
  });
  expect(await cloud.admin.ports('?binding:vnic_type=baremetal')).toMatchObject([{ id: port.id }]);
  await rack.provision(id, 'active');
  expect((await show(port)).status).toBe('ACTIVE');

  await rack.provision(id, 'deleted');
  const { fixed_ips } = port;
  const unbound = { 'binding:vif_type': 'unbound', 'binding:vnic_type': 'normal' };
  expect(await show(port)).toMatchObject({ ...unbound, fixed_ips, mac_address: RANDOM_MAC, status: 'DOWN' });
});

test('a VIF that joins a deployed node is ACTIVE at once, and one of a deleted node is freed', async () => {
  const { rack } = site;
  const [id] = await nodeWith({});
  await rack.provision(id, 'active');
  const port = await makePort();
  await attach(id, port);
  expect((await show(port)).status).toBe('ACTIVE');

  await rack.api.ok('PUT', `/nodes/${id}/maintenance`, {});
  await rack.api.ok('DELETE', `/nodes/${id}`);
  expect(await show(port)).toMatchObject({ mac_address: RANDOM_MAC, status: 'DOWN', 'binding:host_id': '' });
});

test('nothing can take or change a port while it is a VIF', async () => {
  const { admin } = site.cloud;
  const [[id], [otherId]] = [await nodeWith({}), await nodeWith({})];
  const port = await makePort();
  await attach(id, port);
  const before = await show(port);
  const { router } = await admin.network.ok('POST', '/routers', { router: {} });
  const changes = [
    { mac_address: freshMac() },
    { 'binding:host_id': 'kvm1' },
    { 'binding:host_id': null },
    { 'binding:vnic_type': 'normal' },
    { admin_state_up: false },
    { fixed_ips: [] },
  ];
  const replies = [
    ...(await Promise.all(changes.map((change) => admin.network.put(`/ports/${port.id}`, { port: change })))),
    await admin.network.delete(`/ports/${port.id}`),
    await admin.network.put(`/networks/${port.network_id}`, { network: { admin_state_up: false } }),
    await admin.network.put(`/routers/${router.id}/add_router_interface`, { port_id: port.id }),
    await admin.request({ networks: [{ port: port.id }] }),
    await attach(id, port),
    await attach(otherId, port),
  ];
  expect(replies.map(({ status }) => status)).toEqual(replies.map(() => 409));
  expect(await show(port)).toEqual(before);
});

test('of nodes that want one port at once, one gets it', async () => {
  const nodes = [await nodeWith({}), await nodeWith({}), await nodeWith({}), await nodeWith({})];
  const port = await makePort();
  const statuses = (await Promise.all(nodes.map(([id]) => attach(id, port)))).map(({ status }) => status);
  expect(statuses.toSorted()).toEqual([204, 409, 409, 409]);
  const [id, nic] = nodes[statuses.indexOf(204)];
  expect(await show(port)).toMatchObject({ 'binding:host_id': id, mac_address: nic.address });
});

test('an exact physical network is preferred, and then a NIC that can boot', async () => {
  const wild = { pxe_enabled: true };
  const [id, ...nics] = await nodeWith(
    { pxe_enabled: false },
    wild,
    { physical_network: 'physnet2' },
    { physical_network: 'physnet1', pxe_enabled: false },
  );
  const macs = [];
  for (let count = 0; count < 3; count++) {
    const port = await makePort();
    await attach(id, port);
    macs.push((await show(port)).mac_address);
  }
  expect(macs).toEqual([nics[3], nics[1], nics[0]].map((nic) => nic.address));
});

test('what a node cannot carry is refused with the reason', async () => {
  const [id, nic] = await nodeWith({ physical_network: 'physnet1' });
  const { admin } = site.cloud;
  const taken = await makePort({ mac_address: nic.address });
  const cases = [
    [await makePort({ network_id: admin.networkId }), 'cannot reach VXLAN networks'],
    [await makePort({ network_id: await makeNetwork(admin, 'physnet2') }), 'cannot reach physnet2'],
    [await makePort({ admin_state_up: false }), 'cannot keep a port or a network disabled'],
    [await makePort({ network_id: taken.network_id }), 'has a MAC address that another port'],
    [{ id: crypto.randomUUID() }, 'no network has such a port'],
  ];
  for (const [port, reason] of cases)
    expect(outcomeOf(await attach(id, port))).toMatch(new RegExp(`^400 .*${reason}`));
  expect(outcomeOf(await attach(id, taken))).toBe('204');
  expect(outcomeOf(await attach(id, await makePort()))).toMatch(/^400 .*has too few free NICs/);
});

test('a port group is preferred to its members, and lends its address', async () => {
  const { rack } = site;
  const [id] = await nodeWith();
  const group = await rack.api.ok('POST', '/portgroups', { node_uuid: id });
  const member = await rack.addPort(id, { portgroup_uuid: group.uuid });
  const port = await makePort();
  expect(outcomeOf(await attach(id, port, { portgroup_uuid: group.uuid }))).toMatch(/^400 .*with no address/);

  const address = freshMac();
  await rack.api.ok('PATCH', `/portgroups/${group.uuid}`, [{ op: 'add', path: '/address', value: address }]);
  await attach(id, port);
  expect((await show(port)).mac_address).toBe(address);
  expect(outcomeOf(await attach(id, await makePort(), { port_uuid: member.uuid }))).toMatch(
    /^400 .*shares a NIC/,
  );
});

test('with noop, a VIF is only noted', async () => {
  const { rack, cloud } = site;
  const id = await rack.enrol({ network_interface: 'noop' });
  await rack.addPort(id);
  const port = await makePort({ network_id: cloud.admin.networkId });
  const untouched = { mac_address: port.mac_address, 'binding:vif_type': 'unbound' };
  expect(outcomeOf(await attach(id, port))).toBe('204');
  expect(await show(port)).toMatchObject(untouched);
  await rack.api.ok('DELETE', `/nodes/${id}/vifs/${port.id}`);
  expect(await show(port)).toMatchObject(untouched);
  expect(outcomeOf(await rack.api.delete(`/nodes/${id}/vifs/${port.id}`))).toMatch(/^400 .*not attached/);
});

test("a server's networks are spread so that each has a NIC, and a baremetal port binds to no host", async () => {
  const { admin, rack } = await startRack(1, { hosts: 1 });
  const forVm = await admin.boot({
    networks: [{ port: (await makePort({ 'binding:vnic_type': 'baremetal' }, admin)).id }],
  });
  expect(forVm.fault.message).toContain('cannot bind a port whose vnic_type is baremetal');

  await rack.prepareBoots();
  const [wild] = (await rack.api.ok('GET', '/nodes/n1/ports')).ports;
  const node_uuid = (await rack.show('n1')).uuid;
  const second = await rack.api.ok('POST', '/ports', {
    node_uuid,
    address: freshMac(),
    physical_network: 'physnet2',
  });
  const segments = ['physnet2', 'physnet3'].map((name) => ({
    'provider:network_type': 'flat',
    'provider:physical_network': name,
  }));
  // This network prefers the only NIC that the next can use.
  const either = await admin.makeNetwork({ segments });
  const own = await makePort(
    { 'binding:vnic_type': 'baremetal', network_id: await makeNetwork(admin, 'physnet2') },
    admin,
  );
  const tooMany = await admin.boot({ networks: [either, either, either].map((uuid) => ({ uuid })) });
  expect(tooMany.fault.message).toContain('too few free NICs');

  await rack.api.ok('PATCH', `/ports/${wild.uuid}`, [
    { op: 'add', path: '/physical_network', value: 'physnet3' },
  ]);
  await rack.api.ok('PATCH', `/ports/${wild.uuid}`, [{ op: 'add', path: '/pxe_enabled', value: false }]);
  const server = await admin.boot({ networks: [{ uuid: either }, { port: own.id }] });
  const macs = (await admin.ports(`?device_id=${server.id}`)).map((port) => [
    port.network_id,
    port.mac_address,
  ]);
  expect(Object.fromEntries(macs)).toEqual({ [either]: wild.address, [own.network_id]: second.address });
});

test("no server gets a node with another's VIF, and a lessee's VIFs leave with it", async () => {
  const { admin, rack } = await startRack(1);
  await rack.prepareBoots();
  const { projectId } = await admin.addTenant('earlier');
  const port = await makePort({}, admin);
  await rack.api.ok('POST', '/nodes/n1/vifs', { id: port.id });
  const refused = await admin.settled(await admin.create());
  expect(refused.fault.message).toContain('a VIF attached');

  await rack.edit('n1', { lessee: projectId });
  expect((await rack.api.ok('GET', '/nodes/n1/vifs')).vifs).toHaveLength(1);
  await rack.edit('n1', { lessee: admin.projectId });
  expect((await rack.api.ok('GET', '/nodes/n1/vifs')).vifs).toEqual([]);
  expect((await admin.boot()).status).toBe('ACTIVE');
});
