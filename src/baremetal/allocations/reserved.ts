import { invalidField, isUuid, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Json } from '../nodes/node.ts';

/** An allocation names a reservation. A handler refuses, or fills in the project whose lease it is. */
export interface ReservationNamed {
  readonly reservationId: string;
  projectId: string | null;
}

/** The reservation that `extra` names, if any. It throws unless that is running, and the owner's if there is one. */
export async function checkReservation(
  bm: Baremetal,
  tx: Transaction,
  { extra, owner }: { readonly extra: Json; readonly owner: string | null },
): Promise<ReservationNamed | undefined> {
  const { reservation: id } = extra;
  if (id === undefined) return undefined;
  if (typeof id !== 'string' || !isUuid(id)) {
    throw invalidField('extra', 'Its reservation must be the id of a reservation.');
  }
  const named = { reservationId: id.toLowerCase(), projectId: owner };
  await bm.nodes.reservationNamed.run(tx, named);
  return named;
}
