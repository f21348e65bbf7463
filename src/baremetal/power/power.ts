import {
  ApiError,
  badRequest,
  type Caller,
  DONE,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/standing.ts';
import { findNode } from '../nodes/store.ts';
import type { PowerCommand, Switched } from './switching.ts';

const KIND = 'node.power';

/** A reboot starts and ends with the power on, so only the off in between can show that it happened. */
const COMMANDS = {
  'power on': ['power on'],
  'power off': ['power off'],
  rebooting: ['power off', 'power on'],
  'soft power off': ['soft power off'],
  'soft rebooting': ['soft power off', 'power on'],
} as const satisfies Record<string, readonly PowerCommand[]>;

export type PowerTarget = keyof typeof COMMANDS;
export const POWER_TARGETS = Object.keys(COMMANDS) as PowerTarget[];

export interface PowerOrder {
  readonly target: PowerTarget;
  /** For each of its commands. */
  readonly timeoutMs?: number | undefined;
  /** A system that has not shut itself down by then has its power cut. */
  readonly graceMs?: number | undefined;
  /** It takes the place of a power change that is under way. */
  readonly overtakes?: boolean;
  /** For the history of the node's server. */
  readonly asker?: { readonly caller: Caller; readonly requestId: string };
}

interface PowerWork extends Omit<PowerOrder, 'asker' | 'overtakes'> {
  /** Those that are not yet confirmed. */
  readonly commands: readonly PowerCommand[];
}

/** Stores the target, and the operation that will clear it. */
export async function beginPowerChange(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  order: PowerOrder,
): Promise<Node> {
  const { provision_state: state } = node;
  if (state === 'cleaning' || state === 'clean wait') {
    throw badRequest(
      `The requested action "${order.target}" can not be performed on node "${node.id}" while it is in state "${state}".`,
    );
  }
  if (order.overtakes && node.target_power_state !== null) await bm.operations.cancel(tx, node.id);
  else refuseIfBusy(node);
  // This refuses settings that cannot work.
  bm.hardware.bmcOf(node);
  await bm.nodes.powerAsked.run(tx, { node, order });
  const { target, timeoutMs, graceMs } = order;
  const commands = COMMANDS[target];
  await bm.operations.enqueue(tx, KIND, node.id, {
    target,
    timeoutMs,
    graceMs,
    commands,
  } satisfies PowerWork);
  return bm.nodes.save(tx, node, { target_power_state: commands.at(-1), last_error: null });
}

async function carryOut(bm: Baremetal, node: Node, work: PowerWork, signal: AbortSignal): Promise<Switched> {
  const [command = 'power on'] = work.commands;
  try {
    if (command !== 'soft power off' || work.graceMs === undefined) {
      return await bm.powerSwitch.switchAndConfirm(node, command, signal, work.timeoutMs);
    }
    const gently = await bm.powerSwitch.switchAndConfirm(node, command, signal, work.graceMs);
    return gently.failure ? await bm.powerSwitch.switchAndConfirm(node, 'power off', signal) : gently;
  } catch (error) {
    if (error instanceof ApiError) return { reading: undefined, failure: error.message };
    throw error;
  }
}

async function switchOnce(bm: Baremetal, context: StepContext<PowerWork>): Promise<Recorder<PowerWork>> {
  const { subject: id, state: work, signal } = context;
  const stored = await bm.db.read((reader) => findNode(reader, id));
  if (!stored) return async () => DONE;
  const { reading, failure } = await carryOut(bm, stored, work, signal);

  return async (tx) => {
    const node = await bm.nodes.lock(tx, id);
    if (!node) return DONE;
    const commands = work.commands.slice(1);
    if (failure === undefined && commands.length > 0) {
      await bm.nodes.save(tx, node, { power_state: reading });
      return { next: 'switch', state: { ...work, commands } };
    }
    const reason = failure && `Failed to change power state to '${work.target}'. ${failure}`;
    await bm.nodes.save(tx, node, {
      power_state: reading,
      target_power_state: null,
      last_error: reason ?? null,
    });
    return reason ? { end: 'failed', reason } : DONE;
  };
}

export function powerWorkflow(bm: Baremetal): Workflow<PowerWork> {
  return { kind: KIND, firstStep: 'switch', steps: { switch: (context) => switchOnce(bm, context) } };
}
