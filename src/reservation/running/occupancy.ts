import { tenantsOf } from '../../compute/index.ts';
import type { Hold } from '../../placement/index.ts';
import type { Reader } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';

/** Those of the machines that have a server or an allocation. What is only left to tear down is neither. */
export async function usedAmong(
  { placement, pool }: Reservations,
  reader: Reader,
  rootIds: readonly string[],
): Promise<Set<string>> {
  const holders = await placement.ledger.holdersOf(reader, rootIds);
  const tenants = holders.filter(({ providerId, type }) => {
    return type === 'NODE' ? pool.byId(providerId)?.fault === undefined : type !== 'TEARDOWN';
  });
  return new Set(tenants.map(({ providerId }) => providerId));
}

/** Whether each machine or instance that the reservation has been handed is in use. */
export async function isFilled(rs: Reservations, reader: Reader, reservationId: string): Promise<boolean> {
  const holds = rs.placement.holds.heldBy(reservationId);
  const servers = await tenantsOf(rs.compute, reader, [reservationId]);
  const usedIds = await usedAmong(
    rs,
    reader,
    holds.map(({ rootId }) => rootId),
  );
  const usedOf = ({ rootId, each }: Hold): number =>
    each === null ? Number(usedIds.has(rootId)) : servers.filter((server) => server.rootId === rootId).length;
  return holds.every((hold) => usedOf(hold) >= hold.granted);
}
