import type { Delivery } from '../../fleet/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { advance, failureOf, sendCommand } from '../lifecycle/commands.ts';
import { guestSpecOf } from '../lifecycle/guest-spec.ts';
import { endInError, endTask } from '../lifecycle/observe.ts';
import type { Failure } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import { runAction } from './forward.ts';
import { type MoveContext, type MoveStep, type Moving, onMove } from './moving.ts';
import { closeMove, giveUpDestination, hostOf, isInPlace, settleOn } from './ownership.ts';
import { type OpenMove, updateMigration } from './store.ts';
import type { MoveStatus } from './tables.ts';

// The steps that take a server back to its source, after a failure, an abort or a revert.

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

export const clearDestination: MoveStep = async (compute, context, move) => {
  const { state } = context;
  const hostId = move.destination_id ?? '';
  const delivery = await sendCommand(compute, context, await undoAction(compute, context, move), hostId);
  const failure = failureOf(compute, hostId, delivery, 'The host could not undo the move.');

  return onMove(compute, context, async (tx, server) => {
    const isUnsafe = isInPlace(move) ? failure !== undefined : mayStillRun(compute, move, delivery);
    if (isUnsafe && move.status === 'reverting') {
      await updateMigration(tx, move.id, compute.clock.now(), { status: 'finished' });
      return endTask(compute, tx, server, failure);
    }
    const settled = await settleOn(compute, tx, server, move.source_id, move.old_flavor);
    await giveUpDestination(compute, tx, server, move, { epoch: state.epoch, isOtherGone: !failure });
    if (failure && isInPlace(move)) {
      await closeMove(compute, tx, move, 'error');
      return endInError(compute, tx, server, joined(state.failure, failure), settled);
    }
    const next = { ...state, mayRunElsewhere: state.mayRunElsewhere === true && isUnsafe };
    return advance(compute, tx, server, 'restore-source', next, settled);
  });
};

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
  if (compute.fleet.agents.liveness(source) === 'down') return { message: 'Its own host is down.' };
  const action = restoreAction(compute, move);
  if (!action) return undefined;
  const delivery = await sendCommand(compute, context, action);
  const runsAnyway =
    delivery.outcome === 'failed' && compute.fleet.agents.powerOf(source.id, move.server_id) === 'running';
  return runsAnyway
    ? undefined
    : failureOf(compute, source.id, delivery, 'It did not start again on its own host.');
}

export const restoreSource: MoveStep = async (compute, context, move) => {
  const { state } = context;
  const failure = await restore(compute, context, move);

  return onMove(compute, context, async (tx, server) => {
    await closeMove(compute, tx, move, endStatus(move, state));
    if (!failure) return endTask(compute, tx, { ...server, vm_state: 'active' }, state.failure);
    // With no power on record, whatever a lost host says on its return is news, and puts the status right.
    const isLost = compute.fleet.agents.liveness(hostOf(compute, move.source_id)) !== 'up';
    return endInError(
      compute,
      tx,
      server,
      joined(state.failure, failure),
      isLost ? { power_state: POWER_STATE.none } : {},
    );
  });
};
