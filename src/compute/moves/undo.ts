import type { Delivery } from '../../fleet/index.ts';
import { DONE, type Recorder, type Transaction, type Workflow } from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { advance, beginTask, failureOf, sendCommand } from '../lifecycle/commands.ts';
import { guestSpecOf } from '../lifecycle/guest-spec.ts';
import { endInError, endTask, restingState } from '../lifecycle/observe.ts';
import type { Failure } from '../servers/history.ts';
import { lockServer, type Server } from '../servers/store.ts';
import { hasCopy, keepWaiting, runAction } from './forward.ts';
import {
  endingOf,
  MOVE_OPERATIONS,
  type MoveContext,
  type MoveStep,
  type Moving,
  mayBeHalfDone,
  onMove,
} from './moving.ts';
import { type OvertakenResize, reopenResize } from './overtaken.ts';
import { closeMove, giveUpDestination, giveUpSource, hostOf, isInPlace, settleOn } from './ownership.ts';
import { findOpenMove, type OpenMove, updateMigration } from './store.ts';
import type { MoveStatus } from './tables.ts';

// The steps that take a server back to its source, after a failure, an abort or a revert.

const AWAIT_HOST = 'server.await-undo';

interface Waiting {
  readonly serverId: string;
  readonly hostId: string;
}

const MAY_RUN_ELSEWHERE =
  'The destination fell silent and may be running the server, so it was not started again on its old host. ' +
  'Hard reboot it once the destination is known to be off.';

function joined(first: Failure | undefined, second: Failure): Failure {
  if (!first) return second;
  const details = [first.details, second.details].filter(Boolean).join('\n');
  return { message: `${first.message} ${second.message}`, details };
}

async function undoAction(compute: Compute, { subject }: MoveContext, move: OpenMove): Promise<GuestAction> {
  if (!isInPlace(move)) return { kind: 'destroy' };
  const spec = await compute.db.read(async (reader) => {
    const claim = await compute.placement.ledger.heldBy(reader, move.id);
    return guestSpecOf(compute, reader, subject, null, { flavor: move.old_flavor, claim });
  });
  return { kind: 'revert-resize', spec };
}

/** An admin who forces a host down vouches that it runs nothing. */
function mayStillRun({ fleet }: Compute, move: OpenMove, delivery: Delivery): boolean {
  const host = fleet.directory.byId(move.destination_id ?? '');
  if (delivery.outcome === 'done' || !host || host.forcedDown) return false;
  return delivery.outcome === 'unanswered' || fleet.agents.powerOf(host.id, move.server_id) === 'running';
}

/** The source has been lost since the switch-over, so the copy on the destination is the only one within reach. */
function stayOnDestination(compute: Compute, context: MoveContext): Recorder<Moving> {
  const { failure, epoch } = context.state;
  return onMove(compute, context, async (tx, server, move) => {
    await giveUpSource(compute, tx, server, move, { epoch, isOtherGone: false });
    await closeMove(compute, tx, move, 'error');
    return endInError(
      compute,
      tx,
      server,
      joined(failure, { message: 'Its old host is lost, so it stays on the new one.' }),
    );
  });
}

/** Nothing says which size the guest has, so the move stays open, with its claim for both, until the undo works. */
function leaveUndone(
  compute: Compute,
  context: MoveContext,
  failure: Failure,
  delivery: Delivery,
): Recorder<Moving> {
  return onMove(compute, context, async (tx, server, move) => {
    await updateMigration(tx, move.id, compute.clock.now(), { status: 'error' });
    const awaitsHost = delivery.outcome === 'unanswered';
    const waiting: Waiting = { serverId: server.id, hostId: move.source_id };
    if (awaitsHost) await compute.operations.enqueue(tx, AWAIT_HOST, move.id, waiting);
    const remedy = awaitsHost ? 'It is undone when the host is back.' : 'A hard reboot tries again.';
    return endInError(
      compute,
      tx,
      server,
      joined(joined(context.state.failure, failure), { message: remedy }),
    );
  });
}

