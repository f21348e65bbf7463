import type { Delivery } from '../../fleet/index.ts';
import {
  DONE,
  type Outcome,
  type Recorder,
  type StepContext,
  type Transaction,
} from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { lockServer, type Server } from '../servers/store.ts';

const MINUTE_MS = 60_000;

/** Which host an operation addresses, and the server's epoch that it belongs to. */
export interface Errand {
  readonly hostId: string;
  readonly epoch: number;
}

/** Never behind the clock, so that a database restored from a backup does not repeat epochs that hosts have seen. */
export function epochAfter({ clock }: Compute, epoch: number): number {
  return Math.max(epoch + 1, clock.now());
}

export function sendCommand(
  { fleet }: Compute,
  { subject, state, signal }: StepContext<Errand>,
  action: GuestAction,
): Promise<Delivery> {
  // A create may have a large image to fetch.
  const timeoutMs = action.kind === 'create' ? 60 * MINUTE_MS : 5 * MINUTE_MS;
  return fleet.agents.command(
    state.hostId,
    { guestId: subject, epoch: state.epoch, action },
    timeoutMs,
    signal,
  );
}

export function outcomeOf<State>(failure: string | undefined): Outcome<State> {
  return failure === undefined ? DONE : { end: 'failed', reason: failure };
}

/** Records a step under the server's lock, unless a later request has taken the server over. */
export function onServer<State extends Errand>(
  { subject, state }: StepContext<State>,
  record: (tx: Transaction, server: Server) => Promise<Outcome<State>>,
): Recorder<State> {
  return async (tx) => {
    const server = await lockServer(tx, subject);
    if (server?.epoch !== state.epoch) return outcomeOf('A later request took the server over.');
    return record(tx, server);
  };
}
