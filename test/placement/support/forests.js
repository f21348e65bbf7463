// Random provider trees. A provider is { uuid, parent, root, traits, aggregates, stock }, and its stock maps a
// class to the fields of an inventory and `used`.
import { onTestFinished } from 'vitest';
import { Service } from './service.js';

const [FIRST_SEED, LAST_SEED] = (process.env.PLACEMENT_SEEDS ?? '1-8').split('-').map(Number);
/** For a longer run: PLACEMENT_SEEDS=100-600. */
export const SEEDS = Array.from({ length: LAST_SEED - FIRST_SEED + 1 }, (_, index) => FIRST_SEED + index);

export const SHARING = 'MISC_SHARES_VIA_AGGREGATE';
export const CLASSES = ['VCPU', 'DISK_GB', 'VGPU'];
export const TRAITS = ['HW_CPU_X86_AVX', 'HW_NUMA_ROOT', 'STORAGE_DISK_SSD', 'COMPUTE_TRUSTED_CERTS'];

const MAX_INT = 2 ** 31 - 1;
const MAX_DEPTH = 3;
const DEFAULTS = { reserved: 0, allocation_ratio: 1, min_unit: 1, max_unit: MAX_INT, step_size: 1, used: 0 };

/** Each changes one field of a class's stock. */
const QUIRKS = [
  (random, { total }) => ({ used: random.integer(1, total) }),
  (random, { total }) => ({ used: random.integer(1, Math.ceil(total / 2)) }),
  (random, { total }) => ({ used: total + random.integer(1, 2) }),
  (random, { total }) => ({ reserved: random.integer(1, total) }),
  (random) => ({ allocation_ratio: random.pick([0.5, 0.75, 1.5, 2, 2.5]) }),
  (random) => ({ max_unit: random.integer(1, 4) }),
  () => ({ min_unit: 2 }),
  () => ({ step_size: 2 }),
];

function randomStock(random, total, quirkChance) {
  const stock = { ...DEFAULTS, total };
  for (const quirk of random.some(QUIRKS, quirkChance)) Object.assign(stock, quirk(random, stock));
  return stock;
}

const toggled = (items, item) =>
  items.includes(item) ? items.filter((each) => each !== item) : [...items, item];

class Planter {
  providers = [];

  constructor(random) {
    this.random = random;
    this.aggregates = random.times(4, () => random.uuid());
  }

  add(parent, features) {
    const provider = { uuid: this.random.uuid(), parent, ...structuredClone(features) };
    provider.root = parent?.root ?? provider;
    this.providers.push(provider);
    return provider;
  }

  features(classes, { totals = [2, 4, 6, 8, 12], quirkChance = 0.12 } = {}) {
    const { random } = this;
    const stock = classes.map((name) => [name, randomStock(random, random.pick(totals), quirkChance)]);
    return {
      traits: random.some(TRAITS, 0.45),
      aggregates: random.some(this.aggregates, 0.35),
      stock: Object.fromEntries(stock),
    };
  }

  /** Usually a copy. A single difference is what a search that takes siblings for equal would miss. */
  addLookalike(parent, features, differenceChance) {
    const { random } = this;
    const provider = this.add(parent, features);
    if (!random.chance(differenceChance)) return provider;
    const stock = random.pick(Object.values(provider.stock));
    if (stock && random.chance(0.6)) Object.assign(stock, random.pick(QUIRKS)(random, stock));
    else if (random.chance(0.6))
      provider.traits = toggled(provider.traits, random.pick([...TRAITS, SHARING]));
    else provider.aggregates = toggled(provider.aggregates, random.pick(this.aggregates));
    return provider;
  }

  deviceFeatures() {
    const classes = this.random.chance(0.3) ? ['VGPU', 'VCPU'] : ['VGPU'];
    return this.features(classes, { totals: [1, 1, 2, 2, 3, 4, 5], quirkChance: 0.05 });
  }

  irregularTree(parent, depth = 0) {
    const { random } = this;
    const provider = this.add(parent, this.features(random.some(CLASSES, 0.6)));
    if (random.chance(0.1)) provider.traits.push(SHARING);
    const children = depth < MAX_DEPTH ? random.pick([0, 0, 1, depth === 0 ? 3 : 1, 2]) : 0;
    random.times(children, () => this.irregularTree(provider, depth + 1));
  }

  loneHost() {
    this.add(undefined, this.features(this.random.some(CLASSES, 0.8)));
  }

  wideTree() {
    const { random } = this;
    const root = this.add(undefined, this.features(random.some(['VCPU', 'DISK_GB'], 0.8)));
    const device = this.deviceFeatures();
    random.times(random.integer(4, 7), () => this.addLookalike(root, device, 0.25));
  }

  repeatedSubtrees() {
    const { random } = this;
    const root = this.add(undefined, this.features(random.some(['DISK_GB'], 0.8)));
    const cellFeatures = this.features(random.some(['VCPU'], 0.8), { totals: [1, 2, 4], quirkChance: 0.05 });
    const device = this.deviceFeatures();
    const [cells, devices] = [random.integer(2, 3), random.integer(2, 3)];
    const hasSwitch = random.chance(0.25);
    random.times(cells, () => {
      const cell = this.addLookalike(root, cellFeatures, 0.15);
      const parent = hasSwitch ? this.addLookalike(cell, { ...cellFeatures, stock: {} }, 0.15) : cell;
      random.times(random.chance(0.15) ? devices - 1 : devices, () =>
        this.addLookalike(parent, device, 0.12),
      );
    });
  }

