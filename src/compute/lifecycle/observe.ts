import type { GuestsReported } from '../../fleet/index.ts';
import type { Outcome, Transaction } from '../../platform/index.ts';
import type { Power } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { describeFailure, type Failure, finishAction } from '../servers/history.ts';
import { STATE_OF_POWER, type VmState } from '../servers/states.ts';
import {
  type Fault,
  lockServer,
  type Server,
  type ServerChange,
  serversOnHosts,
  updateServer,
} from '../servers/store.ts';
import { outcomeOf } from './commands.ts';

/** These states say more than power does, and only a request ends them. A lost guest can still be got back from two. */
function outlasts(state: VmState, power: Power): boolean {
  return state === 'resized' || state === 'shelved' || (state === 'rescued' && power !== 'absent');
}

function liftedTo({ fault }: Pick<Server, 'fault'>): VmState | undefined {
  return fault === null ? undefined : (JSON.parse(fault) as Fault).liftedTo;
}

/** The state to record the power in, for a server that is to be as it was before a move. */
export function restingState(server: Server): VmState {
  return (liftedTo(server) ?? server.vm_state) === 'rescued' ? 'rescued' : 'active';
}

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

  const state: ServerChange = { ...STATE_OF_POWER[power] };
  if (outlasts(server.vm_state, power)) state.vm_state = server.vm_state;
  const missing: Fault = { message: 'The host no longer has this server.', at: now };
  const fault = state.vm_state === 'error' ? JSON.stringify(missing) : null;
  await updateServer(tx, server.id, now, { ...state, fault, ...change });
  await compute.ports.setWired(tx, server.id, power === 'running' || power === 'paused');
}

/** Ends the server's task and its action. It is left as its host last saw it. */
export async function endTask<State>(
  compute: Compute,
  tx: Transaction,
  server: Server,
  failure: Failure | undefined,
  change: ServerChange = {},
): Promise<Outcome<State>> {
  await recordPower(compute, tx, server, { task_state: null, ...change });
  await finishAction(compute, tx, server, failure);
  return outcomeOf(failure && describeFailure(failure));
}

/** The same, but the server is left in ERROR with the failure as its fault. */
export function endInError<State>(
  compute: Compute,
  tx: Transaction,
  server: Server,
  failure: Omit<Fault, 'at'>,
  change: ServerChange = {},
): Promise<Outcome<State>> {
  const fault: Fault = { ...failure, at: compute.clock.now() };
  return endTask(compute, tx, server, failure, {
    ...change,
    vm_state: 'error',
    fault: JSON.stringify(fault),
  });
}

/** Takes in what no operation is waiting for: a guest that shut itself down, or changed while its host was away. */
export async function reconcile(
  compute: Compute,
  tx: Transaction,
  { host, guestIds }: GuestsReported,
): Promise<void> {
  const isStale = (server: Pick<Server, 'id' | 'power_state' | 'fault'>): boolean => {
    if (liftedTo(server) && !host.forcedDown) return true;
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
    if (!isAtRest || !isStale(server)) continue;
    await recordPower(compute, tx, { ...server, vm_state: liftedTo(server) ?? server.vm_state });
  }
}
