import type { Outcome, Recorder, StepContext, Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { onServer, type Streaming } from '../lifecycle/commands.ts';
import type { Failure } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import type { Server } from '../servers/store.ts';
import type { OvertakenResize } from './overtaken.ts';
import { type BindingCheck, lockForMove } from './ownership.ts';
import { type OpenMove, requireOpenMove } from './store.ts';

/** The kinds of operation. They share their steps, and differ in where they begin. */
export const MOVE_OPERATIONS = {
  cold: { kind: 'server.cold-move', firstStep: 'stop-source' },
  live: { kind: 'server.live-move', firstStep: 'copy' },
  evacuation: { kind: 'server.evacuation', firstStep: 'recreate' },
  confirm: { kind: 'server.confirm-move', firstStep: 'clear-source' },
  undo: { kind: 'server.undo-move', firstStep: 'clear-destination' },
} as const;

/** The state of a move's operation. Its `hostId` is the source; the rest is in the migration. */
export interface Moving extends Streaming {
  /** For an evacuation, which makes the disks anew. */
  readonly adminPassword?: string | undefined;
  /** The resize that an evacuation has ended. */
  readonly overtaken?: OvertakenResize | undefined;
  /** Why the move is being undone, unless by a revert. */
  readonly failure?: Failure;
  readonly wasAborted?: boolean;
  /** The destination has been asked for nothing, so it has nothing to undo. */
  readonly isUntouched?: boolean;
  /** The destination fell silent after it was told to run the guest. */
  readonly mayRunElsewhere?: boolean;
  /** The process that accepted a confirm or a revert, unless an earlier one was left half done. */
  readonly acceptedBy?: string | undefined;
}

export type MoveContext = StepContext<Moving>;
export type MoveStep = (compute: Compute, context: MoveContext, move: OpenMove) => Promise<Recorder<Moving>>;

/** The state in which a confirm or an undo begins. */
export function endingOf({ operations }: Compute, move: OpenMove): Omit<Moving, 'epoch'> {
  return { hostId: move.source_id, acceptedBy: move.status === 'finished' ? operations.worker : undefined };
}

/** An earlier request, or this one before a restart, may have told a host to destroy its copy. */
export function mayBeHalfDone({ operations }: Compute, { state }: MoveContext): boolean {
  return state.acceptedBy !== operations.worker;
}

export function wasOff(move: OpenMove): boolean {
  return move.old_power_state === POWER_STATE.shutdown;
}

export function isCold({ kind }: OpenMove): boolean {
  return kind === 'resize' || kind === 'migration';
}

/** Records a step with all of the locks that a move's claims and bindings need. */
export function onMove(
  compute: Compute,
  context: MoveContext,
  record: (
    tx: Transaction,
    server: Server,
    move: OpenMove,
    cannotBind: BindingCheck,
  ) => Promise<Outcome<Moving>>,
): Recorder<Moving> {
  return onServer(context, async (tx, server) => {
    const cannotBind = await lockForMove(compute, tx, server);
    return record(tx, server, await requireOpenMove(tx, server.id), cannotBind);
  });
}
