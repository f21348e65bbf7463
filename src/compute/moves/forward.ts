import type { Delivery } from '../../fleet/index.ts';
import { type Outcome, type Recorder, sleep, type Transaction } from '../../platform/index.ts';
import type { GuestAction, GuestSpec } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import {
  advance,
  failureOf,
  onServer,
  SHUTDOWN_GRACE_MS,
  sendCommand,
  sendEvenIfDown,
} from '../lifecycle/commands.ts';
import { guestSpecOf } from '../lifecycle/guest-spec.ts';
import { endInError, endTask } from '../lifecycle/observe.ts';
import type { Failure } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import type { Server } from '../servers/store.ts';
import {
  isCold,
  type MoveContext,
  type MoveStep,
  type Moving,
  mayBeHalfDone,
  onMove,
  wasOff,
} from './moving.ts';
import { closeMove, giveUpSource, hostOf, isInPlace, settleOn } from './ownership.ts';
import { type OpenMove, updateMigration } from './store.ts';

// The steps that take a server to its destination. Each that fails leads to those in `undo.ts`.

const SECOND_OPINION_MS = 10_000;
const NOT_COPIED = 'The server could not be copied to the destination.';

const FINAL_STATUS = {
  resize: 'confirmed',
  migration: 'confirmed',
  'live-migration': 'completed',
  evacuation: 'done',
} as const;

function destinationOf(move: OpenMove): string {
  return move.destination_id ?? '';
}

function newSpec(compute: Compute, { subject, state }: MoveContext, move: OpenMove): Promise<GuestSpec> {
  const prospect = { hostId: destinationOf(move), flavor: move.new_flavor, claim: JSON.parse(move.claim) };
  return compute.db.read((reader) =>
    guestSpecOf(compute, reader, subject, state.adminPassword ?? null, prospect),
  );
}

function turnBack(
  compute: Compute,
  tx: Transaction,
  server: Server,
  state: Moving,
): Promise<Outcome<Moving>> {
  return advance(compute, tx, server, 'clear-destination', state);
}

/** The destination has a whole copy, which does not run yet. One transaction makes it the one that counts. */
function switchOver(compute: Compute, context: MoveContext, failure: Failure | undefined): Recorder<Moving> {
  const { state } = context;
  return onMove(compute, context, async (tx, server, move, cannotBind) => {
    if (failure) return turnBack(compute, tx, server, { ...state, failure });
    const obstacle = isInPlace(move) ? undefined : cannotBind(hostOf(compute, move.destination_id));
    if (obstacle !== undefined) {
      const lost = { message: `The destination can no longer carry the server's ports: ${obstacle}.` };
      return turnBack(compute, tx, server, { ...state, failure: lost });
    }
    const settled = await settleOn(compute, tx, server, destinationOf(move), move.new_flavor);
    await updateMigration(tx, move.id, compute.clock.now(), { status: 'post-migrating' });
    const task = isCold(move) ? 'resize_finish' : server.task_state;
    const next = move.kind === 'evacuation' ? 'fence-source' : 'run-destination';
    return advance(compute, tx, server, next, state, { ...settled, task_state: task });
  });
}

export const stopSource: MoveStep = async (compute, context) => {
  const { state } = context;
  const delivery = await sendCommand(compute, context, { kind: 'stop', graceMs: SHUTDOWN_GRACE_MS });
  const failure = failureOf(compute, state.hostId, delivery, 'The server could not be stopped.');
  return onMove(compute, context, (tx, server, move) => {
    if (failure) return turnBack(compute, tx, server, { ...state, failure, isUntouched: true });
    return advance(compute, tx, server, isInPlace(move) ? 'resize' : 'copy', state);
  });
};

export const resize: MoveStep = async (compute, context, move) => {
  const delivery = await sendCommand(compute, context, {
    kind: 'resize',
    spec: await newSpec(compute, context, move),
  });
  return switchOver(
    compute,
    context,
    failureOf(compute, move.source_id, delivery, 'The server could not be resized.'),
  );
};

export const recreate: MoveStep = async (compute, context, move) => {
  const action = { kind: 'create', spec: await newSpec(compute, context, move), stayOff: true } as const;
  const delivery = await sendCommand(compute, context, action, destinationOf(move));
  const message = 'The server could not be made on the destination.';
  return switchOver(compute, context, failureOf(compute, destinationOf(move), delivery, message));
};

