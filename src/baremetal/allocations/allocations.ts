import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  conflict,
  projectOf,
  type Reader,
  type Rule,
  type Transaction,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { checkName } from '../names.ts';
import { lockNode, refuseIfServers, seesNode } from '../nodes/access.ts';
import { checkTrait } from '../nodes/fields.ts';
import { type Json, labelOf, type Node } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/standing.ts';
import { findNode } from '../nodes/store.ts';
import { ALLOCATE, handOut, isOpenTo, whyIdIsTaken } from './matching.ts';
import { checkReservation } from './reserved.ts';
import { type Allocation, allocationRecords } from './store.ts';

export interface AllocationOrder {
  readonly id?: string;
  readonly name?: string;
  readonly resource_class?: string;
  readonly traits?: readonly string[];
  /** Ids or names. */
  readonly candidate_nodes?: readonly string[];
  /** A deployed node to take as it is. */
  readonly node?: string;
  readonly owner?: string;
  readonly extra?: Json;
}

type Draft = Omit<Allocation, 'id' | 'created_at' | 'updated_at'>;

/** For a node that a body or a filter names, where a missing one is the request's fault. */
export async function namedNode(reader: Reader, caller: Caller, idOrName: string): Promise<Node> {
  const node = await findNode(reader, idOrName);
  if (!node || !seesNode(caller, node)) throw badRequest(`Node ${idOrName} could not be found.`);
  return node;
}

export async function requireAllocation(
  reader: Reader,
  caller: Caller,
  rule: Rule,
  idOrName: string,
): Promise<Allocation> {
  const allocation = await allocationRecords.require(reader, idOrName);
  const owner = { projectId: allocation.owner };
  if (!allows(caller, policy.nodeAllocation.read, owner)) throw allocationRecords.missing(idOrName);
  authorize(caller, rule, owner);
  return allocation;
}

export async function lockAllocation(tx: Transaction, caller: Caller, idOrName: string): Promise<Allocation> {
  const { id } = await requireAllocation(tx, caller, policy.nodeAllocation.write, idOrName);
  return allocationRecords.lock(tx, id);
}

function ownerFor(caller: Caller, asked: string | undefined): string | null {
  if (allows(caller, policy.nodeAllocation.writeAll)) return asked ?? null;
  const owner = asked ?? projectOf(caller);
  authorize(caller, policy.nodeAllocation.write, { projectId: owner });
  return owner;
}

async function draftOf(reader: Reader, caller: Caller, order: AllocationOrder): Promise<Draft> {
  const { name = null, resource_class = null, traits = [], extra = {} } = order;
  checkName(name);
  for (const trait of traits) checkTrait(trait);
  const candidates: string[] = [];
  for (const idOrName of order.candidate_nodes ?? [])
    candidates.push((await namedNode(reader, caller, idOrName)).id);
  const pending = { state: 'allocating', node_id: null, last_error: null } as const;
  const owner = ownerFor(caller, order.owner);
  return { ...pending, name, resource_class, traits, extra, owner, candidate_nodes: candidates };
}

function whyNotBackfilled(node: Node, draft: Draft): string | undefined {
  const lacking = draft.traits.filter((trait) => !node.traits.includes(trait));
  if (node.provision_state !== 'active') return `it is ${node.provision_state}, and not active`;
  if (draft.resource_class !== null && draft.resource_class !== node.resource_class) {
    return `its resource class is not ${draft.resource_class}`;
  }
  if (lacking.length > 0) return `it lacks the traits ${lacking.join(', ')}`;
  if (!isOpenTo(draft.owner, node)) return `it is leased to or owned by another project than ${draft.owner}`;
  const isCandidate = draft.candidate_nodes.length === 0 || draft.candidate_nodes.includes(node.id);
  return isCandidate ? undefined : 'it is not among the candidate nodes';
}

async function backfill(
  bm: Baremetal,
  tx: Transaction,
  caller: Caller,
  node: Node,
  draft: Draft & { readonly id: string },
): Promise<Allocation> {
  refuseIfServers(node, 'it cannot have an allocation');
  refuseIfBusy(node);
  if (node.allocation_id !== null || (node.instance_uuid ?? draft.id) !== draft.id) {
    throw conflict(`Node ${labelOf(node)} is associated with instance ${node.instance_uuid}.`);
  }
  const reason = whyNotBackfilled(node, draft);
  if (reason) throw badRequest(`Cannot backfill an allocation for node ${labelOf(node)}: ${reason}.`);
  const fields = { ...draft, resource_class: node.resource_class };
  return handOut(bm, tx, await allocationRecords.insert(tx, bm.clock.now(), fields), node, caller.userId);
}

/** A node is found after the commit, as clients expect the answer to say `allocating`. A backfill is done at once. */
export async function createAllocation(
  bm: Baremetal,
  tx: Transaction,
  caller: Caller,
  order: AllocationOrder,
): Promise<Allocation> {
  const asked = await draftOf(tx, caller, order);
  const reserved = await checkReservation(bm, tx, asked);
  const draft = { ...asked, owner: reserved?.projectId ?? asked.owner };
  if (order.node !== undefined) {
    if (reserved) throw badRequest('An allocation that backfills a node cannot name a reservation.');
    const { id } = await namedNode(tx, caller, order.node);
    const node = await lockNode(bm, tx, caller, policy.node.use, id);
    return backfill(bm, tx, caller, node, { ...draft, id: order.id ?? node.instance_uuid ?? randomUUID() });
  }
  if (draft.resource_class === null && !reserved)
    throw badRequest(
      'An allocation needs a resource_class, a reservation in its extra, or a node to backfill.',
    );
  const allocation = await allocationRecords.insert(tx, bm.clock.now(), { ...draft, id: order.id });
  const taken = await whyIdIsTaken(bm, tx, allocation);
  if (taken) throw conflict(taken);
  await bm.nodes.checkUnknownId(tx, allocation.id);
  await bm.operations.enqueue(tx, ALLOCATE, allocation.id, { userId: caller.userId });
  return allocation;
}

/** The caller holds the allocation's lock. A node that is deployed stays so, and holds its own unit. */
export async function deleteAllocation(
  bm: Baremetal,
  tx: Transaction,
  allocation: Allocation,
): Promise<void> {
  const node = allocation.node_id === null ? undefined : await bm.nodes.lock(tx, allocation.node_id);
  await allocationRecords.remove(tx, allocation.id);
  if (node?.allocation_id !== allocation.id) return;
  if (!node.maintenance && (node.provision_state === 'active' || node.target_provision_state !== null)) {
    throw conflict(
      `Allocation ${allocation.id} cannot be removed: node ${labelOf(node)} is ${node.provision_state}, ` +
        'and not in maintenance.',
    );
  }
  await bm.nodes.save(tx, node, { instance_uuid: null, allocation_id: null });
}
