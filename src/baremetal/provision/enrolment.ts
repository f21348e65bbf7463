import { badRequest, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { labelOf, type Node, type NodeChange } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/standing.ts';
import { automatedCleaning, INSPECT, VERIFY } from './activities.ts';
import { checkRamdiskJob } from './deploy.ts';
import { beginJob } from './job.ts';
import type { ProvisionState } from './states.ts';
import { checkInspectable } from './verbs.ts';

export const ENROLLABLE_STATES: ReadonlySet<ProvisionState> = new Set([
  'enroll',
  'manageable',
  'inspect failed',
  'clean failed',
]);

/** Takes a node all the way to `available`, as one operation. A 400 if its settings or the site's rule that out. */
export async function beginEnrolment(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  { inspect }: { readonly inspect: boolean },
): Promise<Node> {
  refuseIfBusy(node);
  if (!ENROLLABLE_STATES.has(node.provision_state)) {
    throw badRequest(
      `Node ${labelOf(node)} cannot be enrolled while it is in state "${node.provision_state}".`,
    );
  }
  // An inspection may find the NICs that the cleaning needs.
  if (inspect) await checkInspectable(bm, tx, node);
  else if (node.automated_clean !== false) await checkRamdiskJob(bm, tx, node, 'clean');

  const activities = [VERIFY, ...(inspect ? [INSPECT] : []), automatedCleaning(bm, node)];
  const change: NodeChange = {
    ...(inspect && { inspection_started_at: bm.clock.now(), inspection_finished_at: null }),
    ...(node.fault !== null && { maintenance: false, maintenance_reason: null, fault: null }),
  };
  return beginJob(bm, tx, node, { activities, goal: 'available' }, change);
}
