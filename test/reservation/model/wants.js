// Random reservations. A want is { type, min, max, conditions, kind, nodeClass, each, affinity }.
import { amountsOf } from './world.js';

const CONDITIONS = [
  ['==', 'rack', 'a'],
  ['==', 'rack', 'b'],
  ['!=', 'rack', 'a'],
  ['>=', 'link', 25],
  ['<', 'link', 100],
];
const GPU = ['==', 'gpu_model', 'A100'];
/** Each runs out of another class first. */
const SIZES = [
  { vcpus: 8, ram: 96 * 1024, disk: 10 },
  { vcpus: 8, ram: 160 * 1024, disk: 10 },
  { vcpus: 64, ram: 1024, disk: 10 },
  { vcpus: 2, ram: 1024, disk: 900 },
];

export function wantOfMachine({ name }) {
  const conditions = [['==', 'hypervisor_hostname', name]];
  return { type: 'physical:host', min: 1, max: 1, conditions, each: null };
}

function wholeMachines({ random, model }) {
  const type = 'physical:host';
  if (random.chance(0.25)) return wantOfMachine(random.pick(model.machines));
  const min = random.pick([1, 1, 1, 2, 2, 3]);
  const conditions = random.sample([...CONDITIONS, GPU], random.pick([0, 0, 1, 1, 2]));
  return { type, min, max: min + random.pick([0, 0, 0, 1, 2]), conditions, each: null };
}

function amountOf(random, most) {
  const amount = random.integer(1, most);
  return { min: amount, max: amount, conditions: random.sample(CONDITIONS, random.pick([0, 0, 1])) };
}

function sizedInstances({ random }) {
  const each = amountsOf(random.pick(SIZES));
  const affinity = random.pick([null, null, true, false]);
  return {
    type: 'virtual:instance',
    ...amountOf(random, affinity === null ? 4 : 2),
    kind: 'host',
    each,
    affinity,
  };
}

function flavorInstances({ random, world }) {
  const { half, device, baremetal, large } = world.flavors;
  const flavor = random.pick([half, device, device, baremetal, baremetal, baremetal, large]);
  const { kind, nodeClass, each } = flavor;
  return {
    type: 'flavor:instance',
    ...amountOf(random, flavor === large ? 1 : 2),
    flavor,
    kind,
    nodeClass,
    each,
  };
}

/** A seed that keeps to few sorts has them compete far more. */
const TASTES = [
  [wholeMachines, wholeMachines, sizedInstances, flavorInstances],
  [wholeMachines, wholeMachines, wholeMachines, flavorInstances],
  [wholeMachines, sizedInstances, sizedInstances, sizedInstances, flavorInstances],
];

export function randomWant(run) {
  return run.random.pick(TASTES[run.seed % TASTES.length])(run);
}

function filterOf(conditions) {
  const filters = conditions.map(([operator, property, value]) => [operator, `$${property}`, String(value)]);
  if (filters.length === 0) return '';
  return JSON.stringify(filters.length === 1 ? filters[0] : ['and', ...filters]);
}

export function countFieldsOf({ type, min, max }) {
  return type === 'physical:host' ? { min, max } : { amount: min };
}

/** What a reservation and a search for slots both say of the sort of machine. */
export function sortFieldsOf({ type, conditions, flavor, each, affinity }) {
  if (type === 'physical:host') {
    const [first, rest] = [conditions.slice(0, 1), conditions.slice(1)];
    return { hypervisor_properties: filterOf(first), resource_properties: filterOf(rest) };
  }
  const filter = { resource_properties: filterOf(conditions) };
  if (flavor) return { ...filter, flavor_id: flavor.id };
  return { ...filter, vcpus: each.VCPU, memory_mb: each.MEMORY_MB, disk_gb: each.DISK_GB, affinity };
}

export function wireOf(want) {
  return { resource_type: want.type, ...countFieldsOf(want), ...sortFieldsOf(want) };
}

export function describeWant({ min, max, conditions, flavor, each, affinity }) {
  const sort = flavor?.name ?? (each ? Object.values(each).join('/') : 'machines');
  const filters = conditions.map(([operator, property, value]) => property + operator + value);
  const closeness = typeof affinity === 'boolean' ? [`affinity=${affinity}`] : [];
  return [min === max ? min : `${min}-${max}`, sort, ...filters, ...closeness].join(' ');
}
