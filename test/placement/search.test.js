import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { inventoryOf, openPlacement, placementMigrations, Tally } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';

const CLASSES = ['VCPU', 'DISK_GB'];

async function start() {
  const { db, module: placement, stop } = await startModule([placementMigrations], openPlacement);
  onTestFinished(stop);
  const setInventory = (tx, id, resourceClass, inventory) =>
    placement.providers.editInventories(tx, id, (inventories) => inventories.set(resourceClass, inventory));
  const add = (totals, parentId) =>
    db.write(async (tx) => {
      const id = randomUUID();
      await placement.providers.create(tx, 'api', { id, name: id, parentId });
      for (const [resourceClass, total] of Object.entries(totals))
        await setInventory(tx, id, resourceClass, inventoryOf(total));
      return id;
    });
  return { db, placement, add, setInventory };
}

const describeCandidate = (allocations) =>
  allocations.map((each) => `${each.resourceClass}@${each.providerId}`).join(' ');

/** Every way to meet the request, worked out from the database alone. */
function exhaustive(providers, resources) {
  let partials = [[]];
  for (const [resourceClass, amount] of Object.entries(resources)) {
    const able = providers.filter(({ stock }) => {
      const {
        total = 0,
        reserved,
        allocationRatio,
        used,
        maxUnit,
        stepSize,
      } = stock.get(resourceClass) ?? {};
      return (
        used + amount <= (total - reserved) * allocationRatio && amount <= maxUnit && amount % stepSize === 0
      );
    });
    partials = partials.flatMap((partial) =>
      able.map(({ id, rootId }) => [...partial, { providerId: id, rootId, resourceClass }]),
    );
  }
  return partials
    .filter((parts) => parts.every(({ rootId }) => rootId === parts[0].rootId))
    .map(describeCandidate);
}

test('after any writes, refused and rolled-back ones too, the search finds what the database allows', async () => {
  const { db, placement, add, setInventory } = await start();
  const consumers = Array.from({ length: 12 }, () => randomUUID());
  const ids = [];
  const resourceClass = fc.constantFrom(...CLASSES);
  const small = fc.integer({ min: 1, max: 4 });
  const settings = fc.record({
    reserved: fc.nat(1),
    maxUnit: fc.constantFrom(3, 99),
    stepSize: fc.constantFrom(1, 1, 2),
    allocationRatio: fc.constantFrom(1, 1.5),
  });
  const write = fc.record({
    kind: fc.constantFrom(
      'root',
      'child',
      'inventory',
      'inventory',
      'claim',
      'claim',
      'claim',
      'release',
      'delete',
    ),
    pick: fc.nat(),
    consumer: fc.constantFrom(...consumers),
    rollBack: fc.constantFrom(false, false, true),
    resourceClass,
    amount: small,
    settings,
  });

  const apply = (step) => {
    const id = ids[step.pick % ids.length];
    if (!id || step.kind === 'root' || step.kind === 'child') {
      return add({ [step.resourceClass]: step.amount * 2 }, step.kind === 'child' ? id : undefined).then(
        (made) => ids.push(made),
      );
    }
    return db.write(async (tx) => {
      const allocations =
        step.kind === 'claim'
          ? [{ providerId: id, resourceClass: step.resourceClass, amount: step.amount }]
          : [];
      if (step.kind === 'inventory')
        await setInventory(tx, id, step.resourceClass, inventoryOf(step.amount * 2, step.settings));
      else if (step.kind === 'delete') await placement.providers.delete(tx, 'api', id);
      else
        await placement.ledger.replace(tx, 'api', [
          { consumerId: step.consumer, projectId: 'p', userId: 'u', type: null, allocations },
        ]);
      if (step.rollBack) throw Object.assign(new Error('rolled back'), { status: 409 });
    });
  };

  let found = 0;
  const round = fc.tuple(
    fc.array(write, { minLength: 3 }),
    fc.dictionary(resourceClass, small, { minKeys: 1 }),
  );
  for (const [writes, resources] of fc.sample(round, { seed: 7, numRuns: 60 })) {
    const refusals = (await Promise.allSettled(writes.map(apply))).filter(({ reason }) => reason);
    expect(refusals.filter(({ reason }) => !reason.status)).toEqual([]);
    const providers = [...(await db.read((reader) => placement.providers.find(reader, undefined))).values()];
    const candidates = [...placement.search({ resources, start: found })].map(({ allocations }) =>
      describeCandidate(allocations),
    );
    expect(candidates.sort()).toEqual(exhaustive(providers, resources).sort());
    found += candidates.length;
  }
  expect(found).toBeGreaterThan(300);
});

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
