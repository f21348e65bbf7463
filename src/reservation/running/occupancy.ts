import { hasFailedTeardown, type Node, nodesById } from '../../baremetal/index.ts';
import { tenantsOf } from '../../compute/index.ts';
import type { Reader } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Reservation } from '../leases/lease.ts';

/** `direct` is a node's use through the bare-metal API. */
type Use = 'server' | 'direct';

function isLeftBehind(node: Node): boolean {
  return hasFailedTeardown(node) || node.provision_state === 'clean failed';
}

/** By the id of each of the machines that is in use. What is only left to tear down is no use. */
export async function usesOf(
  { placement }: Reservations,
  reader: Reader,
  rootIds: readonly string[],
): Promise<Map<string, Use>> {
  const nodes = await nodesById(reader, rootIds);
  const uses = new Map<string, Use>();
  for (const { providerId, type } of await placement.ledger.holdersOf(reader, rootIds)) {
    const node = type === 'NODE' ? nodes.get(providerId) : undefined;
    if (type === 'TEARDOWN' || (node && isLeftBehind(node))) continue;
    uses.set(providerId, node ? 'direct' : 'server');
  }
  return uses;
}

/** Whether each machine or instance that the reservation has been handed is in use. */
export async function isFilled(
  rs: Reservations,
  reader: Reader,
  { id, each }: Reservation,
): Promise<boolean> {
  const handedOver = rs.placement.holds.heldBy(id).filter(({ granted }) => granted > 0);
  if (each === null) {
    const rootIds = handedOver.map(({ rootId }) => rootId);
    const uses = await usesOf(rs, reader, rootIds);
    return rootIds.every((rootId) => uses.has(rootId));
  }
  const servers = await tenantsOf(rs.compute, reader, [id]);
  return handedOver.every(({ rootId, granted }) => {
    return servers.filter((server) => server.rootId === rootId).length >= granted;
  });
}
