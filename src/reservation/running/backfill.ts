import { REMOVAL_RETRY_MS, removeTenant, type Tenant, tenantsOf } from '../../compute/index.ts';
import { type Allocation, PREEMPTIBLE } from '../../placement/index.ts';
import { groupBy, type Reader, type Transaction } from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';

/** By root, and oldest first. */
async function backfillByRoot(rs: Reservations, reader: Reader): Promise<Map<string, Tenant[]>> {
  const placed = (await tenantsOf(rs.compute, reader, [PREEMPTIBLE])).filter(
    ({ rootId }) => rootId !== undefined,
  );
  return groupBy(placed, ({ rootId }) => rootId ?? '');
}

/** As few as make room, and the newest first, as those have the least to lose. */
async function victimsOf(
  rs: Reservations,
  reader: Reader,
  byRoot: ReadonlyMap<string, Tenant[]>,
): Promise<Tenant[]> {
  const { holds, ledger } = rs.placement;
  const now = rs.clock.now();
  const isWanted = (id: string): boolean => !holds.timelineOf(id).isFree(now, now + holds.backfillLeadMs + 1);
  const victims: Tenant[] = [];
  for (const [rootId, occupancy] of await holds.occupancies(reader, [...byRoot.keys()].filter(isWanted))) {
    const tenants = byRoot.get(rootId) ?? [];
    const staying = tenants.filter(({ task }) => task !== 'deleting').reverse();
    const leaving: Allocation[] = [];
    for (const tenant of [...tenants.filter(({ task }) => task === 'deleting'), ...staying]) {
      if (!occupancy.mustEvict(leaving)) break;
      leaving.push(...(await ledger.heldBy(reader, tenant.id)));
      if (tenant.task !== 'deleting') victims.push(tenant);
    }
  }
  return victims;
}

async function evict(rs: Reservations, tx: Transaction): Promise<void> {
  for (const { id } of await victimsOf(rs, tx, await backfillByRoot(rs, tx))) {
    await removeTenant(rs.compute, tx, id, 'preemption');
  }
}

/** Removes the preemptible servers whose room is about to be needed. Gives when that may next be so. */
export async function clearBackfill(rs: Reservations): Promise<number> {
  const { holds } = rs.placement;
  const horizon = rs.clock.now() + holds.backfillLeadMs;
  const { rootIds, victims } = await rs.db.read(async (reader) => {
    const byRoot = await backfillByRoot(rs, reader);
    return { rootIds: [...byRoot.keys()], victims: await victimsOf(rs, reader, byRoot) };
  });
  let next = Number.POSITIVE_INFINITY;
  if (victims.length > 0) {
    await writeCalendar(rs, (tx) => evict(rs, tx));
    next = rs.clock.now() + REMOVAL_RETRY_MS;
  }
  for (const rootId of rootIds) {
    const coming = holds.timelineOf(rootId).holds.find((hold) => hold.start > horizon);
    if (coming) next = Math.min(next, coming.start - holds.backfillLeadMs);
  }
  return next;
}
