import { expect, test } from 'vitest';
import { freshMac, outcomeOf, sharedRack } from './api-support.js';

const site = sharedRack(1);

function set(path, field, value) {
  return site.rack.api.patch(path, [{ op: 'add', path: `/${field}`, value }]);
}

function addGroup(nodeId, fields = {}) {
  return site.rack.api.ok('POST', '/portgroups', { node_uuid: nodeId, ...fields });
}

test('a MAC has one spelling and one port, which goes with its node', async () => {
  const { rack } = site;
  const id = await rack.enrol();
  const port = await rack.addPort(id, { address: '52-54-00-AB-CD-EF' });
  expect(port).toMatchObject({ address: '52:54:00:ab:cd:ef', pxe_enabled: true });
  expect((await rack.api.ok('GET', '/ports?address=52:54:00:AB:CD:EF')).ports).toMatchObject([
    { uuid: port.uuid },
  ]);
  expect((await rack.api.post('/ports', { node_uuid: id, address: port.address })).status).toBe(409);
  expect((await rack.api.post('/ports', { node_uuid: id, address: 'ff:ff:ff:ff:ff:ff' })).status).toBe(400);
  await rack.api.ok('DELETE', `/nodes/${id}`);
  expect((await rack.api.get(`/ports/${port.uuid}`)).status).toBe(404);
});

test('a switch port is whole or absent', async () => {
  const { rack } = site;
  const path = `/ports/${(await rack.addPort(await rack.enrol())).uuid}`;
  const link = (value) => set(path, 'local_link_connection', value);
  const faulty = [
    { switch_info: 'tor1' },
    { switch_id: 'tor1', port_id: 'eth1' },
    { switch_info: 'tor1', port_id: ['eth1'] },
    { switch_info: 'tor1', port_id: 'eth1', speed: 'fast' },
    { switch_info: 'tor1', port_id: 'eth1', network_type: 'unmanaged' },
  ];
  for (const value of faulty) expect((await link(value)).status, JSON.stringify(value)).toBe(400);
  expect((await link({ switch_info: 'tor1', port_id: 'eth1' })).status).toBe(200);
  const { body } = await link({ switch_id: '0A-00-00-00-00-01', port_id: 7 });
  expect(body.local_link_connection).toEqual({ switch_id: '0a:00:00:00:00:01', port_id: '7' });
});

test("a group's ports share its node and one physical network", async () => {
  const { rack } = site;
  const [id, otherId] = [await rack.enrol(), await rack.enrol()];
  const group = await addGroup(id, { name: 'bond0' });
  const member = await rack.addPort(id, { portgroup_uuid: group.uuid, physical_network: 'physnet1' });
  const join = (fields) =>
    rack.api.post('/ports', { portgroup_uuid: group.uuid, address: freshMac(), ...fields });
  expect(outcomeOf(await join({ node_uuid: id }))).toMatch(/^409 .*one physical network/);
  expect(outcomeOf(await join({ node_uuid: otherId }))).toMatch(/^400 .*another node/);
  expect((await set(`/ports/${member.uuid}`, 'node_uuid', otherId)).status).toBe(400);
  expect((await set('/portgroups/bond0', 'node_uuid', otherId)).status).toBe(400);
  expect((await set('/portgroups/bond0', 'standalone_ports_supported', false)).status).toBe(409);
  expect((await rack.api.delete('/portgroups/bond0')).status).toBe(400);
  expect((await rack.api.ok('GET', '/portgroups/bond0/ports')).ports).toMatchObject([{ uuid: member.uuid }]);

  await set(`/ports/${member.uuid}`, 'portgroup_uuid', null);
  expect((await set(`/ports/${member.uuid}`, 'node_uuid', otherId)).body.node_uuid).toBe(otherId);
  expect((await rack.api.delete('/portgroups/bond0')).status).toBe(204);
});

test('a NIC that carries a VIF, itself or through its group, keeps its cabling', async () => {
  const { rack, cloud } = site;
  const id = await rack.enrol();
  const group = await addGroup(id, { address: freshMac() });
  const nics = [await rack.addPort(id), await rack.addPort(id, { portgroup_uuid: group.uuid })];
  const vifs = [];
  for (const carrier of [{ port_uuid: nics[0].uuid }, { portgroup_uuid: group.uuid }]) {
    const { port } = await cloud.admin.network.ok('POST', '/ports', {
      port: { network_id: cloud.admin.networkId },
    });
    await rack.api.ok('POST', `/nodes/${id}/vifs`, { id: port.id, ...carrier });
    vifs.push({ id: port.id });
  }
  expect((await rack.api.ok('GET', `/nodes/${id}/vifs`)).vifs).toEqual(expect.arrayContaining(vifs));

  for (const path of [...nics.map(({ uuid }) => `/ports/${uuid}`), `/portgroups/${group.uuid}`]) {
    expect(outcomeOf(await set(path, 'address', freshMac()))).toMatch(/^409 .*carries the VIF/);
    expect(outcomeOf(await rack.api.delete(path))).toMatch(/^409 .*carries the VIF/);
    expect((await set(path, 'extra/cable', 'red')).status).toBe(200);
  }
  expect(outcomeOf(await rack.edit(id, { network_interface: 'flat' }))).toMatch(/^409 Detach the VIFs/);
  await rack.api.ok('DELETE', `/nodes/${id}/vifs/${vifs[0].id}`);
  expect((await rack.api.delete(`/ports/${nics[0].uuid}`)).status).toBe(204);
});

test('a busy node is locked, with its NICs, but can be put in maintenance', async () => {
  const { rack } = site;
  const [{ uuid }] = (await rack.api.ok('GET', '/nodes/n1/ports')).ports;
  await rack.stage('n1', { stalling: ['on'] });
  await rack.askPower('n1', 'power on');
  const refused = [
    await set(`/ports/${uuid}`, 'physical_network', 'physnet2'),
    await rack.api.delete(`/ports/${uuid}`),
    await rack.edit('n1', { name: 'renamed' }),
    await rack.api.put('/nodes/n1/management/boot_device', { boot_device: 'pxe' }),
    await rack.api.delete('/nodes/n1'),
  ];
  for (const reply of refused) expect(outcomeOf(reply)).toMatch(/^409 .*is locked/);
  await rack.api.ok('PUT', '/nodes/n1/maintenance');
  expect(await rack.show('n1')).toMatchObject({ maintenance: true, reservation: expect.any(String) });
});
