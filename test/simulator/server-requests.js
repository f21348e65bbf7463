// What users and admins ask of servers. Each function sends a request, or gives false if it finds nothing to ask.
import { COMPUTE } from './api.js';

const AT_REST = ['active', 'stopped', 'paused', 'suspended'];
const SERVERS = `${COMPUTE}/servers`;

export const livingServers = (world) =>
  world.rows('select * from servers where deleted_at is null order by number');

/** Mostly one that can take the request, and now and then any. */
function pickServer(world, suits) {
  const servers = livingServers(world);
  return world.random.pick(world.random.chance(0.05) ? servers : servers.filter(suits));
}

const isIdleIn = (states) => (server) => server.task_state === null && states.includes(server.vm_state);
const isVirtualIn = (states) => (server) => server.node_id === null && isIdleIn(states)(server);

export function boot(world, what, fields, hints) {
  if (livingServers(world).length >= world.mostServers) return false;
  const isMetal = fields.flavorRef === world.metalFlavor;
  const networks = [{ uuid: isMetal ? world.flatNetworkId : world.tenantNetworkId }];
  const server = { name: 'server', imageRef: world.imageId, networks, ...fields };
  world.api.send(what, ['POST', SERVERS, { server, 'os:scheduler_hints': hints }], (reply) => {
    world.promises.servers.add(reply.body.server.id);
    promiseAnEnd(world, reply.body.server.id, reply);
  });
}

function promiseAnEnd(world, serverId, { headers }) {
  world.promises.actions.push({ serverId, requestId: headers.get('x-openstack-request-id') });
}

function action(name, suits, makeBody = () => null) {
  return (world) => {
    const server = pickServer(world, (candidate) => suits(candidate, world));
    if (!server) return false;
    const request = ['POST', `${SERVERS}/${server.id}/action`, { [name]: makeBody(world, server) }];
    world.api.send(name, request, (reply) => promiseAnEnd(world, server.id, reply));
  };
}

function bootVirtual(world) {
  const { random } = world;
  const count = random.chance(0.15) ? { min_count: 1, max_count: 3 } : {};
  return boot(world, 'boot', { flavorRef: random.pick(world.flavors), ...count });
}

function deleteServer(world) {
  const isBusy = (server) => server.task_state !== null;
  const hasFailedToBuild = (server) => server.vm_state === 'error' && server.launched_at === null;
  const server = pickServer(
    world,
    world.random.pick([isBusy, hasFailedToBuild, hasFailedToBuild, () => true]),
  );
  if (!server) return false;
  world.api.send('delete', ['DELETE', `${SERVERS}/${server.id}`], () =>
    world.promises.deletes.add(server.id),
  );
}

function steerLiveMove(world) {
  const sql = "select * from server_migrations where kind = 'live-migration' and status = 'running'";
  const move = world.random.pick(world.rows(sql));
  if (!move) return false;
  const path = `${SERVERS}/${move.server_id}/migrations/${move.number}`;
  if (world.random.chance(0.7)) world.api.send('abort a live move', ['DELETE', path]);
  else world.api.send('force a live move', ['POST', `${path}/action`, { force_complete: null }]);
}

function isOnLostHost(server, world) {
  const [row] = world.rows('select name, forced_down from hosts where id = ?', server.host_id);
  if (!row || server.task_state !== null) return false;
  return row.forced_down === 1 || world.hosts.find(({ name }) => name === row.name).cable.isCut;
}

function changeInterfaces(world) {
  const server = pickServer(world, isVirtualIn(['active', 'stopped', 'paused']));
  if (!server) return false;
  const path = `${SERVERS}/${server.id}/os-interface`;
  const ports = world.rows('select id from ports where server_id = ? order by nic_index', server.id);
  if (ports.length > 1) return world.api.send('detach', ['DELETE', `${path}/${world.random.pick(ports).id}`]);
  world.api.send('attach', ['POST', path, { interfaceAttachment: { net_id: world.tenantNetworkId } }]);
}

const otherFlavor = ({ random, flavors }, server) => ({
  flavorRef: random.pick(flavors.filter((id) => id !== server.flavor_id)),
});
const isRebootable = (server) =>
  isIdleIn([...AT_REST, 'error'])(server) || server.task_state?.startsWith('rebooting');

/** With their weights. */
export const BOOTS = [
  [6, bootVirtual],
  [5, deleteServer],
];

export const POWER_CHANGES = [
  [3, action('os-stop', isIdleIn(['active', 'error']))],
  [4, action('os-start', isIdleIn(['stopped']))],
  [1, action('reboot', isIdleIn(['active']), () => ({ type: 'SOFT' }))],
  [2, action('reboot', isRebootable, () => ({ type: 'HARD' }))],
  [1, action('pause', isVirtualIn(['active']))],
  [2, action('unpause', isVirtualIn(['paused']))],
  [1, action('suspend', isVirtualIn(['active']))],
  [2, action('resume', isVirtualIn(['suspended']))],
];

export const MOVES = [
  [3, action('migrate', isVirtualIn(['active', 'stopped']))],
  [4, action('resize', isVirtualIn(['active', 'stopped']), otherFlavor)],
  [4, action('confirmResize', isVirtualIn(['resized']))],
  [4, action('revertResize', isVirtualIn(['resized']))],
  [
    5,
    action('os-migrateLive', isVirtualIn(['active', 'paused']), () => ({
      host: null,
      block_migration: 'auto',
    })),
  ],
  [4, steerLiveMove],
  [8, action('evacuate', isOnLostHost, () => ({}))],
];

export const DISK_AND_PORT_CHANGES = [
  [2, action('rebuild', isIdleIn(['active', 'stopped', 'error']), ({ imageId }) => ({ imageRef: imageId }))],
  [1, action('rescue', isVirtualIn(['active', 'stopped', 'error']), () => ({}))],
  [3, action('unrescue', isVirtualIn(['rescued']))],
  [1, action('createImage', isVirtualIn(AT_REST), () => ({ name: 'snapshot' }))],
  [2, action('shelve', isVirtualIn(AT_REST))],
  [1, action('shelveOffload', isVirtualIn(['shelved']))],
  [4, action('unshelve', isVirtualIn(['shelved', 'shelved_offloaded']))],
  [3, changeInterfaces],
];
