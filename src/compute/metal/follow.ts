import {
  labelOf,
  type Node,
  type NodeChanged,
  type PowerOrder,
  type PowerTarget,
} from '../../baremetal/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { bury } from '../lifecycle/delete.ts';
import { beginAction, berthItself, type Failure, finishAction, noteAction } from '../servers/history.ts';
import { STATE_OF_POWER, type TaskState } from '../servers/states.ts';
import { type Fault, lockServer, type Server, type ServerChange, updateServer } from '../servers/store.ts';
import { noteFailedDeploy, noteLeftNode } from './build.ts';

const TASKS = {
  'power on': { task: 'powering-on', action: 'start' },
  'power off': { task: 'powering-off', action: 'stop' },
  'soft power off': { task: 'powering-off', action: 'stop' },
  rebooting: { task: 'rebooting_hard', action: 'reboot' },
  'soft rebooting': { task: 'rebooting', action: 'reboot' },
} as const satisfies Record<PowerTarget, { task: TaskState; action: string }>;

export function pairOf(node: Node): (typeof STATE_OF_POWER)['running' | 'off'] {
  return STATE_OF_POWER[node.power_state === 'power on' ? 'running' : 'off'];
}

/** A server whose rebuild failed stays in ERROR, whatever its power does. */
function restingStateOf(server: Server, node: Node): ServerChange {
  const pair = pairOf(node);
  const staysInError = server.vm_state === 'error' && node.provision_state !== 'active';
  return staysInError ? { power_state: pair.power_state } : { ...pair, fault: null };
}

function failureOf(node: Node, message: string): Failure | undefined {
  return node.last_error === null ? undefined : { message, details: `${labelOf(node)}: ${node.last_error}` };
}

async function endTask(
  compute: Compute,
  tx: Transaction,
  server: Server,
  change: ServerChange,
  failure?: Failure,
): Promise<void> {
  await updateServer(tx, server.id, compute.clock.now(), { ...change, task_state: null });
  await finishAction(compute, tx, server, failure);
}

async function followBuild(compute: Compute, tx: Transaction, server: Server, node: Node): Promise<void> {
  if (node.provision_state === 'deploy failed') return noteFailedDeploy(compute, tx, server, node);
  if (node.provision_state !== 'active') return;
  await endTask(compute, tx, server, {
    ...restingStateOf(server, node),
    launched_at: compute.clock.now(),
    node_build: null,
  });
}

function failRebuild(compute: Compute, tx: Transaction, server: Server, node: Node): Promise<void> {
  const failure = failureOf(node, 'The node could not be rebuilt.') as Failure;
  const fault: Fault = { ...failure, at: compute.clock.now() };
  const change = { ...pairOf(node), vm_state: 'error', fault: JSON.stringify(fault) } as const;
  return endTask(compute, tx, server, change, failure);
}

/** The power goes off and on in a reboot or a rebuild, whose own status stands until it ends. */
function followPowerInTask(compute: Compute, tx: Transaction, server: Server, node: Node): Promise<void> {
  return updateServer(tx, server.id, compute.clock.now(), { power_state: pairOf(node).power_state });
}

async function followAtRest(compute: Compute, tx: Transaction, server: Server, node: Node): Promise<void> {
  if (pairOf(node).power_state === server.power_state) return;
  await updateServer(tx, server.id, compute.clock.now(), restingStateOf(server, node));
  await noteAction(
    compute,
    tx,
    server,
    TASKS[node.power_state ?? 'power off'].action,
    berthItself('baremetal'),
  );
}

/** The one place where what happens to a node becomes its server's status, power state and task. */
export async function followNode(
  compute: Compute,
  tx: Transaction,
  { before, after }: NodeChanged,
): Promise<void> {
  const isNewState = before.provision_state !== after.provision_state;
  const isNewPower = before.power_state !== after.power_state;
  const hasSwitched = before.target_power_state !== null && after.target_power_state === null;
  if (before.server_id === null || !(isNewState || isNewPower || hasSwitched)) return;
  const server = await lockServer(tx, before.server_id);
  if (!server) throw new Error(`Node ${before.id} has a server that is gone.`);

  switch (server.task_state) {
    case null:
      return followAtRest(compute, tx, server, after);
    case 'deleting':
      return after.server_id === null ? bury(compute, tx, server) : undefined;
    case 'spawning':
      if (after.server_id === null) return noteLeftNode(compute, tx, server);
      return isNewState ? followBuild(compute, tx, server, after) : undefined;
    case 'rebuilding':
      if (after.provision_state === 'active')
        return endTask(compute, tx, server, restingStateOf(server, after));
      if (after.provision_state === 'deploy failed') return failRebuild(compute, tx, server, after);
      return followPowerInTask(compute, tx, server, after);
    default: {
      if (!hasSwitched) return followPowerInTask(compute, tx, server, after);
      const failure = failureOf(after, 'The node did not confirm the change of power.');
      return endTask(compute, tx, server, restingStateOf(server, after), failure);
    }
  }
}

/** A power change through the bare-metal API gives the node's server the task that its own would have. */
export async function followPowerRequest(
  compute: Compute,
  tx: Transaction,
  { node, order }: { readonly node: Node; readonly order: PowerOrder },
): Promise<void> {
  const server = node.server_id === null ? undefined : await lockServer(tx, node.server_id);
  if (!server || server.task_state !== null) return;
  const { task, action } = TASKS[order.target];
  await updateServer(tx, server.id, compute.clock.now(), { task_state: task });
  await beginAction(compute, tx, server.id, action, order.asker ?? berthItself('baremetal'));
}
