// Requests at once. They really overlap on PostgreSQL; on SQLite they share commits.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { customName, holding, inventoriesOf, STALE, serviceForFile, statusesOf } from './support/service.js';

const service = serviceForFile();
const ROUNDS = 15;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const atOnce = (count, send) => Promise.all(times(count, send));
const sortedStatuses = (replies) => statusesOf(replies).sort();
const oneWinner = (count, won, lost) => [won, ...times(count - 1, () => lost)];

/** Sends both, each first in every other round. Gives the statuses as "first second". */
async function race(round, first, second) {
  const inOrder = round % 2 === 0;
  const replies = await Promise.all(inOrder ? [first(), second()] : [second(), first()].reverse());
  return statusesOf(replies).join(' ');
}

/** The search must see just the room that the ledger has. */
async function expectRoom(provider, name, room) {
  const fits = async (amount) => {
    const listed = await service.listed(`uuid=${provider.uuid}&resources=${name}:${amount}`);
    const candidates = await service.candidates(`in_tree=${provider.uuid}&resources=${name}:${amount}`);
    return [listed.length, candidates.filter(({ allocations }) => provider.uuid in allocations).length];
  };
  if (room > 0) expect(await fits(room)).toEqual([1, 1]);
  expect(await fits(room + 1)).toEqual([0, 0]);
}

test('one claim gets the last unit', async () => {
  const provider = await service.addProvider({ VCPU: 4 });
  await provider.addConsumer({ VCPU: 3 });
  const replies = await atOnce(20, () => provider.claim({ VCPU: 1 }));
  expect(sortedStatuses(replies)).toEqual(oneWinner(20, 204, 409));
  await expectRoom(provider, 'VCPU', 0);
});

test('claims that name two providers in opposite orders all get through', async () => {
  const pair = await atOnce(2, () => service.addProvider({ VCPU: 30 }));
  const replies = await atOnce(30, (index) => {
    const amounts = (index % 2 === 0 ? pair : pair.toReversed()).map(({ uuid }) => [uuid, { VCPU: 1 }]);
    return service.admin.put(`/allocations/${randomUUID()}`, holding(Object.fromEntries(amounts)));
  });
  expect(new Set(statusesOf(replies))).toEqual(new Set([204]));
  for (const provider of pair) expect(await provider.read('usages')).toEqual({ VCPU: 30 });
});

test.each([null, 1])('of writers that name consumer generation %s, one wins', async (consumer_generation) => {
  const providers = await atOnce(10, () => service.addProvider({ VCPU: 1 }));
  const consumer = randomUUID();
  if (consumer_generation) await providers[0].claim({ VCPU: 1 }, consumer);
  const replies = await Promise.all(
    providers.map((each) => each.claim({ VCPU: 1 }, consumer, { consumer_generation })),
  );

  expect(sortedStatuses(replies)).toEqual(oneWinner(10, 204, 409));
  for (const [index, { status, body }] of replies.entries()) {
    if (status === 409) expect(body.errors[0].code).toBe(STALE);
    expect(await providers[index].read('usages')).toEqual({ VCPU: status === 204 ? 1 : 0 });
    await expectRoom(providers[index], 'VCPU', status === 204 ? 0 : 1);
  }
});

test('of writers that name one provider generation, one wins', async () => {
  const provider = await service.addProvider();
  const parts = [
    { inventories: { VCPU: { total: 1 } } },
    { traits: ['HW_NUMA_ROOT'] },
    { aggregates: [randomUUID()] },
  ];
  const replies = await atOnce(12, (index) => {
    const part = parts[index % parts.length];
    const [name] = Object.keys(part);
    return service.admin.put(`${provider.path}/${name}`, { ...part, resource_provider_generation: 0 });
  });
  expect(sortedStatuses(replies)).toEqual(oneWinner(12, 200, 409));
  expect(await provider.generation()).toBe(1);
});

