import type { GuestsReported } from '../../fleet/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { STATE_OF_POWER } from '../servers/states.ts';
import {
  type Fault,
  lockServer,
  type Server,
  type ServerChange,
  serversOnHosts,
  updateServer,
} from '../servers/store.ts';

/**
 * The one place where what a host says becomes a server's status, power state and port status. It takes the
 * host's latest word rather than the message at hand, so the order in which transactions run cannot matter.
 */
export async function recordPower(
  compute: Compute,
  tx: Transaction,
  server: Server,
  change: ServerChange = {},
): Promise<void> {
  const now = compute.clock.now();
  const power = compute.fleet.agents.powerOf(server.host_id ?? '', server.id);
  if (power === undefined) return updateServer(tx, server.id, now, change);

  const missing: Fault = { message: 'The host no longer has this server.', at: now };
  const fault = power === 'absent' ? JSON.stringify(missing) : null;
  await updateServer(tx, server.id, now, { ...STATE_OF_POWER[power], fault, ...change });
  await compute.ports.setWired(tx, server.id, power === 'running');
}

/** Takes in what no operation is waiting for: a guest that shut itself down, or changed while its host was away. */
export async function reconcile(
  compute: Compute,
  tx: Transaction,
  { host, guestIds }: GuestsReported,
): Promise<void> {
  const isStale = (server: Pick<Server, 'id' | 'power_state'>): boolean => {
    const power = compute.fleet.agents.powerOf(host.id, server.id);
    return power !== undefined && STATE_OF_POWER[power].power_state !== server.power_state;
  };
  // A task may be ending in a rival transaction, so a server with one is looked at again under its lock.
  const suspects = async (): Promise<string[]> => {
    const hosted = await serversOnHosts(tx, [host.id]);
    return hosted
      .filter((server) => server.task_state !== null || isStale(server))
      .map((server) => server.id);
  };
  const ids = guestIds ?? (await suspects());

  await tx.lock('server', ids);
  for (const id of ids) {
    const server = await lockServer(tx, id);
    const isAtRest = server?.host_id === host.id && server.task_state === null;
    if (isAtRest && isStale(server)) await recordPower(compute, tx, server);
  }
}
