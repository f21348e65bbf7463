// What is asked of bare-metal nodes, through the compute API and their own.
import { NODES } from './api.js';
import { boot } from './server-requests.js';

/** What an operator may do next with a node in each state. The first leads back towards `available`. */
export const VERBS = {
  available: ['active', 'active', 'manage'],
  active: ['deleted', 'deleted', 'rebuild'],
  manageable: ['provide', 'provide', 'inspect'],
  'deploy failed': ['deleted', 'active'],
  error: ['deleted'],
  'clean failed': ['manage'],
  'inspect failed': ['manage'],
  deploying: ['deleted'],
  'wait call-back': ['deleted'],
  'clean wait': ['abort'],
  'inspect wait': ['abort'],
};

const nodesOf = (world) => world.rows('select * from nodes order by number');

function switchPower(world) {
  const { name } = world.random.pick(nodesOf(world));
  const target = world.random.pick([
    'power on',
    'power off',
    'rebooting',
    'soft power off',
    'soft rebooting',
  ]);
  world.api.send('node power', ['PUT', `${NODES}/${name}/states/power`, { target }]);
}

function provision(world) {
  const { random, api } = world;
  const node = random.pick(
    nodesOf(world).filter((row) => row.server_id === null && VERBS[row.provision_state]),
  );
  if (!node) return false;
  const target = random.pick(VERBS[node.provision_state]);
  const ask = () => api.send(`node ${target}`, ['PUT', `${NODES}/${node.name}/states/provision`, { target }]);
  if (target !== 'active') return ask();
  const patch = [{ op: 'add', path: '/instance_info/image_source', value: world.imageId }];
  api.send('node edit', ['PATCH', `${NODES}/${node.name}`, patch], ask);
}

function changeMaintenance(world) {
  const nodes = nodesOf(world);
  const ailing = world.random.pick(nodes.filter((node) => node.maintenance === 1));
  if (ailing) return world.api.send('end maintenance', ['DELETE', `${NODES}/${ailing.name}/maintenance`]);
  world.api.send('begin maintenance', ['PUT', `${NODES}/${world.random.pick(nodes).name}/maintenance`, {}]);
}

export function allocate(world, fields = {}) {
  const body = { resource_class: 'baremetal', ...fields };
  world.api.send('allocate', ['POST', '/baremetal/v1/allocations', body]);
}

function deallocate(world) {
  const allocation = world.random.pick(world.rows('select id from node_allocations order by number'));
  if (!allocation) return false;
  world.api.send('deallocate', ['DELETE', `/baremetal/v1/allocations/${allocation.id}`]);
}

/** A BMC's faults show only after its timeouts. */
async function awaitNodes(world) {
  if (!nodesOf(world).some((node) => node.target_power_state ?? node.target_provision_state)) return false;
  await world.kernel.run(world.random.integer(5000, 200_000));
}

export const NODE_REQUESTS = [
  [4, (world) => boot(world, 'boot on a node', { flavorRef: world.metalFlavor })],
  [4, switchPower],
  [7, provision],
  [2, awaitNodes],
  [1, changeMaintenance],
  [1, allocate],
  [2, deallocate],
];