export const clearDestination: MoveStep = async (compute, context, move) => {
  const { state } = context;
  const hostId = move.destination_id ?? '';
  const isRevert = move.status === 'reverting';
  const isPastSwitch = move.status === 'post-migrating' && move.kind !== 'evacuation';
  if ((isRevert || isPastSwitch) && !isInPlace(move) && !(await hasCopy(compute, move.source_id, context))) {
    const noWayBack = { message: 'The old host is down or has lost the server.' };
    if (isRevert) return keepWaiting(compute, context, noWayBack, mayBeHalfDone(compute, context));
    if (await hasCopy(compute, hostId, context)) return stayOnDestination(compute, context);
  }

  const action = state.isUntouched ? undefined : await undoAction(compute, context, move);
  const delivery: Delivery = action
    ? await sendCommand(compute, context, action, hostId)
    : { outcome: 'done' };
  const failure = failureOf(compute, hostId, delivery, 'The host could not undo the move.');
  const isUnsafe = isInPlace(move) || mayStillRun(compute, move, delivery);
  if (failure && isUnsafe && isRevert) {
    // A silent host may be destroying its copy still, and a confirm would then destroy the other.
    return keepWaiting(compute, context, failure, delivery.outcome === 'unanswered');
  }
  if (failure && isInPlace(move)) return leaveUndone(compute, context, failure, delivery);

  return onMove(compute, context, async (tx, server) => {
    const settled = await settleOn(compute, tx, server, move.source_id, move.old_flavor);
    await giveUpDestination(compute, tx, server, move, { epoch: state.epoch, isOtherGone: !failure });
    const next = { ...state, mayRunElsewhere: state.mayRunElsewhere === true && isUnsafe };
    return advance(compute, tx, server, 'restore-source', next, settled);
  });
};

export function beginUndo(compute: Compute, tx: Transaction, server: Server, move: OpenMove): Promise<void> {
  const moving = endingOf(compute, move);
  return beginTask(compute, tx, server, MOVE_OPERATIONS.undo.kind, moving, {
    task_state: 'resize_reverting',
  });
}

/** Takes up an undo that a lost host left unfinished. Its subject is the migration. */
export function awaitHostWorkflow(compute: Compute): Workflow<Waiting> {
  return {
    kind: AWAIT_HOST,
    firstStep: 'wait',
    steps: {
      async wait({ subject, state, signal }) {
        await compute.fleet.agents.untilUp(state.hostId, signal);
        signal.throwIfAborted();
        return async (tx) => {
          const server = await lockServer(tx, state.serverId);
          const move = await findOpenMove(tx, state.serverId);
          if (server?.task_state === null && move?.id === subject) await beginUndo(compute, tx, server, move);
          return DONE;
        };
      },
    },
  };
}

function restoreAction(compute: Compute, move: OpenMove): GuestAction | undefined {
  const isOff = compute.fleet.agents.powerOf(move.source_id, move.server_id) === 'off';
  // A guest that died during a live move has only its disks left.
  return move.kind === 'live-migration' && isOff ? { kind: 'start' } : runAction(move);
}

function endStatus(move: OpenMove, { wasAborted }: Moving): MoveStatus {
  if (move.status === 'reverting') return 'reverted';
  return wasAborted ? 'cancelled' : 'error';
}

async function restore(compute: Compute, context: MoveContext, move: OpenMove): Promise<Failure | undefined> {
  if (context.state.mayRunElsewhere) return { message: MAY_RUN_ELSEWHERE };
  const source = hostOf(compute, move.source_id);
  const isUp = await compute.fleet.agents.isUpInTheEnd(source.id, context.signal);
  if (!isUp) return { message: 'Its own host is down.' };
  const action = restoreAction(compute, move);
  if (!action) return undefined;
  const delivery = await sendCommand(compute, context, action);
  const runsAnyway =
    delivery.outcome === 'failed' && compute.fleet.agents.powerOf(source.id, move.server_id) === 'running';
  return runsAnyway
    ? undefined
    : failureOf(compute, source.id, delivery, 'It did not start again on its own host.');
}

/** Leaves the server as the failed evacuation found it: awaiting a confirm, or the undo of its resize. */
function backToResize(compute: Compute, context: MoveContext, resize: OvertakenResize): Recorder<Moving> {
  const { failure, hostId } = context.state;
  return onMove(compute, context, async (tx, server, evacuation) => {
    await closeMove(compute, tx, evacuation, 'error');
    await reopenResize(compute, tx, server, resize);
    if (resize.status !== 'error') return endTask(compute, tx, { ...server, vm_state: 'resized' }, failure);
    const waiting: Waiting = { serverId: server.id, hostId };
    await compute.operations.enqueue(tx, AWAIT_HOST, resize.id, waiting);
    const remedy = { message: 'Its resize is undone when its host is back.' };
    return endInError(compute, tx, server, joined(failure, remedy));
  });
}

export const restoreSource: MoveStep = async (compute, context, move) => {
  const { state } = context;
  if (state.overtaken) return backToResize(compute, context, state.overtaken);
  const failure = await restore(compute, context, move);

  return onMove(compute, context, async (tx, server) => {
    await closeMove(compute, tx, move, endStatus(move, state));
    const resting = restingState(server);
    if (!failure) return endTask(compute, tx, { ...server, vm_state: resting }, state.failure);
    const isLost = compute.fleet.agents.liveness(hostOf(compute, move.source_id)) !== 'up';
    return endInError(compute, tx, server, {
      ...joined(state.failure, failure),
      liftedTo: isLost ? resting : undefined,
    });
  });
};
