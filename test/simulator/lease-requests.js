// Leases of a few minutes, so that many start and end within a run.
import { LEASES } from './api.js';
import { allocate } from './node-requests.js';
import { boot } from './server-requests.js';
import { MINUTE } from './world.js';

const openLeases = (world) =>
  world.rows("select * from leases where deleted_at is null and status != 'TERMINATED' order by number");

function wholeMachines(count, filter) {
  const filters = { hypervisor_properties: JSON.stringify(filter), resource_properties: '' };
  return { resource_type: 'physical:host', min: 1, max: count, ...filters };
}

/** By the name that a lease for it gets. */
const RESERVATIONS = {
  nodes: (random) => wholeMachines(random.integer(1, 2), ['==', '$hypervisor_type', 'ironic']),
  host: () => wholeMachines(1, ['!=', '$hypervisor_type', 'ironic']),
  instances: (random) => ({
    resource_type: 'virtual:instance',
    amount: random.integer(1, 3),
    ...{ vcpus: 16, memory_mb: 32_768, disk_gb: 10, affinity: null, resource_properties: '' },
  }),
};

const ENDINGS = [{}, {}, { before_end: 'snapshot' }];

function book(world) {
  const { random, kernel } = world;
  const name = random.pick(['nodes', 'nodes', 'host', 'instances', 'instances']);
  const later = new Date(kernel.now + random.integer(5, 180) * 1000).toISOString().replace(/\.\d+/, '');
  const lease = {
    name,
    start_date: random.pick(['now', 'earliest', later]),
    duration: `${random.integer(1, 6)}m`,
    reservations: [{ ...RESERVATIONS[name](random), ...(name !== 'nodes' && random.pick(ENDINGS)) }],
    ...(random.chance(0.5) && { launch: { image_id: world.imageId, network_ids: [world.flatNetworkId] } }),
  };
  world.api.send('book', ['POST', LEASES, lease], ({ body }) => world.promises.leases.add(body.lease.id));
}

function change(world) {
  const { random } = world;
  const lease = random.pick(openLeases(world));
  if (!lease) return false;
  const path = `${LEASES}/${lease.id}`;
  if (random.chance(0.4)) return world.api.send('delete a lease', ['DELETE', path]);
  if (random.chance(0.5)) return world.api.send('extend a lease', ['PUT', path, { extend_by: '2m' }]);
  const size = { [lease.name === 'instances' ? 'amount' : 'max']: random.integer(1, 3) };
  const reservations = [{ id: reservationOf(world, lease), ...size }];
  world.api.send('resize a lease', ['PUT', path, { reservations }]);
}

function reservationOf(world, lease) {
  return world.rows('select id from lease_reservations where lease_id = ?', lease.id)[0].id;
}

function use(world) {
  const lease = world.random.pick(openLeases(world).filter(({ status }) => status === 'ACTIVE'));
  if (!lease) return false;
  const reservation = reservationOf(world, lease);
  if (lease.name === 'nodes' && world.random.chance(0.3)) return allocate(world, { extra: { reservation } });
  const flavorRef = { nodes: world.metalFlavor, host: world.flavors[1], instances: reservation }[lease.name];
  return boot(world, 'boot on a lease', { flavorRef }, { reservation });
}

function backfill(world) {
  const flavorRef = world.random.pick([world.metalFlavor, ...world.flavors]);
  return boot(world, 'backfill', { flavorRef }, { preemptible: 'true' });
}

/** Lets time pass until just before a lease starts or ends, so that the next steps fall on it. */
async function nearNextTurn(world) {
  const { kernel, random } = world;
  const turns = openLeases(world).flatMap((lease) => [lease.start_at, lease.end_at]);
  const waitMs = Math.min(...turns.filter((at) => at > kernel.now)) - kernel.now;
  if (waitMs > 3 * MINUTE) return false;
  await kernel.run(Math.max(0, waitMs - random.integer(0, 50)));
}

export const LEASE_REQUESTS = [
  [5, book],
  [3, change],
  [5, use],
  [1, backfill],
  [3, nearNextTurn],
];
