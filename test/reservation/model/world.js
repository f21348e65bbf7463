// The site that a seed plays on.
import { pino } from 'pino';
import { vi } from 'vitest';
import { MINUTE, startSite } from '../support.js';

export const DEVICE_CLASS = 'CUSTOM_PCI_BE27_0001';
const MARGIN = 10 * MINUTE;
const GIB = 1024;

const MACHINES = [
  { name: 'h1', devices: 0, properties: { rack: 'a', link: 10 } },
  { name: 'h2', devices: 1, properties: { rack: 'a', link: 25 } },
  { name: 'h3', devices: 2, properties: { rack: 'b', link: 100 } },
  { name: 'n1', nodeClass: 'baremetal', properties: { rack: 'a', link: 10 } },
  { name: 'n2', nodeClass: 'baremetal', properties: { rack: 'b', link: 25, gpu_model: 'A100' } },
  { name: 'n3', nodeClass: 'baremetal', properties: { rack: 'b', link: 100, gpu_model: 'A100' } },
  { name: 'n4', nodeClass: 'baremetal', properties: { rack: 'a', link: 25 } },
  { name: 'n5', nodeClass: 'large', properties: { rack: 'b', link: 100, gpu_model: 'H100' } },
];

export const classOfNode = (nodeClass) => `CUSTOM_${nodeClass.toUpperCase()}`;

export function amountsOf({ vcpus, ram, disk, devices }) {
  return { VCPU: vcpus, MEMORY_MB: ram, DISK_GB: disk, ...(devices > 0 && { [DEVICE_CLASS]: devices }) };
}

/** Prints as any test's log does, and keeps the errors. */
function logInto(errors) {
  const write = (line) => {
    if (JSON.parse(line).level >= pino.levels.values.error) errors.push(line);
    process.stdout.write(line);
  };
  return pino({ level: process.env.TEST_LOG ?? 'error' }, { write });
}

async function makeFlavors({ tenant, rack }) {
  const virtual = async (name, sizes, specs) => {
    const { devices: _devices, ...fields } = sizes;
    const id = await tenant.makeFlavor(fields);
    if (specs) await tenant.compute.ok('POST', `/flavors/${id}/os-extra_specs`, { extra_specs: specs });
    return { id, name, kind: 'host', each: amountsOf(sizes) };
  };
  const metal = async (nodeClass) => {
    const specs = { 'resources:CUSTOM_BAREMETAL': '0', [`resources:${classOfNode(nodeClass)}`]: '1' };
    return { id: await rack.makeFlavor(specs), name: nodeClass, kind: 'node', nodeClass, each: null };
  };
  const withDevice = { 'pci_passthrough:alias': 'simulated:1' };
  return {
    half: await virtual('half', { vcpus: 16, ram: 128 * GIB, disk: 100 }),
    device: await virtual('device', { vcpus: 8, ram: 32 * GIB, disk: 100, devices: 1 }, withDevice),
    baremetal: await metal('baremetal'),
    large: await metal('large'),
  };
}

async function fitOut({ tenant, rack }, { name, devices, nodeClass }) {
  if (nodeClass) return rack.edit(name, { resource_class: nodeClass });
  const fitted = Array.from({ length: devices }, (_, index) => ({ address: `0000:3b:00.${index}` }));
  return tenant.stage(name, { devices: fitted });
}

/** Its capacity is what Placement has for it and its devices, which no lease has a say in. */
async function describeMachine(placement, { name, nodeClass, properties }, rootId) {
  const tree = (await placement.ok('GET', `/resource_providers?in_tree=${rootId}`)).resource_providers;
  const capacity = {};
  for (const { uuid } of tree) {
    const { inventories } = await placement.ok('GET', `/resource_providers/${uuid}/inventories`);
    for (const [resourceClass, { total, reserved, allocation_ratio }] of Object.entries(inventories)) {
      capacity[resourceClass] = (capacity[resourceClass] ?? 0) + (total - reserved) * allocation_ratio;
    }
  }
  return {
    name,
    kind: nodeClass ? 'node' : 'host',
    nodeClass,
    properties: { ...properties, hypervisor_hostname: name },
    capacity,
    rootId,
    providerIds: tree.map(({ uuid }) => uuid),
  };
}

async function addUsers(site, alice) {
  const users = [alice, await site.addMember('bob'), await site.addMember('carol')];
  const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
  for (const { tenant } of users) {
    await site.admin.tenant.compute.ok('PUT', `/os-quota-sets/${tenant.projectId}`, unlimited);
  }
  return users;
}

export const placementOf = ({ tenant }) =>
  tenant.placement.with({ 'openstack-api-version': 'placement 1.39' });

export async function startWorld(cleaningMs) {
  const errors = [];
  const { site, admin, alice } = await startSite({
    hosts: MACHINES.filter(({ nodeClass }) => !nodeClass).length,
    nodes: MACHINES.filter(({ nodeClass }) => nodeClass).length,
    onDemand: MACHINES.map(({ name }) => name),
    settings: { cleaningMs, backfillMarginMs: MARGIN },
    log: logInto(errors),
  });
  const placement = placementOf(admin);
  const machines = [];
  for (const machine of MACHINES) {
    const { name, nodeClass, devices = 0 } = machine;
    await fitOut(admin, machine);
    const { uuid } = nodeClass
      ? await admin.rack.show(name)
      : (await placement.ok('GET', `/resource_providers?name=${name}`)).resource_providers[0];
    const described = async () => {
      const found = await describeMachine(placement, machine, uuid);
      return (found.capacity[DEVICE_CLASS] ?? 0) === devices && found;
    };
    machines.push(await vi.waitUntil(described, { timeout: 20_000, interval: 10 }));
    await site.enrol(name, machine.properties);
  }
  const [flavors, users] = [await makeFlavors(admin), await addUsers(site, alice)];
  return { site, admin, users, machines, flavors, errors, cleaningMs, leadMs: cleaningMs + MARGIN };
}
