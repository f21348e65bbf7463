import type { Allocation } from '../../placement/index.ts';
import type { Transaction } from '../../platform/index.ts';
import { countsInQuota } from '../bookings/tenure.ts';
import type { Compute } from '../context.ts';
import { takeBackRefund } from '../quotas/index.ts';
import { holdingOf } from '../scheduling/scheduler.ts';
import type { Server } from '../servers/store.ts';
import { dissolveMove, growthOf } from './ownership.ts';
import { type OpenMove, updateMigration } from './store.ts';
import type { MoveStatus } from './tables.ts';

// An evacuation ends a resize on the same host. If the evacuation fails, that host's guest counts again, and may have
// either size, so the resize is opened again.

export interface OvertakenResize {
  readonly id: string;
  readonly status: MoveStatus;
  /** The one of its two flavors that the server does not have. */
  readonly otherFlavor: string;
  readonly claim: readonly Allocation[];
  readonly serverClaim: readonly Allocation[];
}

export async function overtakeResize(
  compute: Compute,
  tx: Transaction,
  server: Server,
  move: OpenMove,
): Promise<OvertakenResize> {
  const { ledger } = compute.placement;
  const overtaken = {
    id: move.id,
    status: move.status,
    otherFlavor: server.flavor === move.new_flavor ? move.old_flavor : move.new_flavor,
    claim: await ledger.heldBy(tx, move.id),
    serverClaim: await ledger.heldBy(tx, server.id),
  };
  await dissolveMove(compute, tx, server, move, { epoch: server.epoch, isOtherGone: true });
  return overtaken;
}

/** The server has both claims back by now. The caller has taken `lockForMove`. */
export async function reopenResize(
  { placement, clock }: Compute,
  tx: Transaction,
  server: Server,
  { id, status, otherFlavor, claim, serverClaim }: OvertakenResize,
): Promise<void> {
  if (countsInQuota(server))
    await takeBackRefund(tx, server.project_id, growthOf(server.flavor, otherFlavor));
  const own = { ...holdingOf(server, serverClaim), anyUnits: true };
  const lent = { ...own, consumerId: id, type: 'MIGRATION', allocations: claim };
  const refusal = await placement.ledger.replace(tx, 'berth', [own, lent]);
  if (refusal) throw new Error(`The ledger refused server ${server.id} what it held: ${refusal.kind}.`);
  const ends = { source_id: server.host_id, destination_id: server.host_id };
  await updateMigration(tx, id, clock.now(), { status, ...ends });
}
