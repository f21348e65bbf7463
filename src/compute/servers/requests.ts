import { randomBytes } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import { conflict, type Transaction, unsupported } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { findOpenMove } from '../moves/store.ts';
import { type Asker, beginAction, finishAction } from './history.ts';
import { checkServer } from './lookup.ts';
import { cannot, checkState, historyNameOf, type ServerRequest } from './rules.ts';
import type { TaskState } from './states.ts';
import { lockServer, type Server } from './store.ts';

/** Nova shows no task for these, so clients do not wait for them. Their next request does instead. */
const UNANNOUNCED_TASKS = new Set<TaskState | null>([
  'attaching_interface',
  'detaching_interface',
  'triggering_crash_dump',
]);
/** These end a move, or leave it as it is. */
const ALLOWED_IN_MOVE = new Set<ServerRequest>([
  'confirmResize',
  'revertResize',
  'crashDump',
  'hardReboot',
  'evacuate',
  'delete',
]);
const MOST_WAITS = 32;
const LONGEST_WAIT_MS = 60_000;

export function newPassword(): string {
  return randomBytes(9).toString('base64url');
}

export function requireLiveHost({ fleet }: Compute, server: Server, verb: string): string {
  if (server.node_id !== null) throw unsupported(`'${verb}' on a bare-metal server`);
  const host = fleet.directory.byId(server.host_id ?? '');
  if (!host) throw conflict(`Cannot '${verb}' instance ${server.id} because it is on no host.`);
  if (fleet.agents.liveness(host) === 'down') {
    throw conflict(`Cannot '${verb}' instance ${server.id} while its host is down.`);
  }
  return host.id;
}

/** Ends the task that a locked server has, if any, and opens the request's action in its history. */
export async function openRequest(
  compute: Compute,
  tx: Transaction,
  asker: Asker,
  server: Server,
  request: ServerRequest,
): Promise<void> {
  const name = historyNameOf(request);
  if (server.task_state !== null) {
    await compute.operations.cancel(tx, server.id);
    await finishAction(compute, tx, server, { message: `A ${name} cut it short.` });
  }
  await beginAction(compute, tx, server.id, name, asker);
}

/**
 * Accepts a request that gives a server a task. In one transaction it checks the caller and the server's state, ends
 * any task that the request may overtake, opens the action in the server's history, and runs `begin`.
 */
export async function acceptRequest<Result>(
  compute: Compute,
  asker: Asker,
  id: string,
  request: ServerRequest,
  begin: (tx: Transaction, server: Server) => Promise<Result>,
): Promise<Result> {
  for (let waits = 0; ; waits++) {
    const mayWait = request !== 'delete' && waits < MOST_WAITS;
    const accepted = await compute.db.write(async (tx) => {
      const server = checkServer(asker.caller, policy.server.write, id, await lockServer(tx, id));
      if (mayWait && UNANNOUNCED_TASKS.has(server.task_state)) return undefined;
      checkState(asker.caller, server, request);
      if (!ALLOWED_IN_MOVE.has(request) && (await findOpenMove(tx, id))) {
        throw conflict(`${cannot(request, server)} until its resize is undone. Hard reboot it first.`);
      }
      if (server.task_state === 'deleting') return { result: undefined as Result };
      await openRequest(compute, tx, asker, server, request);
      return { result: await begin(tx, server) };
    });
    if (accepted) return accepted.result;
    await compute.operations.untilEnded(id, LONGEST_WAIT_MS);
  }
}
