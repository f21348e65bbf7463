import type { Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { isBusy } from '../nodes/standing.ts';
import { portsOfNode } from '../nodes/store.ts';
import { beginEnrolment, ENROLLABLE_STATES } from '../provision/enrolment.ts';
import { isInUse } from './plan.ts';
import type { ImportOutcome } from './wire.ts';

export type Enrolling = Pick<ImportOutcome, 'enrolment' | 'inspected' | 'notes'>;

/** An operator who set a node aside may care for what is on its disks. */
function whyLeftAlone(node: Node): string | undefined {
  const state = node.provision_state;
  if (node.retired) return 'retired';
  if (node.maintenance && node.fault === null) return 'in maintenance';
  if (isBusy(node)) return 'busy';
  return state === 'manageable' || !ENROLLABLE_STATES.has(state) ? `in the state ${state}` : undefined;
}

/** Sends a node that is new, or that failed on the way, on to `available`. */
export async function enrolIfDue(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  inspectAll: boolean,
): Promise<Enrolling> {
  const nothing = { enrolment: null, inspected: false, notes: [] };
  if (isInUse(node) || (node.provision_state === 'available' && !node.maintenance)) return nothing;
  if (node.target_provision_state === 'available') {
    return { ...nothing, enrolment: 'under way', inspected: node.inspection_started_at !== null };
  }
  const reason = node.provision_state === 'available' ? 'in maintenance' : whyLeftAlone(node);
  if (reason) return { ...nothing, notes: [`is ${reason}, and stays so`] };

  const inspect = inspectAll || (await portsOfNode(tx, node.id)).length === 0;
  await beginEnrolment(bm, tx, node, { inspect });
  return { ...nothing, enrolment: 'begun', inspected: inspect };
}
