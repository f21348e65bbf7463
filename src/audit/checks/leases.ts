import type { Reader } from '../../platform/index.ts';
import { type Check, check, type Finding, probe } from '../check.ts';

const HOLDS_MACHINES = "leases.status in ('PENDING', 'STARTING', 'ACTIVE')";

const ofNoLease = probe<'root_id'>(
  `select holder_id as id, root_id from holds where kind = 'lease' and not exists (
    select 1 from lease_reservations join leases on leases.id = lease_id
    where lease_reservations.id = holder_id and ${HOLDS_MACHINES}
  )`,
  (row) =>
    `Machine ${row.root_id} is held for ${row.id}, which is no reservation of a lease that has yet to end.`,
);

const offThePool = probe<'root_id'>(
  `select holder_id as id, root_id from holds where not exists (
    select 1 from providers join reservable_machines using (id) where providers.id = holds.root_id and reservable = 1
  )`,
  (row) => `${row.id} has a hold on ${row.root_id}, which is no reservable machine.`,
);

/** A window that has passed may be forgotten before its holds are. A cleaning has no owner but its machine. */
async function findHoldsOfNoWindow(reader: Reader, now: number): Promise<Finding[]> {
  const rows = await reader.run<{ holder_id: string; root_id: string }>(
    `select holder_id, root_id from holds where kind = 'maintenance' and end_at > ?
    and not exists (select 1 from maintenance_windows where id = holder_id)`,
    [now],
  );
  return rows.map(({ holder_id: subject, root_id: rootId }) => {
    return { subject, message: `Machine ${rootId} is held for ${subject}, which is no maintenance window.` };
  });
}

async function findShortReservations(reader: Reader): Promise<Finding[]> {
  const rows = await reader.run<{ id: string; lease_id: string; state: string; units: number }>(
    `select lease_reservations.id, lease_id, state, (
      select coalesce(sum(units), 0) from holds where holder_id = lease_reservations.id and holds.end_at >= leases.end_at
    ) as units
    from lease_reservations join leases on leases.id = lease_id where ${HOLDS_MACHINES}`,
    [],
  );
  return rows.flatMap(({ id, lease_id: subject, state, units }) => {
    const { min } = JSON.parse(state).asked;
    if (units >= min) return [];
    const message = `Lease ${subject} was promised ${min} for reservation ${id}, and holds ${units} until its end.`;
    return [{ subject, message }];
  });
}

/** A server that is shelved and on no host holds nothing, and outlives its lease. */
const serverAfterLease = probe<'tenure'>(
  `select id, tenure from servers
  where tenure is not null and deleted_at is null and tenure != 'preemptible' and coalesce(host_id, node_id) is not null
    and not exists (
      select 1 from lease_reservations join leases on leases.id = lease_id
      where lease_reservations.id = tenure and leases.status in ('ACTIVE', 'TERMINATING')
    )`,
  ({ id, tenure }) => `Server ${id} runs on reservation ${tenure}, whose lease is not running.`,
);

export const LEASE_CHECKS: readonly Check[] = [
  check('hold-owner', 2, ofNoLease, offThePool, findHoldsOfNoWindow),
  check('lease-holds', 2, findShortReservations),
  check('server-lease', 2, serverAfterLease),
];
