import { expect, vi } from 'vitest';
import { eventually, startCloud } from '../support/cloud.js';

const WAIT = { timeout: 20_000, interval: 10 };

/** One user's steps on nodes. */
export class Rack {
  constructor(tenant, version = '1.65') {
    this.tenant = tenant;
    this.api = tenant.root.with({ 'x-openstack-ironic-api-version': version }, '/baremetal/v1');
  }

  show(name) {
    return this.api.ok('GET', `/nodes/${name}`);
  }

  async list() {
    return (await this.api.ok('GET', '/nodes/detail')).nodes;
  }

  /** Sets fields, or removes those given as null. */
  edit(name, fields) {
    const patch = Object.entries(fields).map(([field, value]) => {
      return value === null ? { op: 'remove', path: `/${field}` } : { op: 'add', path: `/${field}`, value };
    });
    return this.api.patch(`/nodes/${name}`, patch);
  }

  askPower(name, target, fields = {}) {
    return this.api.put(`/nodes/${name}/states/power`, { target, ...fields });
  }

  askProvision(name, target, fields = {}) {
    return this.api.put(`/nodes/${name}/states/provision`, { target, ...fields });
  }

  /** The node, once no operation is at work on it. */
  settled(name) {
    return vi.waitUntil(async () => {
      const node = await this.show(name);
      return node.target_power_state === null && node.target_provision_state === null && node;
    }, WAIT);
  }

  async power(name, target, fields) {
    expect((await this.askPower(name, target, fields)).status).toBe(202);
    return this.settled(name);
  }

  async provision(name, target, fields) {
    const { status, body } = await this.askProvision(name, target, fields);
    expect(status, JSON.stringify(body)).toBe(202);
    return this.settled(name);
  }

  stage(name, faults) {
    return this.tenant.berth.ok('PATCH', `/simulated-nodes/${name}`, { simulated_node: faults });
  }

  /** What the simulated hardware really holds. */
  async machine(name) {
    return (await this.tenant.berth.ok('GET', `/simulated-nodes/${name}`)).simulated_node;
  }

  untilStalled(name, action) {
    return eventually(async () => (await this.machine(name)).stalled).toContain(action);
  }

  /** Resolves once the BMC has taken a power command that it has yet to carry out. */
  untilPending(name) {
    return eventually(async () => (await this.machine(name)).pending_power).not.toBeNull();
  }

  /** The ids of the nodes that Placement offers. */
  async candidates(resourceClass = 'CUSTOM_BAREMETAL') {
    const placement = this.tenant.placement.with({ 'openstack-api-version': 'placement 1.39' });
    const answer = await placement.ok('GET', `/allocation_candidates?resources=${resourceClass}:1`);
    return Object.keys(answer.provider_summaries);
  }

  /** The ids of the consumers that hold the node's unit. */
  async holders(name) {
    const { uuid } = await this.show(name);
    return Object.keys(
      (await this.tenant.placement.ok('GET', `/resource_providers/${uuid}/allocations`)).allocations,
    );
  }

  /** Makes the tenant's `create` and `boot` ask for a node, on a flat network. Needs an admin. */
  async prepareBoots(extraSpecs = {}) {
    const { tenant } = this;
    const flavorRef = await this.makeFlavor(extraSpecs);
    const provider = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
    this.networkId = await tenant.makeNetwork({ name: 'flat', shared: true, ...provider }, '198.51.100.0/24');
    tenant.usual = { ...tenant.usual, name: 'metal', flavorRef, networks: [{ uuid: this.networkId }] };
  }

  async makeFlavor(extraSpecs = {}) {
    const id = await this.tenant.makeFlavor();
    const specs = {
      'resources:CUSTOM_BAREMETAL': '1',
      'resources:VCPU': '0',
      'resources:MEMORY_MB': '0',
      'resources:DISK_GB': '0',
      ...extraSpecs,
    };
    await this.tenant.compute.ok('POST', `/flavors/${id}/os-extra_specs`, { extra_specs: specs });
    return id;
  }
}

/** A cloud with the simulated nodes `n1` and up and no hosts, for the length of one test. */
export async function startRack(nodes = 1, { hosts = 0, delayMs = 0, ...options } = {}) {
  const cloud = await startCloud({ simulate: { hosts, nodes, delayMs }, ...options });
  return { ...cloud, rack: new Rack(cloud.admin) };
}
