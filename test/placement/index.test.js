import { expect, onTestFinished, test } from 'vitest';
import { inventoryOf } from '../../src/placement/index.ts';
import { ApiError } from '../../src/platform/index.ts';
import { Random } from '../support/random.js';
import { customName, inventoriesOf, Service } from './support/service.js';

const SHARING = 'MISC_SHARES_VIA_AGGREGATE';
const TRAITS = [SHARING, 'HW_NUMA_ROOT', 'STORAGE_DISK_SSD'];
const CLASSES = ['VCPU', 'DISK_GB'];

/** Random writes to a few providers and consumers, so that they often collide. */
class Writes {
  constructor(service, random) {
    this.service = service;
    this.random = random;
    this.providerIds = random.times(40, () => random.uuid());
    this.consumerIds = random.times(30, () => random.uuid());
    this.aggregates = random.times(3, () => random.uuid());
    this.customClass = customName();
  }

  allocations() {
    const { random } = this;
    return random.sample(this.providerIds, random.pick([0, 1, 1, 1, 2])).map((providerId) => ({
      providerId,
      resourceClass: random.pick([...CLASSES, this.customClass]),
      amount: random.integer(1, 3),
    }));
  }

  /** One change, as a function of the transaction. */
  change() {
    const { random } = this;
    const { providers, ledger } = this.service.running.module;
    const [id, other] = random.sample(this.providerIds, 2);
    const [consumerId, heirId] = random.sample(this.consumerIds, 2);
    const parentId = random.chance(0.5) ? other : null;
    const stock = random.some([...CLASSES, this.customClass], 0.8).map((name) => {
      return [name, inventoryOf(random.integer(2, 4), { reserved: random.integer(0, 1) })];
    });
    const restock = (inventories) => {
      inventories.clear();
      for (const entry of stock) inventories.set(...entry);
    };
    const traits = random.some(TRAITS, 0.3);
    const aggregates = random.some(this.aggregates, 0.3);
    const holding = { consumerId, projectId: 'p', userId: 'u', allocations: this.allocations() };
    const name = `name-${random.integer(1, 200)}`;
    const create = (tx) => providers.create(tx, 'api', { id, name, parentId });
    const edit = (tx) => providers.editInventories(tx, id, restock);
    const claim = (tx) => ledger.replace(tx, 'api', [holding]);
    return random.pick([
      ...[create, create, edit, edit, claim, claim, claim],
      async (tx) => [await edit(tx), await providers.setTraits(tx, id, traits), await edit(tx)],
      (tx) => providers.update(tx, 'api', id, { name, parentId, mayLeaveParent: true }),
      (tx) => providers.delete(tx, 'api', id),
      (tx) => providers.setTraits(tx, id, traits),
      (tx) => providers.setAggregates(tx, id, aggregates),
      (tx) => ledger.release(tx, 'api', [consumerId]),
      (tx) => ledger.handOver(tx, 'api', consumerId, { id: heirId }),
    ]);
  }

  /** Resolves to how the write ended. */
  async start() {
    const change = this.change();
    const rollsBack = this.random.chance(0.25);
    const givenUp = new Error('given up');
    try {
      const result = await this.service.running.db.write(async (tx) => {
        const outcome = await change(tx);
        if (rollsBack) throw givenUp;
        return outcome;
      });
      return result?.kind ? 'refused' : 'done';
    } catch (error) {
      if (error === givenUp) return 'rolled back';
      if (error instanceof ApiError) return 'refused';
      throw error;
    }
  }

  /** It gets half-way if a class that it drops is in use. */
  async reshape({ id, generation }) {
    const inventories = {
      [id]: { resource_provider_generation: generation, inventories: inventoriesOf({ VCPU: 5 }) },
    };
    const { status } = await this.service.admin.post('/reshaper', { inventories, allocations: {} });
    expect([204, 400, 409]).toContain(status);
    return status === 204 ? 'done' : 'refused';
  }

  async renameClass() {
    const [from, to] = [this.customClass, customName()];
    this.customClass = to;
    await this.service.at(6).ok('PUT', `/resource_classes/${from}`, { name: to });
    return 'done';
  }
}

function rootsSelected(index, prerequisites, start) {
  const selection = index.select(prerequisites, start);
  const roots = [];
  for (let tree = selection.next(); tree; tree = selection.next()) roots.push(tree.root.id);
  return roots.sort();
}

function expectIndexToHold(index, stored, writes) {
  const byId = (providers) => new Map([...providers].map((provider) => [provider.id, provider]));
  const rootsOf = (providers) => [...new Set(providers.map(({ rootId }) => rootId))].sort();
  expect(byId(index.providers())).toEqual(byId(stored));
  for (const rootId of rootsOf(stored)) {
    const { root, members } = index.treeOf(rootId);
    expect(root.id).toBe(rootId);
    expect(byId(members)).toEqual(byId(stored.filter((provider) => provider.rootId === rootId)));
  }

  const hasFree = (stock) => stock !== undefined && stock.total - stock.reserved > stock.used;
  const facets = [
    ['trait', TRAITS, (provider, name) => provider.traits.has(name)],
    ['aggregate', writes.aggregates, (provider, name) => provider.aggregates.has(name)],
    ['freeClass', [...CLASSES, writes.customClass], (provider, name) => hasFree(provider.stock.get(name))],
  ];
  expect(rootsSelected(index, [], writes.random.integer(0, 99))).toEqual(rootsOf(stored));
  for (const [facet, names, has] of facets) {
    for (const name of names) {
      const holders = stored.filter((provider) => has(provider, name));
      expect(rootsSelected(index, [{ facet, names: [name] }]), `${facet} ${name}`).toEqual(rootsOf(holders));
    }
  }
  const lending = rootsOf(stored.filter((provider) => provider.traits.has(SHARING)));
  expect(index.lenders).toEqual(new Map(lending.map((rootId) => [rootId, index.treeOf(rootId)])));
}

async function expectUsageToBeTheSum(db) {
  const wrong = await db.read((reader) =>
    reader.run(
      `select * from inventories i where used <> (select coalesce(sum(amount), 0) from allocations a
        where a.provider_id = i.provider_id and a.resource_class = i.resource_class)`,
      [],
    ),
  );
  expect(wrong).toEqual([]);
}

test.each([1, 2])('the index equals the database after random writes, seed %i', async (seed) => {
  const service = await new Service().start();
  onTestFinished(() => service.stop());
  const { db, module: placement } = service.running;
  const random = new Random(seed);
  const writes = new Writes(service, random);
  await service.admin.ok('PUT', `/resource_classes/${writes.customClass}`);

  const endings = { done: 0, refused: 0, 'rolled back': 0 };
  let stored = [];
  for (let round = 0; round < 80; round++) {
    const together = random.times(random.integer(4, 16), () => writes.start());
    if (stored.length > 0) together.push(writes.reshape(random.pick(stored)));
    if (random.chance(0.1)) together.push(writes.renameClass());
    for (const ending of await Promise.all(together)) endings[ending]++;

    stored = [...(await db.read((reader) => placement.providers.find(reader, undefined))).values()];
    expectIndexToHold(placement.index, stored, writes);
    await expectUsageToBeTheSum(db);
  }
  expect(Math.min(...Object.values(endings))).toBeGreaterThan(50);
  expect(stored.filter(({ parentId }) => parentId !== null).length).toBeGreaterThan(3);
});
