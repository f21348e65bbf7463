import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { inventoryOf, NO_TERMS, openPlacement, placementMigrations } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';

async function start() {
  const { db, module: placement, stop } = await startModule([placementMigrations], openPlacement);
  onTestFinished(stop);
  const setInventory = (tx, id, resourceClass, inventory) =>
    placement.providers.editInventories(tx, id, (inventories) => inventories.set(resourceClass, inventory));
  const add = (totals, parentId, writer = 'berth') =>
    db.write(async (tx) => {
      const id = randomUUID();
      await placement.providers.create(tx, writer, { id, name: id, parentId });
      for (const [resourceClass, total] of Object.entries(totals))
        await setInventory(tx, id, resourceClass, inventoryOf(total));
      return id;
    });
  const finder = (groups, more) =>
    placement.finderFor({ groups, managedClasses: new Set(['VCPU', 'DISK_GB']), ...more });
  const change = (id, resourceClass, total, settings) =>
    db.write((tx) => setInventory(tx, id, resourceClass, inventoryOf(total, settings)));
  return { db, placement, add, finder, change };
}

function group(suffix, resources) {
  return { suffix, resources: new Map(Object.entries(resources)), traits: NO_TERMS, aggregates: NO_TERMS };
}

const allocation = (providerId, resourceClass, amount) => ({ providerId, resourceClass, amount });
const providersOf = (claim) => claim.allocations.map(({ providerId }) => providerId);

test('each tree is offered once, from where the search starts, and says what it is short of', async () => {
  const { add, finder } = await start();
  const roots = [await add({ VCPU: 4 }), await add({ VCPU: 4 }), await add({ VCPU: 1 })];
  for (const root of [...roots, ...roots]) await add({ DISK_GB: 10 }, root);
  const search = finder([group('', { VCPU: 2, DISK_GB: 5 })]);

  expect([...search.likelyRoots(1)]).toEqual([roots[1], roots[2], roots[0]]);
  expect(roots.map((root) => search.claimOn(root)?.rootId)).toEqual([roots[0], roots[1], undefined]);
  expect(search.shortfallOn(roots[0])).toBeUndefined();
  expect(search.shortfallOn(roots[2])).toMatchObject({ kind: 'room', resourceClass: 'VCPU', free: 1 });
});

test("a guest's hardware comes neither from a sharing provider nor from one that the API made", async () => {
  const { db, placement, add, finder } = await start();
  const [host, pool] = [await add({ VCPU: 4 }), await add({ DISK_GB: 10 })];
  const aggregate = randomUUID();
  await db.write((tx) => placement.providers.setTraits(tx, pool, ['MISC_SHARES_VIA_AGGREGATE']));
  for (const id of [host, pool])
    await db.write((tx) => placement.providers.setAggregates(tx, id, [aggregate]));
  const operators = await add({ DISK_GB: 10, FPGA: 1 }, host, 'api');
  const search = finder([group('', { VCPU: 1, DISK_GB: 5, FPGA: 1 })]);
  expect(search.claimOn(host)).toBeUndefined();

  const disk = await add({ DISK_GB: 10 }, host);
  expect(providersOf(search.claimOn(host))).toEqual([host, disk, operators]);
});

test('groups that share a provider make one allocation, unless they are isolated', async () => {
  const { add, finder } = await start();
  const host = await add({ FPGA: 4 });
  const groups = [group('1', { FPGA: 1 }), group('2', { FPGA: 2 })];

  expect(finder(groups).claimOn(host).allocations).toEqual([allocation(host, 'FPGA', 3)]);
  expect(finder(groups, { isolate: true }).shortfallOn(host)).toEqual({ kind: 'combination' });
  const promised = [allocation(host, 'FPGA', 2)];
  expect(finder(groups, { promised }).shortfallOn(host)).toMatchObject({ amount: 3, free: 2 });
});

test('a credit is free whatever the capacity and unit limits have become, and is used first', async () => {
  const { db, placement, add, finder, change } = await start();
  const host = await add({ VCPU: 8 });
  const [spare, held] = [await add({ FPGA: 1 }, host), await add({ FPGA: 1 }, host)];
  const credit = [allocation(host, 'VCPU', 4), allocation(held, 'FPGA', 1)];
  const holding = { consumerId: randomUUID(), projectId: 'p', userId: 'u', allocations: credit };
  await db.write((tx) => placement.ledger.replace(tx, 'berth', [holding]));
  await change(host, 'VCPU', 8, { reserved: 7, stepSize: 2, maxUnit: 2 });
  await change(held, 'FPGA', 1, { reserved: 1 });
  const claim = (vcpus, ...devices) => {
    const groups = [group('', { VCPU: vcpus }), ...devices.map((suffix) => group(suffix, { FPGA: 1 }))];
    return finder(groups, { credit }).claimOn(host);
  };

  expect(providersOf(claim(3, '1'))).toEqual([host, held]);
  expect(providersOf(claim(4, '1', '2'))).toEqual([host, held, spare]);
  expect(claim(6)).toBeUndefined();
});