test('a name is given out once', async () => {
  const { admin } = service;
  const name = customName();
  const providers = await atOnce(8, () => admin.post('/resource_providers', { name }));
  expect(sortedStatuses(providers)).toEqual(oneWinner(8, 200, 409));
  for (const kind of ['traits', 'resource_classes']) {
    expect(sortedStatuses(await atOnce(8, () => admin.put(`/${kind}/${name}`)))).toEqual(
      oneWinner(8, 201, 204),
    );
  }
});

test('allocations are handed over once, and an heir takes over once', async () => {
  const provider = await service.addProvider({ VCPU: 20 });
  const [giver, ...givers] = await atOnce(9, () => provider.addConsumer({ VCPU: 1 }));
  const handOver = (from, to) => service.admin.patch(`/allocations/${from}`, { consumer_uuid: to });
  expect(sortedStatuses(await atOnce(8, () => handOver(giver, randomUUID())))).toEqual(
    oneWinner(8, 204, 404),
  );
  const heir = randomUUID();
  expect(sortedStatuses(await atOnce(8, (index) => handOver(givers[index], heir)))).toEqual(
    oneWinner(8, 204, 409),
  );
  expect(Object.keys(await provider.read('allocations'))).toHaveLength(9);
  await expectRoom(provider, 'VCPU', 11);
});

test.each([
  ['traits', 'traits', (name) => [name]],
  ['resource_classes', 'inventories', (name) => inventoriesOf({ [name]: 1 })],
])('one of /%s is either deleted or put to use', async (kind, part, using) => {
  const { admin } = service;
  for (let round = 0; round < ROUNDS; round++) {
    const [provider, name] = [await service.addProvider(), await service.addCustom(kind)];
    const outcome = await race(
      round,
      () => admin.put(`${provider.path}/${part}`, { [part]: using(name), resource_provider_generation: 0 }),
      () => admin.delete(`/${kind}/${name}`),
    );
    const exists = (await admin.get(`/${kind}/${name}`)).status !== 404;
    const isUsed = Object.keys(await provider.read(part)).length > 0;
    expect([outcome, isUsed]).toEqual(exists ? ['200 409', true] : ['400 204', false]);
  }
});

test('a claim made while its class is renamed ends up under the new name', async () => {
  for (let round = 0; round < ROUNDS; round++) {
    const [before, after] = [await service.addCustom('resource_classes'), customName()];
    const provider = await service.addProvider({ [before]: 2 });
    const outcome = await race(
      round,
      () => provider.claim({ [before]: 1 }),
      () => service.at(6).put(`/resource_classes/${before}`, { name: after }),
    );
    expect(['204 200', '400 200', '409 200']).toContain(outcome);
    const used = outcome === '204 200' ? 1 : 0;
    const held = Object.values(await provider.read('allocations')).map(({ resources }) => resources);
    expect(held).toEqual(times(used, () => ({ [after]: 1 })));
    await expectRoom(provider, after, 2 - used);
  }
});

test('a provider is either deleted, or claimed, or given a child', async () => {
  const { admin } = service;
  for (let round = 0; round < ROUNDS; round++) {
    const [host, parent] = [await service.addProvider({ VCPU: 1 }), await service.addProvider()];
    const child = { name: randomUUID(), parent_provider_uuid: parent.uuid };
    const claimed = await race(
      round,
      () => host.claim({ VCPU: 1 }),
      () => admin.delete(host.path),
    );
    const parented = await race(
      round,
      () => admin.post('/resource_providers', child),
      () => admin.delete(parent.path),
    );
    expect(['204 409', '400 204']).toContain(claimed);
    expect(['200 409', '400 204']).toContain(parented);
  }
});

test('two trees that each move under the other make no loop', async () => {
  for (let round = 0; round < ROUNDS; round++) {
    const roots = await atOnce(2, () => service.addProvider());
    const leaves = await atOnce(2, (index) => service.addProvider(undefined, roots[index]));
    const outcome = await race(
      round,
      () => roots[0].moveUnder(leaves[1]),
      () => roots[1].moveUnder(leaves[0]),
    );
    expect(['200 400', '400 200']).toContain(outcome);
    const top = outcome === '200 400' ? roots[1] : roots[0];
    for (const provider of [...roots, ...leaves])
      expect((await provider.show()).root_provider_uuid).toBe(top.uuid);
    expect(await service.listed(`in_tree=${top.uuid}`)).toHaveLength(4);
  }
});

