import type { Transaction } from '../../platform/index.ts';
import { allocationRecords } from '../allocations/store.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { isBusy } from '../nodes/standing.ts';
import { statesOf } from './activities.ts';
import { OCCUPIED_STATES } from './states.ts';
import { beginTeardown } from './verbs.ts';

/** No tenant can keep a node by protecting it. */
const UNLEASED = { lessee: null, protected: false, protected_reason: null, console_enabled: false } as const;

function needsTeardown(node: Node): boolean {
  if (OCCUPIED_STATES.has(node.provision_state)) return true;
  const wasTouched = node.instance_uuid !== null || node.power_state === 'power on' || isBusy(node);
  return node.provision_state === 'available' && wasTouched;
}

/** Ends a lessee's time on a locked node, and has it torn down and cleaned. A server on it is its caller's to delete. */
export async function takeBack(bm: Baremetal, tx: Transaction, node: Node): Promise<void> {
  if (node.server_id !== null || node.provision_state === 'deleting') {
    if (node.lessee !== null) await bm.nodes.save(tx, node, UNLEASED);
  } else if (needsTeardown(node)) {
    await beginTeardown(bm, tx, node, UNLEASED);
  } else if (node.lessee !== null || node.instance_uuid !== null) {
    if (node.allocation_id !== null) await allocationRecords.remove(tx, node.allocation_id);
    await bm.nodes.save(tx, node, {
      ...UNLEASED,
      instance_uuid: null,
      allocation_id: null,
      instance_info: {},
    });
  }
}

/** Its tenant's system may still be running. That stays true while the teardown is tried again. */
export function hasFailedTeardown({ provision_state: state, last_error: error }: Node): boolean {
  const { title, working, failed } = statesOf('teardown');
  return state === failed || (state === working && error?.startsWith(title) === true);
}

/** For a locked node. An operator who has put it in maintenance is left to it. */
export async function retryTeardown(bm: Baremetal, tx: Transaction, node: Node): Promise<void> {
  if (node.provision_state !== 'error' || node.maintenance || node.server_id !== null || isBusy(node)) return;
  await beginTeardown(bm, tx, node, { last_error: node.last_error });
}
