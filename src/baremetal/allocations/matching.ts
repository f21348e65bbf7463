import { DONE, type Outcome, type Reader, type Transaction, type Workflow } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { searchNodes } from '../nodes/search.ts';
import { isReady } from '../nodes/standing.ts';
import { findNodeBy, nodesById } from '../nodes/store.ts';
import { lockKey } from '../records.ts';
import { checkReservation } from './reserved.ts';
import { type Allocation, allocationRecords } from './store.ts';

export const ALLOCATE = 'node.allocate';

const NODES_AT_A_TIME = 50;

/** The allocation's id becomes a node's instance and a consumer in the ledger, so it must be neither yet. */
export async function whyIdIsTaken(
  bm: Baremetal,
  reader: Reader,
  { id }: Allocation,
): Promise<string | undefined> {
  const isTaken =
    (await findNodeBy(reader, 'instance_uuid', id)) !== undefined ||
    (await bm.placement.ledger.heldBy(reader, id)).length > 0;
  return isTaken ? `The UUID ${id} is that of an instance already.` : undefined;
}

/** The caller holds the locks of both. */
export async function handOut(
  bm: Baremetal,
  tx: Transaction,
  allocation: Allocation,
  node: Node,
  userId: string,
): Promise<Allocation> {
  const { id, traits, owner } = allocation;
  const { traits: _earlier, ...info } = node.instance_info;
  const instanceInfo = traits.length > 0 ? { ...info, traits } : info;
  const change = { instance_uuid: id, allocation_id: id, instance_info: instanceInfo };
  const lessee = bm.placement.holds.isReservable(node.id) ? (owner ?? undefined) : undefined;
  await bm.nodes.save(tx, node, { ...change, lessee }, { projectId: owner ?? undefined, userId });
  const outcome = { state: 'active', node_id: node.id, resource_class: node.resource_class } as const;
  return allocationRecords.update(tx, bm.clock.now(), allocation, outcome);
}

/** A node that is leased out is not its owner's to allocate. */
export function isOpenTo(owner: string | null, node: Node): boolean {
  return owner === null || owner === (node.lessee ?? node.owner);
}

/** An allocation, with the reservation that it was found to have a right to. */
type Wish = Allocation & { readonly reservationId: string | undefined };

/** A reservable node goes to its reservation, or again to the lessee that it has through one. */
function isOfferedTo(
  { placement: { holds } }: Baremetal,
  { owner, reservationId }: Wish,
  node: Node,
): boolean {
  if (reservationId !== undefined) return holds.granteeOf(node.id) === reservationId;
  if (holds.isReservable(node.id)) return owner !== null && owner === node.lessee;
  return isOpenTo(owner, node);
}

function fits(bm: Baremetal, node: Node, wish: Wish): boolean {
  const { resource_class, traits, candidate_nodes: candidates } = wish;
  return (
    isReady(node) &&
    node.resource_class === (resource_class ?? node.resource_class) &&
    isOfferedTo(bm, wish, node) &&
    (candidates.length === 0 || candidates.includes(node.id)) &&
    traits.every((trait) => node.traits.includes(trait))
  );
}

/** Oldest first. They are not locked, so they are only proposed. */
async function* likelyNodes(bm: Baremetal, reader: Reader, allocation: Wish): AsyncGenerator<Node> {
  if (allocation.reservationId !== undefined) {
    const ids = bm.placement.holds.heldBy(allocation.reservationId).map((hold) => hold.rootId);
    yield* [...(await nodesById(reader, ids)).values()].filter((node) => fits(bm, node, allocation));
    return;
  }
  const filter = {
    provision_state: 'available',
    associated: false,
    resource_class: allocation.resource_class ?? undefined,
    project: allocation.owner ?? undefined,
  };
  let marker: string | undefined;
  do {
    const page = await searchNodes(reader, undefined, filter, { limit: NODES_AT_A_TIME, marker, sort: [] });
    yield* page.items.filter((node) => fits(bm, node, allocation));
    marker = page.hasMore ? page.items.at(-1)?.id : undefined;
  } while (marker !== undefined);
}

async function lockFreeNode(bm: Baremetal, tx: Transaction, allocation: Wish): Promise<Node | undefined> {
  for await (const { id } of likelyNodes(bm, tx, allocation)) {
    // A client of Placement may hold the unit, which the node's row does not show.
    if ((await bm.placement.ledger.holdersOf(tx, [id])).length > 0) continue;
    const node = await bm.nodes.lock(tx, id);
    if (node && fits(bm, node, allocation)) return node;
  }
  return undefined;
}

function noNodeFor({
  resource_class,
  traits,
  candidate_nodes: candidates,
  owner,
  reservationId,
}: Wish): string {
  const demands = [
    reservationId !== undefined && `is in reservation ${reservationId}`,
    resource_class !== null && `has the resource class ${resource_class}`,
    traits.length > 0 && `has the traits ${traits.join(', ')}`,
    candidates.length > 0 && 'is among the candidate nodes',
    owner !== null &&
      reservationId === undefined &&
      `is leased to project ${owner}, or owned by it and not leased out`,
  ];
  return `No node that is available and free ${demands.filter(Boolean).join(' and ')}.`;
}

async function allocate(bm: Baremetal, tx: Transaction, id: string, userId: string): Promise<void> {
  // Asked again, as the lease may have ended or `extra` been edited. Its lock comes before the others.
  const unlocked = await allocationRecords.find(tx, id);
  const reserved = unlocked && (await checkReservation(bm, tx, unlocked));
  // Allocations take turns, as all would otherwise go for the same node first.
  await lockKey(tx, 'node_allocations', 'any', 'turn');
  await lockKey(tx, 'node_allocations', 'id', id);
  const allocation = await allocationRecords.find(tx, id);
  if (allocation?.state !== 'allocating') return;

  const taken = await whyIdIsTaken(bm, tx, allocation);
  const wish = { ...allocation, reservationId: reserved?.reservationId };
  const node = taken ? undefined : await lockFreeNode(bm, tx, wish);
  if (node) {
    await handOut(bm, tx, allocation, node, userId);
  } else {
    const failure = { state: 'error', last_error: taken ?? noNodeFor(wish) } as const;
    await allocationRecords.update(tx, bm.clock.now(), allocation, failure);
  }
}

async function giveUp(bm: Baremetal, tx: Transaction, id: string, reason: string): Promise<Outcome<never>> {
  await lockKey(tx, 'node_allocations', 'id', id);
  const allocation = await allocationRecords.find(tx, id);
  if (allocation)
    await allocationRecords.update(tx, bm.clock.now(), allocation, { state: 'error', last_error: reason });
  return { end: 'failed', reason };
}

export function allocationWorkflow(bm: Baremetal): Workflow<{ userId: string }> {
  return {
    kind: ALLOCATE,
    firstStep: 'match',
    steps: {
      async match({ subject, state }) {
        return async (tx) => {
          await allocate(bm, tx, subject, state.userId);
          return DONE;
        };
      },
    },
    refused:
      ({ subject }, reason) =>
      (tx) =>
        giveUp(bm, tx, subject, reason),
  };
}
