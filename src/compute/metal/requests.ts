import {
  beginPowerChange,
  beginTeardown,
  checkVerb,
  type Node,
  type PowerOrder,
} from '../../baremetal/index.ts';
import { badRequest, conflict, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { SHUTDOWN_GRACE_MS } from '../lifecycle/commands.ts';
import type { TaskState } from '../servers/states.ts';
import { flavorOf, imageOf, type Server, type ServerChange, updateServer } from '../servers/store.ts';
import { whyUnsuited } from './demands.ts';
import { deployServer } from './deploy.ts';
import { pairOf } from './follow.ts';

// Each of these gives the server its task and the node its operation. The node's transactions end the task.

const ORDERS: Partial<Record<TaskState, PowerOrder>> = {
  'powering-on': { target: 'power on' },
  'powering-off': { target: 'soft power off', graceMs: SHUTDOWN_GRACE_MS },
  rebooting: { target: 'soft rebooting', graceMs: SHUTDOWN_GRACE_MS },
  rebooting_hard: { target: 'rebooting' },
};

async function beginOnNode(
  compute: Compute,
  tx: Transaction,
  server: Server,
  change: ServerChange,
): Promise<Node> {
  const node = await compute.baremetal.nodes.lock(tx, server.node_id ?? '');
  if (!node) throw new Error(`Server ${server.id} is on a node that is gone.`);
  await updateServer(tx, server.id, compute.clock.now(), change);
  return node;
}

export async function changeNodePower(
  compute: Compute,
  tx: Transaction,
  server: Server,
  task: TaskState,
): Promise<void> {
  const { baremetal } = compute;
  const order = ORDERS[task];
  if (!order) throw new Error(`A node has no power change for ${task}.`);
  const node = await beginOnNode(compute, tx, server, { task_state: task });
  if (node.provision_state !== 'active' && task !== 'powering-off') {
    throw conflict(
      `The last rebuild of instance ${server.id} failed, so it has no system to boot. Rebuild or delete it.`,
    );
  }
  // The server's rules have said which task this one may overtake.
  await beginPowerChange(baremetal, tx, node, { ...order, overtakes: true });
}

export async function deleteFromNode(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  const node = await beginOnNode(compute, tx, server, { task_state: 'deleting' });
  // A reboot or a rebuild that this overtakes no longer stands in for the status.
  if (server.vm_state === 'active' || server.vm_state === 'stopped') {
    await updateServer(tx, server.id, compute.clock.now(), pairOf(node));
  }
  await beginTeardown(compute.baremetal, tx, node);
}

export async function rebuildOnNode(
  compute: Compute,
  tx: Transaction,
  server: Server,
  change: ServerChange,
  adminPassword: string,
): Promise<void> {
  const node = await beginOnNode(compute, tx, server, { ...change, task_state: 'rebuilding' });
  const rebuilt = { ...server, ...change } as Server;
  checkVerb(node, 'rebuild');
  const mismatch = whyUnsuited(node, flavorOf(server), imageOf(rebuilt));
  if (mismatch) throw badRequest(`The image does not suit nodes that ${mismatch}, as the server's does.`);
  await deployServer(compute, tx, rebuilt, node, { adminPassword, staysOff: server.vm_state === 'stopped' });
}