test('children made while their tree moves end up under the new root', async () => {
  for (let round = 0; round < ROUNDS; round++) {
    const [moving, newRoot] = await atOnce(2, () => service.addProvider());
    const leaf = await service.addProvider(undefined, moving);
    const addChildren = () => atOnce(3, () => service.addProvider({ VGPU: 1 }, leaf));
    const [early, moved, late] = await Promise.all([addChildren(), moving.moveUnder(newRoot), addChildren()]);

    expect(moved.status).toBe(200);
    for (const child of [...early, ...late])
      expect((await child.show()).root_provider_uuid).toBe(newRoot.uuid);
    expect(await service.candidates(`resources=VGPU:1&in_tree=${newRoot.uuid}`)).toHaveLength(6);
  }
});

test('a reshape that takes a class away leaves no claim on it', async () => {
  for (let round = 0; round < ROUNDS; round++) {
    const host = await service.addProvider({ VGPU: 4 });
    const card = await service.addProvider(undefined, host);
    const inventories = {
      [host.uuid]: { resource_provider_generation: 1, inventories: {} },
      [card.uuid]: { resource_provider_generation: 0, inventories: inventoriesOf({ VGPU: 4 }) },
    };
    const outcome = await race(
      round,
      () => service.admin.post('/reshaper', { inventories, allocations: {} }),
      () => host.claim({ VGPU: 1 }),
    );
    expect(['204 409', '409 204']).toContain(outcome);
    const reshaped = outcome === '204 409';
    const usages = [await host.read('usages'), await card.read('usages')];
    expect(usages).toEqual(reshaped ? [{}, { VGPU: 0 }] : [{ VGPU: 1 }, {}]);
    await expectRoom(host, 'VGPU', reshaped ? 0 : 3);
    await expectRoom(card, 'VGPU', reshaped ? 4 : 0);
  }
});

test('of two POSTs with thousands of consumers each, the one that fits is written whole', async () => {
  const providers = await atOnce(2, () => service.addProvider({ VCPU: 3000 }));
  const crowd = () => {
    const parts = times(4000, (index) => [
      randomUUID(),
      holding({ [providers[index % 2].uuid]: { VCPU: 1 } }),
    ]);
    return Object.fromEntries(parts);
  };
  const crowds = [crowd(), crowd()];
  const replies = await Promise.all(crowds.map((body) => service.admin.post('/allocations', body)));
  expect(sortedStatuses(replies)).toEqual([204, 409]);

  const winner = crowds[statusesOf(replies).indexOf(204)];
  const held = await Promise.all(providers.map((provider) => provider.read('allocations')));
  expect(held.flatMap(Object.keys).sort()).toEqual(Object.keys(winner).sort());
  for (const provider of providers) await expectRoom(provider, 'VCPU', 1000);
});

test('claims that arrive together are each accepted or refused by themselves', async () => {
  const [roomy, small] = [await service.addProvider({ VCPU: 1000 }), await service.addProvider({ VCPU: 1 })];
  const kinds = [
    [204, () => roomy.claim({ VCPU: 1 })],
    [409, () => roomy.claim({ VCPU: 1 }, randomUUID(), { consumer_generation: 7 })],
    [400, () => roomy.claim({ VCPU: 1, PONY: 1 })],
    [
      409,
      () =>
        service.admin.put(
          `/allocations/${randomUUID()}`,
          holding({ [roomy.uuid]: { VCPU: 1 }, [small.uuid]: { VCPU: 2 } }),
        ),
    ],
  ];
  const mixed = Array(30).fill(kinds).flat();
  const replies = await Promise.all(mixed.map(([, send]) => send()));
  expect(statusesOf(replies)).toEqual(mixed.map(([status]) => status));
  expect(await roomy.read('usages')).toEqual({ VCPU: 30 });
  expect([await roomy.generation(), await small.generation()]).toEqual([31, 1]);
});
