// Once all is quiet, the API must say what the hardware really holds.
import { isDeepStrictEqual } from 'node:util';
import { COMPUTE, NETWORKING, NODES } from './api.js';

const POWER_STATES = { running: 1, paused: 3, off: 4, suspended: 7 };
const STATES_OF_STATUS = { ACTIVE: 'running', PAUSED: 'paused', SHUTOFF: 'off', SUSPENDED: 'suspended' };
const NODE_POWERS = { 'power on': 'running', 'power off': 'off' };

function* differences(subject, pairs) {
  for (const [name, [said, real]] of Object.entries(pairs)) {
    if (isDeepStrictEqual(said, real)) continue;
    yield `${subject} has the ${name} ${JSON.stringify(said)} in the API, and really ${JSON.stringify(real)}.`;
  }
}

/** An ERROR promises nothing but its reason, and a resize or a rescue outlasts a change of power. */
function powerOf(server, state) {
  if (server.status === 'ERROR') return { reason: [Boolean(server.fault?.message), true] };
  return {
    'power state': [server['OS-EXT-STS:power_state'], POWER_STATES[state]],
    status: [STATES_OF_STATUS[server.status] ?? state, state],
  };
}

/** docs/compute.md says what stays in doubt after a failed rescue, unrescue or change of interfaces. */
function hasFailed(world, id, kind, verb) {
  const errors = world.rows(
    "select error from operations where subject = ? and kind = ? and status = 'failed'",
    id,
    kind,
  );
  return errors.some(({ error }) => error.includes(verb));
}

function* compareVirtual(world, server, ports, moves) {
  const { id, status, flavor } = server;
  const home = server['OS-EXT-SRV-ATTR:host'];
  // A failed evacuation is newer than the resize that it has opened again.
  const isOwnResize = (move) => move.instance_uuid === id && move.migration_type !== 'evacuation';
  const awaitingConfirm = status === 'VERIFY_RESIZE' ? moves.find(isOwnResize) : undefined;
  const homes = [...new Set([home, awaitingConfirm?.source_compute].filter(Boolean))].sort();
  const holders = world.hosts.filter(({ guests }) => guests.has(id));
  const guest = holders.find(({ name }) => name === home)?.guests.get(id);
  const subject = `Server ${id}, which is ${status},`;
  if (status === 'ERROR' && holders.length === 0) return yield* differences(subject, powerOf(server));

  // It is half done, and must be asked for again.
  if (['confirming', 'reverting'].includes(awaitingConfirm?.status)) return;
  yield* differences(subject, { hosts: [homes, holders.map(({ name }) => name)] });
  if (!guest) return;
  yield* differences(subject, powerOf(server, guest.state));
  if (status === 'ERROR') return;
  const isWired = guest.state === 'running' || guest.state === 'paused';
  const own = ports.filter((port) => port.device_id === id);
  yield* differences(subject, {
    size: [
      [flavor.vcpus, flavor.ram],
      [guest.vcpus, guest.memoryMb],
    ],
  });
  if (status !== 'RESCUE' || !hasFailed(world, id, 'server.power', 'rescue')) {
    yield* differences(subject, { rescue: [status === 'RESCUE', guest.rescueImageId !== undefined] });
  }
  if (hasFailed(world, id, 'server.interface', 'restore')) return;
  const portIds = own.map((port) => port.id).sort();
  const mayHaveDeadNics = hasFailed(world, id, 'server.interface', 'attach');
  const nics = guest.nics
    .map((nic) => nic.portId)
    .filter((portId) => !mayHaveDeadNics || portIds.includes(portId));
  yield* differences(subject, { ports: [portIds, nics.sort()] });
  for (const port of own) {
    yield* differences(`Port ${port.id} of server ${id}`, {
      host: [port['binding:host_id'], home],
      status: [port.status, isWired ? 'ACTIVE' : 'DOWN'],
    });
  }
}

function* compareNode(node, machine, server) {
  const subject = `Node ${node.name} (${node.uuid}), which is ${node.provision_state},`;
  // Nothing reads the power of a node that an operator has taken over.
  if (!node.maintenance) yield* differences(subject, { power: [node.power_state, machine.power] });
  if (node.provision_state === 'available') yield* differences(subject, { disk: [null, machine.disk] });
  if (node.provision_state === 'active')
    yield* differences(subject, { image: [true, machine.disk !== null] });
  if (!server) return;
  yield* differences(`Server ${server.id} on ${node.name}`, powerOf(server, NODE_POWERS[machine.power]));
}

export async function disagreements(world) {
  const { api, hosts } = world;
  const { servers } = await api.ok('GET', `${COMPUTE}/servers/detail`);
  const { migrations } = await api.ok('GET', `${COMPUTE}/os-migrations`);
  const { ports } = await api.ok('GET', `${NETWORKING}/ports`);
  const { nodes } = await api.ok('GET', `${NODES}/detail`);
  const lines = [];

  const onNodes = new Set();
  for (const node of nodes) {
    const { simulated_node: machine } = await api.ok('GET', `/berth/v1/simulated-nodes/${node.name}`);
    const server = servers.find((candidate) => candidate['OS-EXT-SRV-ATTR:host'] === node.uuid);
    onNodes.add(server);
    lines.push(...compareNode(node, machine, server));
  }
  for (const server of servers) {
    if (!onNodes.has(server)) lines.push(...compareVirtual(world, server, ports, migrations));
  }
  for (const { name, guests } of hosts) {
    const strays = [...guests.keys()].filter((id) => !servers.some((server) => server.id === id));
    lines.push(...strays.map((id) => `Guest ${id} is still on ${name}, and the API has no such server.`));
  }
  return lines;
}
