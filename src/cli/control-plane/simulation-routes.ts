import { SIMULATED_ACTIONS, type SimulatedHost } from '../../agent/index.ts';
import { policy } from '../../identity/index.ts';
import { conflict, notFound, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import { LONGEST_DELAY_MS, type Simulation } from './simulation.ts';

const PATH = '/berth/v1/simulated-hosts/:name';
const FAULTS = strict({
  delay_ms: optional(Type.Integer({ minimum: 0, maximum: LONGEST_DELAY_MS })),
  failing: optional(Type.Array(Type.Enum(SIMULATED_ACTIONS))),
  stalling: optional(Type.Array(Type.Enum(SIMULATED_ACTIONS))),
  cpu_features: optional(Type.Array(Type.String({ maxLength: 255 }), { maxItems: 1024 })),
  replies_to_lose: optional(Type.Integer({ minimum: 0 })),
  online: optional(Type.Boolean()),
});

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
      guests: [...host.machines].map(([id, { state, boots }]) => ({ id, state, boots })),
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
        host.driver.delayMs = faults.delay_ms ?? host.driver.delayMs;
        host.driver.failing = new Set(faults.failing ?? host.driver.failing);
        host.driver.stall(faults.stalling ?? host.driver.stalling);
        host.driver.cpuFeatures = faults.cpu_features ?? host.driver.cpuFeatures;
        host.repliesToLose = faults.replies_to_lose ?? host.repliesToLose;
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