  /** A host with unlike devices, most of them below a cell. Returns its providers. */
  mixedHost() {
    const { random } = this;
    const first = this.providers.length;
    const root = this.add(undefined, this.features([]));
    const cells = random.times(random.integer(2, 3), () => this.add(root, this.features([])));
    const classes = random.pick([['VGPU'], ['VGPU', 'VCPU'], ['VGPU', 'VCPU']]);
    const totals = random.pick([[1], [1, 2], [2, 3], [2, 3, 4], [3, 4, 5]]);
    random.times(random.integer(4, 6), () => {
      this.add(random.pick([root, ...cells, ...cells]), this.features(classes, { totals, quirkChance: 0 }));
    });
    return this.providers.slice(first);
  }

  /** A copy of a mixed host that differs in one trait, one total or the place of one device. */
  twinOf(host) {
    const { random } = this;
    const copies = new Map();
    for (const provider of host) {
      const { parent, traits, aggregates, stock } = provider;
      copies.set(provider, this.add(copies.get(parent), { traits, aggregates, stock }));
    }
    const twin = [...copies.values()];
    const device = random.pick(twin.filter(({ stock }) => stock.VGPU));
    const stock = random.pick(Object.values(device.stock));
    const change = random.pick(['trait', 'trait', 'total', 'place']);
    if (change === 'trait') device.traits = toggled(device.traits, random.pick(TRAITS.slice(0, 2)));
    if (change === 'total') stock.total += stock.total > 1 ? random.pick([-1, 1]) : 1;
    if (change === 'place') device.parent = random.pick(twin.filter((other) => !other.stock.VGPU));
    return twin;
  }

  /** A sharing provider, which may sit below a root of its own. */
  pool() {
    const { random } = this;
    const parent = random.chance(0.35) ? this.add(undefined, this.features([])) : undefined;
    const pool = this.add(parent, this.features(random.sample(CLASSES, random.integer(1, 2))));
    pool.traits.push(SHARING);
    pool.aggregates = random.sample(this.aggregates, random.integer(1, 2));
  }
}

/** Parents come before their children. */
export function randomForest(random) {
  const planter = new Planter(random);
  const isFlat = random.chance(0.1);
  random.times(isFlat ? 6 : random.integer(0, 2), () => planter.loneHost());
  if (!isFlat) {
    random.times(random.integer(0, 2), () => planter.irregularTree());
    random.times(random.integer(0, 2), () => planter.wideTree());
    random.times(random.integer(1, 2), () => planter.repeatedSubtrees());
  }
  random.times(random.pick([0, 1, 2, 3]), () => planter.pool());
  return { providers: planter.providers, aggregates: planter.aggregates };
}

/** Hosts so alike that what a search learns on one may be taken, wrongly, to hold for the next. */
export function randomTwins(random) {
  const planter = new Planter(random);
  const hosts = [planter.mixedHost()];
  while (hosts.length < 5) hosts.push(planter.twinOf(random.pick(hosts)));
  return { providers: planter.providers, aggregates: planter.aggregates };
}

/** Hosts with devices of 4 VGPU each. `hosts` lists, for each host, the traits of each device. */
export function hostsWithDevices(random, hosts) {
  const planter = new Planter(random);
  const bare = { traits: [], aggregates: [], stock: {} };
  const stock = { VGPU: { ...DEFAULTS, total: 4 } };
  for (const devices of hosts) {
    const root = planter.add(undefined, bare);
    for (const traits of devices) planter.add(root, { ...bare, traits, stock });
  }
  return { providers: planter.providers, aggregates: [] };
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

async function furnish(client, { uuid, traits, aggregates, stock }) {
  const put = async (part, value) => {
    const path = `/resource_providers/${uuid}`;
    const { generation } = await client.ok('GET', path);
    await client.ok('PUT', `${path}/${part}`, { [part]: value, resource_provider_generation: generation });
  };
  if (traits.length > 0) await put('traits', traits);
  if (aggregates.length > 0) await put('aggregates', aggregates);

  // Usage goes in under roomy inventories, because the final ones may not admit it.
  const inUse = Object.fromEntries(Object.entries(stock).filter(([, { used }]) => used > 0));
  if (Object.keys(inUse).length > 0) {
    await put(
      'inventories',
      mapValues(inUse, ({ used }) => ({ total: used })),
    );
    const allocations = { [uuid]: { resources: mapValues(inUse, ({ used }) => used) } };
    const consumer = { project_id: 'project', user_id: 'user', consumer_type: 'INSTANCE' };
    await client.ok('PUT', `/allocations/${uuid}`, { ...consumer, consumer_generation: null, allocations });
  }
  await put(
    'inventories',
    mapValues(stock, ({ used, ...inventory }) => inventory),
  );
}

/** `client` asks for microversion 1.38 or later. */
export async function plant(client, { providers }) {
  for (const { uuid, parent } of providers) {
    await client.ok('POST', '/resource_providers', { uuid, name: uuid, parent_provider_uuid: parent?.uuid });
  }
  await Promise.all(providers.map((provider) => furnish(client, provider)));
}

/** Placement with this forest in it, for the length of one test. */
export async function serveForest(forest) {
  const service = await new Service().start();
  onTestFinished(() => service.stop());
  await plant(service.admin, forest);
  return service;
}
