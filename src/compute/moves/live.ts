import { policy } from '../../identity/index.ts';
import { badRequest, type Caller, conflict, notFound, type Transaction } from '../../platform/index.ts';
import type { MoveProgress } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { beginTask } from '../lifecycle/commands.ts';
import { type Asker, noteAction } from '../servers/history.ts';
import { checkServer } from '../servers/lookup.ts';
import { checkState } from '../servers/rules.ts';
import { findServer, lockServer, type Server } from '../servers/store.ts';
import { MOVE_OPERATIONS } from './moving.ts';
import { findOpenMove, type Migration, migrationsOf, type OpenMove } from './store.ts';

// Watching and steering a live migration while it runs.

const PROGRESS_TIMEOUT_MS = 2000;

export interface LiveMove {
  readonly migration: Migration;
  readonly progress: MoveProgress | undefined;
}

export function isLiveAndOpen(migration: Migration): boolean {
  return migration.kind === 'live-migration' && migration.source_id !== null;
}

/** The progress comes from the source as it is asked for, so a migration writes no row while it copies. */
export async function findLiveMove(
  compute: Compute,
  caller: Caller,
  id: string,
): Promise<LiveMove | undefined> {
  const migration = await compute.db.read(async (reader) => {
    checkServer(caller, policy.migration.read, id, await findServer(reader, id));
    return findOpenMove(reader, id);
  });
  if (!migration || !isLiveAndOpen(migration)) return undefined;
  const query = { kind: 'move-progress', guestId: id } as const;
  const answer = await compute.fleet.agents.query(migration.source_id, query, PROGRESS_TIMEOUT_MS);
  return { migration, progress: 'value' in answer ? answer.value : undefined };
}

async function lockCopying(
  tx: Transaction,
  caller: Caller,
  id: string,
  number: string,
  request: 'abortMove' | 'forceMove',
): Promise<{ server: Server; move: OpenMove }> {
  const server = checkServer(caller, policy.migration.write, id, await lockServer(tx, id));
  checkState(caller, server, request);
  const move = (await migrationsOf(tx, id)).find((migration) => String(migration.number) === number);
  const refuse = request === 'abortMove' ? notFound : badRequest;
  if (!move) throw refuse(`Migration ${number} not found for instance ${id}`);
  if (move.status !== 'running' || move.source_id === null) {
    throw badRequest(
      `Migration ${number} state of instance ${id} is ${move.status}, so it is too late for that.`,
    );
  }
  return { server, move: move as OpenMove };
}

/** Possible until the switch-over, as the source has the only copy that has run. */
export function abortLiveMove(compute: Compute, asker: Asker, id: string, number: string): Promise<void> {
  return compute.db.write(async (tx) => {
    const { server, move } = await lockCopying(tx, asker.caller, id, number, 'abortMove');
    await noteAction(compute, tx, server, 'live_migration_cancel', asker);
    // It is being undone already.
    if (move.destination_id === null) return;
    await compute.operations.cancel(tx, id);
    const moving = {
      hostId: move.source_id,
      wasAborted: true,
      failure: { message: 'The migration was aborted.' },
    };
    await beginTask(compute, tx, server, MOVE_OPERATIONS.undo.kind, moving, { task_state: 'migrating' });
  });
}

export async function forceLiveMove(
  compute: Compute,
  asker: Asker,
  id: string,
  number: string,
): Promise<void> {
  const { server, move } = await compute.db.write((tx) =>
    lockCopying(tx, asker.caller, id, number, 'forceMove'),
  );
  const answer = await compute.fleet.agents.query(move.source_id, { kind: 'finish-move', guestId: id });
  if ('failure' in answer) throw conflict(`Cannot force migration ${number} to complete: ${answer.failure}`);
  await compute.db.write((tx) => noteAction(compute, tx, server, 'live_migration_force_complete', asker));
}
