import { describe, expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { reach } from './agent.js';
import { outcome, useNetwork } from './support.js';

const hosts = {
  linux: { name: 'linux', networks: reach({ bridge: ['lab'], tunnelAddress: '192.0.2.1', gateway: true }) },
  ovs: { name: 'ovs', networks: reach({ ovs: ['lab'], tunnelAddress: '192.0.2.2' }) },
  apart: { name: 'apart', networks: reach({ tunnelAddress: '192.0.2.3' }) },
};
const ranges = {
  tenantTypes: ['vlan', 'vxlan'],
  vlan: [{ physicalNetwork: 'lab', first: 100, last: 101 }],
  vxlan: [{ first: 7, last: 7 }],
};
const cloud = useNetwork({ hosts, settings: { ranges } });

let lastVlan = 200;
const vlan = (physical = 'lab') => ({
  'provider:network_type': 'vlan',
  'provider:physical_network': physical,
  'provider:segmentation_id': ++lastVlan,
});
const vxlan = () => ({ 'provider:network_type': 'vxlan', 'provider:segmentation_id': ++lastVlan });
const networkOf = (fields) => cloud.admin.networkWith('10.0.0.0/24', fields);
const portOn = (network, host, fields) => cloud.admin.port(network, { 'binding:host_id': host, ...fields });
const shown = (port) => cloud.admin.show('port', port);
const sentTo = (host, port) => eventually(() => cloud.agents[host].state.ports.get(port.id));

describe('segments', () => {
  test('come from the configured ranges in order, until none is left', async () => {
    const project = cloud.newProject();
    const made = [await project.network(), await project.network(), await project.network()];
    const segmentOf = async (network) => {
      const view = await cloud.admin.show('network', network);
      return `${view['provider:network_type']} ${view['provider:segmentation_id']}`;
    };
    expect(await Promise.all(made.map(segmentOf))).toEqual(['vlan 100', 'vlan 101', 'vxlan 7']);
    expect(outcome(await project.post('/networks', { network: {} }))).toBe('503 NoNetworkAvailable');
    expect(await project.list('networks')).toHaveLength(3);

    await project.ok('DELETE', `/networks/${made[1].id}`);
    expect(await segmentOf(await project.network())).toBe('vlan 101');
  });

  test('each host takes the first that it reaches, with its own mechanism driver', async () => {
    const network = await networkOf({ segments: [vlan(), vxlan()] });
    for (const [host, vifType, type] of [
      ['linux', 'bridge', 'vlan'],
      ['apart', 'bridge', 'vxlan'],
    ]) {
      const port = await portOn(network, host);
      expect(port['binding:vif_type']).toBe(vifType);
      await sentTo(host, port).toBeDefined();
      const { ports, segments } = cloud.agents[host].state;
      expect(segments.get(ports.get(port.id).segmentId).segment.type).toBe(type);
    }
    expect(await portOn(await networkOf(vlan()), 'ovs')).toMatchObject({
      'binding:vif_type': 'ovs',
      'binding:vif_details': { connectivity: 'l2', port_filter: true },
    });
  });
});

test('a binding follows its host from one fabric to another', async () => {
  await cloud.connect('changing', reach({ bridge: ['lab'] }));
  const port = await portOn(await networkOf(vlan()), 'changing');
  await cloud.connect('changing', reach({ ovs: ['lab'] }));
  await eventually(() => shown(port)).toMatchObject({
    revision_number: port.revision_number + 1,
    'binding:vif_type': 'ovs',
    'binding:vif_details': { bridge_name: 'br-lab' },
  });
});

describe('a failed binding', () => {
  test('is tried again when an agent appears, and when it gains the physical network', async () => {
    const port = await portOn(await networkOf(vlan('storage')), 'late', { 'binding:profile': { rack: 1 } });
    const reason = async () => (await shown(port))['binding:vif_details'].failure_reason;
    expect(port['binding:vif_type']).toBe('binding_failed');
    expect(await reason()).toContain('no live agent');

    await cloud.connect('late', reach());
    await eventually(reason).toContain('cannot reach storage');
    await cloud.connect('late', reach({ ovs: ['storage'] }));
    await eventually(() => shown(port)).toMatchObject({
      'binding:vif_type': 'ovs',
      'binding:profile': { rack: 1 },
    });
    await sentTo('late', port).toMatchObject({ active: true });
  });

  test('is what a deleted host leaves', async () => {
    const agent = await cloud.connect('doomed', reach({ bridge: ['lab'] }));
    const port = await portOn(await networkOf(vlan()), 'doomed');
    agent.report({ portId: port.id, wired: true });
    await eventually(() => shown(port)).toMatchObject({ status: 'ACTIVE' });

    await cloud.app.db.write((tx) => cloud.fleet.hosts.delete(tx, cloud.fleet.directory.byName('doomed')));
    await eventually(() => shown(port)).toMatchObject({
      status: 'DOWN',
      'binding:vif_type': 'binding_failed',
    });
  });

  test('ends when the host that kept a network to itself gets a tunnel', async () => {
    await cloud.connect('lonely', reach({ overlay: 'local' }));
    const network = await networkOf(vxlan());
    await portOn(network, 'lonely');
    const port = await portOn(network, 'apart');
    expect(port['binding:vif_details'].failure_reason).toContain('has no tunnel');

    await cloud.connect('lonely', reach({ tunnelAddress: '192.0.2.9' }));
    await eventually(() => shown(port)).toMatchObject({ 'binding:vif_type': 'bridge' });
  });
});

describe('explicit bindings', () => {
  const movable = async (host) => {
    const port = await portOn(await networkOf(vlan()), host, { device_owner: 'compute:other' });
    return { port, path: `/ports/${port.id}/bindings` };
  };
  const summary = async (path) =>
    (await cloud.admin.ok('GET', path)).bindings.map((b) => `${b.host} ${b.status} ${b.vif_type}`);

  test('prepare a move, switch over, and clean up', async () => {
    const { admin } = cloud;
    const { port, path } = await movable('linux');
    cloud.agents.linux.report({ portId: port.id, wired: true });
    const created = await admin.post(path, { binding: { host: 'ovs', profile: { step: 1 } } });
    expect(created).toMatchObject({
      status: 201,
      body: { binding: { status: 'INACTIVE', vnic_type: 'normal' } },
    });
    await sentTo('ovs', port).toMatchObject({ active: false });
    await eventually(() => shown(port)).toMatchObject({ status: 'ACTIVE', 'binding:host_id': 'linux' });
    await admin.ok('PUT', `${path}/ovs`, { binding: { profile: { step: 2 } } });
    expect(await summary(`${path}?status=INACTIVE`)).toEqual(['ovs INACTIVE ovs']);

    expect(await admin.ok('PUT', `${path}/ovs/activate`)).toMatchObject({ host: 'ovs', status: 'ACTIVE' });
    expect(await summary(path)).toEqual(['linux INACTIVE unbound', 'ovs ACTIVE ovs']);
    expect(await shown(port)).toMatchObject({
      status: 'DOWN',
      'binding:host_id': 'ovs',
      'binding:profile': { step: 2 },
    });
    await sentTo('ovs', port).toMatchObject({ active: true });
    await sentTo('linux', port).toBeUndefined();

    expect((await admin.delete(`${path}/linux`)).status).toBe(204);
    expect(await summary(path)).toEqual(['ovs ACTIVE ovs']);
  });

  test('are refused as Neutron refuses them, and change nothing', async () => {
    const { admin } = cloud;
    const { port, path } = await movable('linux');
    const create = (host, at = path) => admin.post(at, { binding: { host } });
    expect(outcome(await create('linux'))).toBe('409 PortBindingAlreadyExists');
    expect(outcome(await admin.put(`${path}/linux/activate`))).toBe('409 PortBindingAlreadyActive');
    expect(outcome(await admin.put(`${path}/ovs/activate`))).toBe('404 PortBindingNotFound');
    expect(outcome(await admin.get(`${path}/ovs`))).toBe('404 PortBindingNotFound');
    expect((await admin.put(`${path}/linux`, { binding: { host: 'ovs' } })).status).toBe(400);
    const failed = await create('apart');
    expect(outcome(failed)).toBe('500 PortBindingError');
    expect(failed.body.NeutronError.message).toContain('cannot reach ');
    expect(await summary(path)).toEqual(['linux ACTIVE bridge']);

    const plain = await admin.port({ id: port.network_id });
    expect((await create('ovs', `/ports/${plain.id}/bindings`)).status).toBe(400);
    expect((await cloud.newProject(port.project_id).get(path)).status).toBe(403);
  });

  test('leave one active, however they race', async () => {
    const { path } = await movable('');
    await Promise.all(['linux', 'ovs'].map((host) => cloud.admin.ok('POST', path, { binding: { host } })));
    const activeCount = async () => (await summary(`${path}?status=ACTIVE`)).length;
    expect(await activeCount()).toBe(1);
    const replies = await Promise.all(
      ['linux', 'ovs', 'linux', 'ovs'].map((host) => cloud.admin.put(`${path}/${host}/activate`)),
    );
    expect(replies.filter(({ status }) => status !== 200 && status !== 409)).toEqual([]);
    expect(await activeCount()).toBe(1);
  });

  test("cannot take a port from under one of Berth's own servers", async () => {
    const project = cloud.newProject();
    const network = await networkOf({ ...vlan(), project_id: project.projectId });
    await cloud.boot(project, [{ networkId: network.id }], hosts.linux);
    const path = `/ports/${(await project.list('ports'))[0].id}/bindings`;
    await cloud.admin.ok('POST', path, { binding: { host: 'ovs' } });
    expect(outcome(await cloud.admin.put(`${path}/ovs/activate`))).toBe('409 PortInUse');
    expect(outcome(await cloud.admin.delete(`${path}/linux`))).toBe('409 PortInUse');
    await cloud.admin.ok('DELETE', `${path}/ovs`);
    expect(await summary(path)).toEqual(['linux ACTIVE bridge']);
  });
});

describe('the agent list', () => {
  const types = async (query) => (await cloud.admin.list('agents', query)).map((agent) => agent.agent_type);

  test('shows what each host can carry, to an admin', async () => {
    expect(await types('host=linux&sort_key=agent_type&sort_dir=desc')).toEqual([
      'Linux bridge agent',
      'L3 agent',
      'DHCP agent',
    ]);
    const [agent] = await cloud.admin.list('agents', 'host=ovs&agent_type=Open vSwitch agent');
    expect(agent).toMatchObject({ alive: true, configurations: { bridge_mappings: { lab: 'br-lab' } } });
    expect(await cloud.admin.show('agent', agent)).toMatchObject({ id: agent.id, host: 'ovs' });
    expect(outcome(await cloud.admin.get('/agents/none'))).toBe('404 AgentNotFound');
    expect((await cloud.admin.put(`/agents/${agent.id}`, { agent: { admin_state_up: false } })).status).toBe(
      400,
    );
    expect((await cloud.newProject().get('/agents')).status).toBe(403);
  });

  test('tells a host that has been silent for long', async () => {
    (await cloud.connect('silent', reach())).disconnect();
    expect(await types('host=silent&alive=False')).toEqual([]);
    cloud.app.clock.advance(61_000);
    expect(await types('host=silent&alive=False')).toEqual(['Linux bridge agent', 'DHCP agent']);
  });
});
