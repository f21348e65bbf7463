import { expect, onTestFinished, test } from 'vitest';
import { applyNetworkUpdate, emptyNetworkState } from '../../src/protocol/index.ts';
import { eventually } from '../support/cloud.js';
import { Random } from '../support/random.js';
import { reach } from './agent.js';
import { serveNetwork } from './support.js';

const HOSTS = [1, 2, 3].map((number) => ({
  name: `host${number}`,
  networks: reach({
    bridge: number === 1 ? ['public'] : [],
    tunnelAddress: `192.0.2.${number}`,
    gateway: number === 1,
  }),
}));

/** Requests that may well be refused, as they race each other. */
async function requestsFor({ admin }, random) {
  const times = (count, make) => Promise.all(random.times(count, make));
  const made = { ports: [], floatingips: [], 'security-group-rules': [] };
  const make = async (plural, fields) => {
    const name = plural.slice(0, -1).replaceAll('-', '_');
    const reply = await admin.post(`/${plural}`, { [name]: fields });
    if (reply.status === 201) made[plural]?.push(reply.body[name].id);
    return reply;
  };
  const idOf = async (plural, fields) => {
    const { status, body } = await make(plural, fields);
    expect(status).toBe(201);
    return Object.values(body)[0].id;
  };

  const outside = await admin.networkWith('203.0.113.0/24', {
    'router:external': true,
    'provider:network_type': 'flat',
    'provider:physical_network': 'public',
  });
  const networks = await times(3, (index) => admin.networkWith(`10.${index}.0.0/24`));
  const groups = await times(3, () => idOf('security-groups', { name: 'some' }));
  const router = await idOf('routers', { external_gateway_info: { network_id: outside.id } });

  const any = (plural) => random.pick(made[plural]) ?? random.uuid();
  const host = () => ({ 'binding:host_id': random.pick(['', ...HOSTS.map(({ name }) => name)]) });
  const someGroups = () => ({ security_groups: random.some(groups, 0.4) });
  const addPort = () =>
    make('ports', { network_id: random.pick([outside, ...networks]).id, ...host(), ...someGroups() });
  const plug = (verb) =>
    admin.put(`/routers/${router}/${verb}_router_interface`, { subnet_id: random.pick(networks).subnet.id });
  return [
    addPort,
    addPort,
    () => admin.put(`/ports/${any('ports')}`, { port: random.pick([host, someGroups])() }),
    () => admin.put(`/ports/${any('ports')}`, { port: { fixed_ips: [] } }),
    () =>
      make('security-group-rules', {
        security_group_id: random.pick(groups),
        direction: 'ingress',
        remote_group_id: random.pick(groups),
      }),
    () => plug('add'),
    () => plug(random.pick(['add', 'remove'])),
    () => make('floatingips', { floating_network_id: outside.id, port_id: any('ports') }),
    () =>
      admin.put(`/floatingips/${any('floatingips')}`, {
        floatingip: { port_id: random.pick([null, any('ports')]) },
      }),
    () =>
      admin.put(`/networks/${random.pick(networks).id}`, {
        network: { mtu: random.integer(1300, 1450), admin_state_up: random.chance(0.8) },
      }),
    () => {
      const plural = random.pick(Object.keys(made));
      return admin.delete(`/${plural}/${any(plural)}`);
    },
  ];
}

function danglingReferences({ ports, segments, groups, routers }) {
  const ofPorts = [...ports.values()].flatMap(({ segmentId, security }) => [
    ...(segments.has(segmentId) ? [] : [segmentId]),
    ...(security?.groupIds ?? []).filter((id) => !groups.has(id)),
  ]);
  const ofRouters = [...routers.values()].flatMap(({ interfacePortIds, gateway, floatingIps }) => {
    const others = [gateway ?? [], floatingIps].flat().map(({ portId }) => portId);
    return [...interfacePortIds, ...others].filter((id) => !ports.has(id));
  });
  return [...ofPorts, ...ofRouters];
}

test.each([1, 2, 3])('updates are whole at each step, and add up to a snapshot (seed %i)', async (seed) => {
  const cloud = await serveNetwork({ hosts: HOSTS });
  onTestFinished(cloud.stop);
  const random = new Random(seed);
  const requests = await requestsFor(cloud, random);
  for (let round = 0; round < 25; round++) {
    const replies = await Promise.all(random.times(6, () => random.pick(requests)()));
    expect(replies.filter(({ status }) => status >= 500)).toEqual([]);
  }

  // Rounds go out in order, so a host that has this port has all that came before it.
  const last = await cloud.admin.networkWith('10.9.0.0/24', { port_security_enabled: false });
  for (const { name } of HOSTS) await cloud.admin.port(last, { 'binding:host_id': name });
  for (const { name, networks } of HOSTS) {
    const { state, updates } = cloud.agents[name];
    await eventually(
      () => [...state.segments.values()].find(({ networkId }) => networkId === last.id)?.peers,
    ).toHaveLength(3);
    expect(updates.length).toBeGreaterThan(5);
    const replayed = emptyNetworkState();
    for (const [index, update] of updates.entries()) {
      applyNetworkUpdate(replayed, update);
      expect([update.sequence, danglingReferences(replayed)]).toEqual([index, []]);
    }
    const again = await cloud.connect(name, networks);
    await eventually(() => again.state).toEqual(state);
  }
});
