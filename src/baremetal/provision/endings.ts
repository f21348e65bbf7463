import type { Outcome, Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node, NodeChange } from '../nodes/node.ts';
import { sql } from '../schema.ts';
import { type Activity, statesOf } from './activities.ts';

/** Parts the node from its tenant. */
async function vacate(bm: Baremetal, tx: Transaction, node: Node): Promise<NodeChange> {
  await bm.networks.detachAll(tx, node);
  await sql(tx).deleteFrom('node_allocations').where('node_id', '=', node.id).execute();
  return {
    instance_uuid: null,
    instance_info: {},
    server_id: null,
    allocation_id: null,
    deployment: null,
    console_enabled: false,
  };
}

/** A server's config drive holds its password, and a rebuild makes a new one. */
function afterDeploy(node: Node): NodeChange {
  return node.server_id === null ? {} : { deployment: null };
}

/** What follows from an activity that has succeeded. */
export async function endingOf(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  { name }: Activity,
): Promise<NodeChange> {
  if (name === 'teardown') return vacate(bm, tx, node);
  if (name === 'inspect') return { inspection_started_at: null, inspection_finished_at: bm.clock.now() };
  return name === 'deploy' ? afterDeploy(node) : {};
}

async function failedEndingOf(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  name: Activity['name'],
): Promise<NodeChange> {
  // A server's user must be able to get rid of it, whatever the BMC does.
  if (name === 'teardown' && node.server_id !== null) return vacate(bm, tx, node);
  if (name === 'inspect') return { inspection_started_at: null };
  return name === 'deploy' ? afterDeploy(node) : {};
}

/** Leaves the node in the activity's state of failure, from which it is not handed out. */
export async function endInFailure<State>(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  { name }: Pick<Activity, 'name'>,
  reason: string,
  change: NodeChange,
): Promise<Outcome<State>> {
  await bm.nodes.save(tx, node, {
    ...change,
    ...(await failedEndingOf(bm, tx, node, name)),
    provision_state: statesOf(name).failed,
    target_provision_state: null,
    last_error: reason,
  });
  return { end: 'failed', reason };
}
