import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { freshMac, sharedRack } from './api-support.js';

const NODES = 12;
const site = sharedRack(NODES);

function atOnce(count, act) {
  return Promise.all(Array.from({ length: count }, (_, index) => act(index)));
}

function statusesOf(replies) {
  return replies.map(({ status }) => status).sort();
}

test('allocations at once each get a node of their own, for as long as there are nodes', async () => {
  const allocations = await atOnce(NODES + 3, () => site.rack.allocate({ resource_class: 'baremetal' }));
  const active = allocations.filter(({ state }) => state === 'active');
  expect(active).toHaveLength(NODES);
  for (const { uuid, node_uuid: nodeId } of active) expect(await site.rack.holders(nodeId)).toEqual([uuid]);

  await Promise.all(allocations.map(({ uuid }) => site.rack.api.ok('DELETE', `/allocations/${uuid}`)));
  expect(await site.rack.candidates()).toHaveLength(NODES);
});

test('an allocation and a set instance never share a node', async () => {
  const { rack } = site;
  await atOnce(6, async (index) => {
    const [name, instance] = [`n${index + 1}`, randomUUID()];
    const [allocation, { status }] = await Promise.all([
      rack.allocate({ resource_class: 'baremetal', candidate_nodes: [name] }),
      rack.edit(name, { instance_uuid: instance }),
    ]);
    const isAllocated = allocation.state === 'active';
    expect([status, await rack.holders(name)]).toEqual(
      isAllocated ? [409, [allocation.uuid]] : [200, [instance]],
    );
  });
});

test('an allocation that is deleted at once leaves no node held', async () => {
  const { rack } = site;
  const before = await rack.candidates();
  await atOnce(6, async () => {
    const { uuid } = await rack.api.ok('POST', '/allocations', { resource_class: 'baremetal' });
    await rack.api.ok('DELETE', `/allocations/${uuid}`);
  });
  expect((await rack.candidates()).sort()).toEqual(before.sort());
});

test('of requests at once for one name or one MAC, one succeeds', async () => {
  const { rack } = site;
  const ids = await atOnce(4, () => rack.enrol());
  const address = freshMac();
  const made = await atOnce(4, () => rack.api.post('/nodes', { driver: 'fake-hardware', name: 'first' }));
  const renamed = await atOnce(4, (index) => rack.edit(ids[index], { name: 'second' }));
  const ports = await atOnce(4, (index) => rack.api.post('/ports', { node_uuid: ids[index], address }));
  expect([made, renamed, ports].map(statusesOf)).toEqual([201, 200, 201].map((won) => [won, 409, 409, 409]));
});

test('a fake node takes one request straight after another', async () => {
  const { rack } = site;
  const id = await rack.available();
  const replies = [];
  for (const target of ['power on', 'rebooting', 'power off']) replies.push(await rack.askPower(id, target));
  for (const target of ['active', 'rebuild', 'deleted']) replies.push(await rack.askProvision(id, target));
  expect(statusesOf(replies)).toEqual(replies.map(() => 202));
});

test('patches at once are all kept', async () => {
  const id = await site.rack.enrol();
  await atOnce(8, (index) => site.rack.edit(id, { [`extra/key${index}`]: index }));
  expect(Object.keys((await site.rack.show(id)).extra)).toHaveLength(8);
});

test('a chassis either takes a node or goes', async () => {
  const { api } = site.rack;
  await atOnce(6, async () => {
    const { uuid } = await api.ok('POST', '/chassis', {});
    const replies = await Promise.all([
      api.post('/nodes', { driver: 'fake-hardware', chassis_uuid: uuid }),
      api.delete(`/chassis/${uuid}`),
    ]);
    expect(statusesOf(replies).join()).toMatch(/^20[14],400$/);
  });
});
