import type { Outcome, Recorder, StepContext, Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { lockGroupOf } from '../server-groups/index.ts';
import type { Server } from '../servers/store.ts';
import { type Errand, onServer, sendCommand } from './commands.ts';
import { vacate } from './teardown.ts';

export const MOST_HOSTS_TRIED = 3;

/** Takes a server off the host that failed to start it. `tryNext` runs in the same transaction. */
export async function undoSpawn<State extends Errand>(
  compute: Compute,
  context: StepContext<State>,
  tryNext: (tx: Transaction, server: Server) => Promise<Outcome<State>>,
): Promise<Recorder<State>> {
  const delivery = await sendCommand(compute, context, { kind: 'destroy' });
  return onServer(context, async (tx, server) => {
    await lockGroupOf(tx, server);
    // This takes the networks' locks, which come before the ledger's.
    await compute.ports.hostCheck(tx, server.id);
    await vacate(compute, tx, server.id, context.state, delivery.outcome === 'done');
    return tryNext(tx, server);
  });
}
