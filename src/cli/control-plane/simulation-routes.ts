import { type Machine, SIMULATED_ACTIONS, type SimulatedHost } from '../../agent/index.ts';
import { policy } from '../../identity/index.ts';
import {
  badRequest,
  conflict,
  notFound,
  optional,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { MOST_DEVICES_ON_A_HOST, PCI_DEVICE, type PciDevice } from '../../protocol/index.ts';
import { simulatedIdsOf } from './simulated-devices.ts';
import { LONGEST_DELAY_MS, type Simulation } from './simulation.ts';

const PATH = '/berth/v1/simulated-hosts/:name';
const DEVICE = strict({
  address: PCI_DEVICE.properties.address,
  vendor_id: optional(PCI_DEVICE.properties.vendorId),
  product_id: optional(PCI_DEVICE.properties.productId),
  one_time_use: optional(Type.Boolean()),
  cleanable: optional(Type.Boolean()),
});
const FAULTS = strict({
  delay_ms: optional(Type.Integer({ minimum: 0, maximum: LONGEST_DELAY_MS })),
  failing: optional(Type.Array(Type.Enum(SIMULATED_ACTIONS))),
  stalling: optional(Type.Array(Type.Enum(SIMULATED_ACTIONS))),
  cpu_features: optional(Type.Array(Type.String({ maxLength: 255 }), { maxItems: 1024 })),
  devices: optional(Type.Array(DEVICE, { maxItems: MOST_DEVICES_ON_A_HOST })),
  replies_to_lose: optional(Type.Integer({ minimum: 0 })),
  online: optional(Type.Boolean()),
});

type WireDevice = Type.Static<typeof DEVICE>;

function parseDevices(wire: readonly WireDevice[]): PciDevice[] {
  const addresses = wire.map((device) => device.address);
  const repeated = addresses.find((address, position) => addresses.indexOf(address) < position);
  if (repeated !== undefined) throw badRequest(`Two devices have the address ${repeated}.`);
  return wire.map(({ address, one_time_use: oneTimeUse = false, cleanable = false, ...ids }) => {
    const usual = simulatedIdsOf(oneTimeUse);
    const { vendor_id: vendorId = usual.vendorId, product_id: productId = usual.productId } = ids;
    return { address, vendorId, productId, oneTimeUse, cleanable };
  });
}

function deviceView({ address, vendorId, productId, oneTimeUse, cleanable }: PciDevice): WireDevice {
  return { address, vendor_id: vendorId, product_id: productId, one_time_use: oneTimeUse, cleanable };
}

function guestView(id: string, { state, boots, devices = [] }: Machine): object {
  return { id, state, boots, ...(devices.length > 0 && { devices }) };
}

function hostView(name: string, host: SimulatedHost): object {
  return {
    simulated_host: {
      name,
      delay_ms: host.driver.delayMs,
      failing: [...host.driver.failing],
      stalling: [...host.driver.stalling],
      stalled: host.driver.stalled,
      cpu_features: host.driver.cpuFeatures ?? [],
      replies_to_lose: host.repliesToLose,
      online: host.online,
      devices: host.driver.devices.map(deviceView),
      guests: [...host.machines].map(([id, machine]) => guestView(id, machine)),
    },
  };
}

/** Shows what simulated hardware really holds, and stages its faults. */
export function simulationRoutes(simulation: Simulation): Route[] {
  const requireHost = (name: string): SimulatedHost => {
    const host = simulation.byName(name);
    if (!host) throw notFound(`There is no simulated host ${name}.`);
    return host;
  };
  return [
    route({
      method: 'GET',
      path: PATH,
      access: policy.simulation.read,
      handle: async ({ params }) => hostView(params.name, requireHost(params.name)),
    }),
    route({
      method: 'PATCH',
      path: PATH,
      access: policy.simulation.write,
      body: strict({ simulated_host: FAULTS }),
      async handle({ params, body: { simulated_host: faults } }) {
        const host = requireHost(params.name);
        const devices = faults.devices && parseDevices(faults.devices);
        host.driver.delayMs = faults.delay_ms ?? host.driver.delayMs;
        host.driver.failing = new Set(faults.failing ?? host.driver.failing);
        host.driver.stall(faults.stalling ?? host.driver.stalling);
        host.driver.cpuFeatures = faults.cpu_features ?? host.driver.cpuFeatures;
        host.repliesToLose = faults.replies_to_lose ?? host.repliesToLose;
        if (devices) await simulation.fitDevices(params.name, devices);
        if (faults.online !== undefined) await (faults.online ? host.goOnline() : host.goOffline());
        return hostView(params.name, host);
      },
    }),
    route({
      method: 'POST',
      path: `${PATH}/guests/:id/shutdown`,
      access: policy.simulation.write,
      async handle({ params }) {
        if (!requireHost(params.name).driver.shutDownFromInside(params.id)) {
          throw conflict(`No guest ${params.id} is running on ${params.name}.`);
        }
      },
    }),
  ];
}
