import { beforeAll, expect, test } from 'vitest';
import { FakeRack, sharedRack } from './api-support.js';

const site = sharedRack();
let owner;
let lessee;
let stranger;
let held;

beforeAll(async () => {
  const join = async (name) => new FakeRack(await site.cloud.admin.addTenant(name), '1.67');
  [owner, lessee, stranger] = [await join('owner'), await join('lessee'), await join('stranger')];
  held = { owner: owner.tenant.projectId, lessee: lessee.tenant.projectId };
});

/** The statuses that the stranger, the lessee and the owner get, in that order. */
async function statusesFor(act) {
  const statuses = [];
  for (const rack of [stranger, lessee, owner]) statuses.push((await act(rack)).status);
  return statuses;
}

test('an owner and a lessee see their node, but not how it is driven or cabled', async () => {
  const { rack } = site;
  const id = await rack.enrol({ ...held, driver_info: { ipmi_address: '127.0.0.1' } });
  const unseen = await rack.enrol();
  const link = { switch_info: 'tor1', port_id: 'eth1' };
  const port = await rack.addPort(id, { local_link_connection: link });
  await rack.addPort(unseen);

  for (const { api } of [owner, lessee]) {
    expect((await api.ok('GET', '/nodes/detail')).nodes).toMatchObject([
      { uuid: id, driver: null, power_interface: null },
    ]);
    expect((await api.ok('GET', `/nodes/${id}?fields=driver_info`)).driver_info).toEqual({});
    const { ports } = await api.ok('GET', '/ports/detail');
    expect(ports).toEqual([{ ...port, address: null, local_link_connection: {} }]);
    for (const path of [`/ports?address=${port.address}`, '/nodes?driver=ipmi', '/nodes?sort_key=driver']) {
      expect((await api.get(path)).status, path).toBe(403);
    }
    expect((await api.get(`/nodes?marker=${unseen}`)).status).toBe(400);
  }
  expect((await stranger.api.ok('GET', `/nodes?owner=${held.owner}`)).nodes).toEqual([]);
  expect((await stranger.api.get(`/ports?node=${id}`)).status).toBe(404);
});

test('each field is changed by whom it concerns', async () => {
  const id = await site.rack.enrol(held);
  const patching = (fields) => statusesFor((rack) => rack.edit(id, fields));
  for (const fields of [{ 'extra/note': 'mine' }, { 'instance_info/root_gb': 1 }]) {
    expect(await patching(fields), JSON.stringify(fields)).toEqual([404, 200, 200]);
  }
  for (const fields of [{ description: 'mine' }, { maintenance: true }, { lessee: held.lessee }]) {
    expect(await patching(fields), JSON.stringify(fields)).toEqual([404, 403, 200]);
  }
  const forAdmins = [
    { 'extra/note': 'mine', 'driver_info/ipmi_address': '127.0.0.2' },
    { driver: 'ipmi' },
    { deploy_interface: 'fake' },
    { automated_clean: false },
    { resource_class: 'large' },
    { owner: held.lessee },
  ];
  for (const fields of forAdmins)
    expect(await patching(fields), JSON.stringify(fields)).toEqual([404, 403, 403]);
  expect(await statusesFor(({ api }) => api.delete(`/nodes/${id}`))).toEqual([403, 403, 403]);
});

test('a lessee powers, deploys and undeploys, until the owner ends the lease', async () => {
  const id = await site.rack.available(held);
  expect((await lessee.power(id, 'power on')).power_state).toBe('power on');
  for (const verb of ['active', 'rebuild', 'deleted'])
    expect((await lessee.provision(id, verb)).last_error).toBeNull();
  expect(await statusesFor((rack) => rack.askProvision(id, 'manage'))).toEqual([404, 403, 202]);
  expect(await statusesFor((rack) => rack.askProvision(id, 'adopt'))).toEqual([404, 403, 403]);
  expect(await statusesFor(({ api }) => api.put(`/nodes/${id}/maintenance`))).toEqual([404, 403, 202]);

  await owner.edit(id, { lessee: null });
  expect((await lessee.askPower(id, 'power on')).status).toBe(404);
});

test("a member's allocation is its project's, and gets only a node that the project holds", async () => {
  const order = { resource_class: 'leased' };
  const free = await site.rack.available(order);
  const leased = await site.rack.available({ ...order, ...held });
  expect((await stranger.allocate(order)).state).toBe('error');
  expect((await lessee.api.post('/allocations', { ...order, owner: held.owner })).status).toBe(403);
  expect((await lessee.api.post('/allocations', { ...order, candidate_nodes: [free] })).status).toBe(400);

  const allocation = await lessee.allocate(order);
  expect(allocation).toMatchObject({ owner: held.lessee, node_uuid: leased });
  expect((await lessee.api.ok('GET', '/allocations')).allocations).toEqual([allocation]);
  expect((await site.rack.edit(leased, { owner: null })).status).toBe(409);
  expect((await stranger.api.delete(`/allocations/${allocation.uuid}`)).status).toBe(404);
  expect((await lessee.api.delete(`/allocations/${allocation.uuid}`)).status).toBe(204);
});

test("a lessee attaches its own ports, and nobody else's", async () => {
  const id = await site.rack.enrol(held);
  await site.rack.addPort(id);
  const attach = async ({ tenant }) => {
    const { port } = await tenant.network.ok('POST', '/ports', { port: { network_id: tenant.networkId } });
    return (await lessee.api.post(`/nodes/${id}/vifs`, { id: port.id })).status;
  };
  expect(await attach(stranger)).toBe(400);
  expect(await attach(lessee)).toBe(204);
});

test("an owner cannot take a node from under another's allocation", async () => {
  const { rack } = site;
  const leased = await rack.available({ ...held, resource_class: 'sublet' });
  expect((await owner.allocate({ resource_class: 'sublet' })).last_error).toContain('not leased out');
  await lessee.allocate({ resource_class: 'sublet' });
  expect((await owner.edit(leased, { lessee: stranger.tenant.projectId })).status).toBe(409);
  expect((await owner.edit(leased, { instance_uuid: null })).status).toBe(403);

  const admins = await rack.available({ owner: held.owner, resource_class: 'admins' });
  await rack.allocate({ resource_class: 'admins' });
  expect((await owner.edit(admins, { instance_uuid: null })).status).toBe(403);
  expect((await rack.edit(admins, { instance_uuid: null })).status).toBe(200);

  const backfill = await owner.api.post('/allocations', { node: await rack.active(held) });
  expect(backfill.status).toBe(400);
});
