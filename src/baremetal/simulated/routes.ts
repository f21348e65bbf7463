import { policy } from '../../identity/index.ts';
import { notFound, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { findNode } from '../nodes/store.ts';
import { MACHINE_ACTIONS, type SimulatedMachine } from './machine.ts';
import type { SimulatedRack } from './rack.ts';

const PATH = '/berth/v1/simulated-nodes/:name';
const ACTIONS = optional(Type.Array(Type.Enum(MACHINE_ACTIONS)));

const FAULTS = strict({
  delay_ms: optional(Type.Integer({ minimum: 0, maximum: 600_000 })),
  failing: ACTIONS,
  stalling: ACTIONS,
  ignoring: optional(Type.Array(Type.Enum(['on', 'off', 'shutdown']))),
  replies_to_lose: optional(Type.Integer({ minimum: 0 })),
  holding: optional(Type.Boolean()),
  online: optional(Type.Boolean()),
  power: optional(Type.Enum(['power on', 'power off'])),
});

function machineView(name: string, machine: SimulatedMachine): object {
  const { power, pending, boots, disk, boot } = machine.state;
  return {
    simulated_node: {
      name,
      power,
      pending_power: pending?.power ?? null,
      boots,
      disk,
      boot_device: boot?.device ?? null,
      delay_ms: machine.delayMs,
      failing: [...machine.failing],
      stalling: machine.stalling,
      stalled: machine.stalled,
      ignoring: [...machine.ignoring],
      replies_to_lose: machine.repliesToLose,
      holding: machine.holding,
      online: machine.online,
    },
  };
}

/** Shows what a simulated node really holds, and stages its faults. */
export function simulatedNodeRoutes({ db }: Baremetal, rack: SimulatedRack): Route[] {
  const requireMachine = async (name: string): Promise<SimulatedMachine> => {
    const node = await db.read((reader) => findNode(reader, name));
    if (node?.driver !== 'simulated') throw notFound(`There is no simulated node ${name}.`);
    return rack.machineOf(node.id);
  };
  return [
    route({
      method: 'GET',
      path: PATH,
      access: policy.simulation.read,
      handle: async ({ params }) => machineView(params.name, await requireMachine(params.name)),
    }),
    route({
      method: 'PATCH',
      path: PATH,
      access: policy.simulation.write,
      body: strict({ simulated_node: FAULTS }),
      async handle({ params, body: { simulated_node: faults } }) {
        const machine = await requireMachine(params.name);
        machine.delayMs = faults.delay_ms ?? machine.delayMs;
        machine.failing = new Set(faults.failing ?? machine.failing);
        machine.ignoring = new Set(faults.ignoring ?? machine.ignoring);
        machine.repliesToLose = faults.replies_to_lose ?? machine.repliesToLose;
        machine.online = faults.online ?? machine.online;
        machine.holding = faults.holding ?? machine.holding;
        if (faults.power) machine.pressButton(faults.power);
        machine.stall(faults.stalling ?? machine.stalling);
        return machineView(params.name, machine);
      },
    }),
  ];
}
