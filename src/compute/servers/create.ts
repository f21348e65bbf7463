import { conflict, noteMade, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { beginBuilds } from '../lifecycle/build.ts';
import { beginNodeBuilds } from '../metal/build.ts';
import { BatchOutrun } from '../scheduling/batch.ts';
import { type Asker, beginAction } from './history.ts';
import { acceptOrder, type ServerOrder } from './order.ts';
import { newPassword } from './requests.ts';
import { insertServer } from './store.ts';

/** Each attempt that is lost means that another request has won. */
const MOST_ATTEMPTS = 50;

export interface Receipt {
  readonly firstServerId: string;
  readonly reservationId: string;
  readonly adminPassword: string;
}

export async function fulfil(
  compute: Compute,
  tx: Transaction,
  asker: Asker,
  order: ServerOrder,
): Promise<Receipt> {
  const adminPassword = order.adminPassword ?? newPassword();
  const { servers, reservationId, target, isMetal } = await acceptOrder(compute, tx, asker.caller, order);
  for (const server of servers) {
    await insertServer(tx, server, order.tags);
    await beginAction(compute, tx, server.id, 'create', asker);
  }
  noteMade(
    tx,
    servers.map(({ id }) => id),
  );
  const begin = isMetal ? beginNodeBuilds : beginBuilds;
  await begin(compute, tx, servers, { target, adminPassword, minCount: order.minCount });
  return { firstServerId: servers[0]?.id ?? '', reservationId, adminPassword };
}

/** One transaction makes the servers, their ports, their claims, their bindings and their operations. */
export async function createServers(compute: Compute, asker: Asker, order: ServerOrder): Promise<Receipt> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    try {
      return await compute.db.write((tx) => fulfil(compute, tx, asker, order));
    } catch (error) {
      if (!(error instanceof BatchOutrun)) throw error;
    }
  }
  throw conflict(
    'Other requests kept taking the hosts chosen for these servers. Nothing was made. Try again.',
  );
}
