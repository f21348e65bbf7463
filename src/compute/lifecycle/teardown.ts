import { randomUUID } from 'node:crypto';
import type { Greeting, Host } from '../../fleet/index.ts';
import { conflict, DONE, type Reader, type Transaction, type Workflow } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { findOpenMove, hasOpenMoves } from '../moves/store.ts';
import { sql } from '../schema.ts';
import { findServer, serversOnHosts } from '../servers/store.ts';
import { type Errand, sendCommand } from './commands.ts';

const KIND = 'server.teardown';

interface TeardownErrand extends Errand {
  readonly serverId: string;
}

/**
 * Parts a server from its claim on a host. Capacity returns only if the host has confirmed that the guest is
 * gone; otherwise a teardown inherits the claim, and keeps it until the host does.
 */
export async function vacate(
  compute: Compute,
  tx: Transaction,
  serverId: string,
  { hostId, epoch }: Errand,
  confirmed: boolean,
  consumerId = serverId,
): Promise<void> {
  const { ledger } = compute.placement;
  if (confirmed) return ledger.release(tx, 'berth', [consumerId]);

  const id = randomUUID();
  const errand: TeardownErrand = { hostId, epoch, serverId };
  await ledger.handOver(tx, 'berth', consumerId, { id, type: 'TEARDOWN' });
  await sql(tx).insertInto('teardowns').values({ id, host_id: hostId, server_id: serverId, epoch }).execute();
  await compute.operations.enqueue(tx, KIND, id, errand);
}

/** A test of hosts for the scheduler. A guest's files are known by its id, so no host can hold two copies. */
export async function unclearedHosts(
  reader: Reader,
  serverId: string,
): Promise<(host: Host) => string | undefined> {
  const rows = await sql(reader)
    .selectFrom('teardowns')
    .select('host_id')
    .where('server_id', '=', serverId)
    .execute();
  const hostIds = new Set(rows.map((row) => row.host_id));
  return (host) => (hostIds.has(host.id) ? 'have yet to remove an earlier copy of the server' : undefined);
}

/** The host's own teardowns, and what it still has from a time before its service was deleted. */
export async function listStaleGuests(
  { fleet }: Compute,
  reader: Reader,
  { host, stale }: Greeting,
): Promise<void> {
  const rows = await sql(reader).selectFrom('teardowns').selectAll().where('host_id', '=', host.id).execute();
  for (const row of rows) stale.push({ guestId: row.server_id, epoch: row.epoch });

  for (const { server_id: id, epoch } of await sql(reader)
    .selectFrom('abandoned_guests')
    .selectAll()
    .execute()) {
    if (fleet.agents.powerOf(host.id, id) === 'absent' || stale.some(({ guestId }) => guestId === id))
      continue;
    const [server, move] = [await findServer(reader, id), await findOpenMove(reader, id)];
    // The host itself refuses to destroy a copy that is newer than the epoch.
    const homes = [server?.host_id, move?.source_id, move?.destination_id];
    if (!homes.includes(host.id)) stale.push({ guestId: id, epoch });
  }
}

export function teardownWorkflow(compute: Compute): Workflow<TeardownErrand> {
  return {
    kind: KIND,
    firstStep: 'destroy',
    steps: {
      async destroy({ subject: id, state, signal }) {
        await compute.fleet.agents.untilUp(state.hostId, signal);
        const delivery = await sendCommand(
          compute,
          { subject: state.serverId, state, signal },
          { kind: 'destroy' },
        );
        if (delivery.outcome !== 'done') throw new Error(delivery.reason);
        return async (tx) => {
          await compute.placement.ledger.release(tx, 'berth', [id]);
          await sql(tx).deleteFrom('teardowns').where('id', '=', id).execute();
          return DONE;
        };
      },
    },
  };
}

/** A host may go only when it has no servers. Its teardowns go with it, since nobody will confirm them. */
export async function clearHost(compute: Compute, tx: Transaction, host: Host): Promise<void> {
  if ((await serversOnHosts(tx, [host.id])).length > 0) {
    throw conflict(
      'Unable to delete compute service that is hosting instances. Migrate or delete the instances first.',
    );
  }
  if (await hasOpenMoves(tx, host.id)) {
    throw conflict(
      'Unable to delete compute service that has in-progress migrations. Complete the migrations or delete the instances first.',
    );
  }
  const dropped = await sql(tx)
    .deleteFrom('teardowns')
    .where('host_id', '=', host.id)
    .returningAll()
    .execute();
  for (const { server_id, epoch } of dropped) {
    await sql(tx)
      .insertInto('abandoned_guests')
      .values({ server_id, epoch })
      .onConflict((row) =>
        row.column('server_id').doUpdateSet({ epoch }).where('abandoned_guests.epoch', '<', epoch),
      )
      .execute();
  }
  const ids = dropped.map((teardown) => teardown.id);
  await compute.placement.ledger.release(tx, 'berth', ids);
  for (const subject of [...ids, host.id]) await compute.operations.cancel(tx, subject);
}