export async function copy(
  compute: Compute,
  context: MoveContext,
  move: OpenMove,
  pipeId: string,
): Promise<Recorder<Moving>> {
  const spec = await newSpec(compute, context, move);
  const live = move.kind === 'live-migration';
  const pipe = compute.fleet.pipes.between(pipeId, move.source_id, destinationOf(move));
  const givenUp = new AbortController();
  const signal = AbortSignal.any([context.signal, givenUp.signal]);

  const half = async (hostId: string, action: GuestAction): Promise<string[]> => {
    const delivery: Delivery = await sendCommand(compute, { ...context, signal }, action, hostId).catch(
      () => {
        return { outcome: 'unanswered', reason: 'It was not waited for.' };
      },
    );
    if (delivery.outcome === 'done') return [];
    pipe.close();
    // A failure on one side breaks the stream for the other, and either may be heard first. Both reasons are kept.
    if (delivery.outcome === 'failed') {
      void sleep(compute.clock, SECOND_OPINION_MS, signal).then(() => givenUp.abort());
    } else {
      givenUp.abort();
    }
    return [`${hostOf(compute, hostId).name}: ${delivery.reason}`];
  };
  const reasons = await Promise.all([
    half(move.source_id, { kind: 'send', pipe: pipe.id, live }),
    half(destinationOf(move), { kind: 'receive', pipe: pipe.id, live, spec }),
  ]).finally(() => {
    givenUp.abort();
    pipe.close();
  });
  context.signal.throwIfAborted();
  const details = reasons.flat().join('\n');
  return switchOver(compute, context, details === '' ? undefined : { message: NOT_COPIED, details });
}

/** The host that was taken for dead may be connected after all, and then its guest must not run beside the new one. */
export const fenceSource: MoveStep = async (compute, context) => {
  await sendEvenIfDown(compute, context, { kind: 'stop', graceMs: 0 });
  return onServer(context, (tx, server) => advance(compute, tx, server, 'run-destination', context.state));
};

/** Nothing for a guest that was off, and stays so. */
export function runAction(move: OpenMove): GuestAction | undefined {
  if (move.kind === 'live-migration')
    return { kind: 'proceed', paused: move.old_power_state === POWER_STATE.paused };
  return wasOff(move) ? undefined : { kind: 'start' };
}

export const runDestination: MoveStep = async (compute, context, move) => {
  const { subject: id, state } = context;
  const hostId = destinationOf(move);
  const action = runAction(move);
  const delivery: Delivery = action
    ? await sendCommand(compute, context, action, hostId)
    : { outcome: 'done' };
  // Once the guest has run there, the source's copy is out of date.
  const runs = compute.fleet.agents.powerOf(hostId, id) === 'running';
  const failure = runs
    ? undefined
    : failureOf(compute, hostId, delivery, 'The server did not start on the destination.');

  return onMove(compute, context, async (tx, server) => {
    if (failure) {
      const mayRunElsewhere = delivery.outcome === 'unanswered' && !isInPlace(move);
      return turnBack(compute, tx, server, { ...state, failure, mayRunElsewhere });
    }
    if (!isCold(move)) return advance(compute, tx, server, 'clear-source', state);
    await updateMigration(tx, move.id, compute.clock.now(), { status: 'finished' });
    return endTask(compute, tx, { ...server, vm_state: 'resized' }, undefined, { vm_state: 'resized' });
  });
};

/** Whether the host is there, and has a copy of the guest. It is asked just before the other copy is destroyed. */
export async function hasCopy(
  { fleet }: Compute,
  hostId: string,
  { subject, signal }: MoveContext,
): Promise<boolean> {
  return (
    (await fleet.agents.isUpInTheEnd(hostId, signal)) && fleet.agents.powerOf(hostId, subject) !== 'absent'
  );
}

/** Ends a confirm or a revert that did not work. If it is half done, or a host may yet do it, it is the only way on. */
export function keepWaiting(
  compute: Compute,
  context: MoveContext,
  failure: Failure,
  hostMayYetDoIt = false,
): Recorder<Moving> {
  return onMove(compute, context, async (tx, server, move) => {
    const isAsBefore = !isInPlace(move) && !hostMayYetDoIt;
    if (isAsBefore) await updateMigration(tx, move.id, compute.clock.now(), { status: 'finished' });
    return endTask(compute, tx, server, failure);
  });
}

/** A source that does not confirm leaves its claim to a teardown. */
export const clearSource: MoveStep = async (compute, context, move) => {
  const { epoch, hostId } = context.state;
  if (isCold(move) && !isInPlace(move) && !(await hasCopy(compute, destinationOf(move), context))) {
    const isHalfDone = mayBeHalfDone(compute, context);
    const outcome = isHalfDone ? 'the confirm was left half done' : 'the old copy was kept';
    const message = `The new host is down or has lost the server, so ${outcome}.`;
    return keepWaiting(compute, context, { message }, isHalfDone);
  }
  const delivery = await sendCommand(compute, context, {
    kind: isInPlace(move) ? 'confirm-resize' : 'destroy',
  });
  const failure = failureOf(compute, hostId, delivery, 'The host could not confirm the resize.');
  if (failure && isInPlace(move)) return keepWaiting(compute, context, failure);
  // After a restart, the state is not known until the destination has spoken.
  const isHeard = await compute.fleet.agents.isUpInTheEnd(destinationOf(move), context.signal);

  return onMove(compute, context, async (tx, server) => {
    await giveUpSource(compute, tx, server, move, { epoch, isOtherGone: !failure });
    await closeMove(compute, tx, move, FINAL_STATUS[move.kind]);
    if (isHeard) return endTask(compute, tx, { ...server, vm_state: 'active' }, undefined);
    return endInError(compute, tx, server, {
      message: 'The server has moved, but its new host is down.',
      liftedTo: 'active',
    });
  });
};
