import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { inventoryOf, openPlacement, placementMigrations, Tally } from '../../src/placement/index.ts';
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
  return { db, placement, add };
}

test('candidates spread over trees, can be confined to one, and rejections are counted', async () => {
  const { placement, add } = await start();
  const roots = [await add({ VCPU: 4 }), await add({ VCPU: 4 }), await add({ VCPU: 1 })];
  for (const root of [...roots, ...roots]) await add({ DISK_GB: 10 }, root);
  const rootsOf = (search) =>
    [...placement.search({ resources: { VCPU: 2, DISK_GB: 5 }, ...search })].map(({ rootId }) =>
      roots.indexOf(rootId),
    );

  expect(rootsOf({})).toEqual([0, 1, 0, 1]);
  expect(rootsOf({ inTree: roots[1] })).toEqual([1, 1]);
  const tally = new Tally();
  expect(rootsOf({ tally, reject: () => 'down' })).toEqual([]);
  expect([...tally.entries()]).toEqual([
    [{ kind: 'no-room', resourceClass: 'VCPU' }, 1],
    [{ kind: 'filtered', reason: 'down' }, 2],
  ]);
});

test("Berth's own scheduler takes nothing from a sharing provider, or from one that the API made", async () => {
  const { db, placement, add } = await start();
  const [host, pool] = [await add({ VCPU: 4 }), await add({ DISK_GB: 10 })];
  const aggregate = randomUUID();
  await db.write((tx) => placement.providers.setTraits(tx, pool, ['MISC_SHARES_VIA_AGGREGATE']));
  for (const id of [host, pool])
    await db.write((tx) => placement.providers.setAggregates(tx, id, [aggregate]));
  await add({ DISK_GB: 10 }, host, 'api');
  const disk = await add({ DISK_GB: 10 }, host);
  const claims = [...placement.search({ resources: { VCPU: 1, DISK_GB: 5 } })];
  expect(claims.map(({ allocations }) => allocations.map(({ providerId }) => providerId))).toEqual([
    [host, disk],
  ]);
});
