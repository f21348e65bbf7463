import type { Delivery } from '../../fleet/index.ts';
import {
  DONE,
  type Outcome,
  type Recorder,
  type Step,
  type StepContext,
  type Transaction,
} from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import type { Failure } from '../servers/history.ts';
import type { TaskState } from '../servers/states.ts';
import { lockServer, type Server, type ServerChange, updateServer } from '../servers/store.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const USUAL_TIMEOUT_MS = 5 * MINUTE_MS;

/** These fetch an image, write a guest's memory or copy its disks. */
const LONG_TIMEOUTS_MS: Partial<Record<GuestAction['kind'], number>> = {
  create: HOUR_MS,
  rebuild: HOUR_MS,
  rescue: HOUR_MS,
  start: HOUR_MS,
  suspend: HOUR_MS,
  resize: 24 * HOUR_MS,
  'revert-resize': 24 * HOUR_MS,
  snapshot: 24 * HOUR_MS,
  send: 24 * HOUR_MS,
  receive: 24 * HOUR_MS,
};

/** How long a guest gets to shut itself down before its power is cut. */
export const SHUTDOWN_GRACE_MS = MINUTE_MS;

/** Which host an operation addresses, and the server's epoch that it belongs to. */
export interface Errand {
  readonly hostId: string;
  readonly epoch: number;
}

/** Never behind the clock, so that a database restored from a backup does not repeat epochs that hosts have seen. */
export function epochAfter({ clock }: Compute, epoch: number): number {
  return Math.max(epoch + 1, clock.now());
}

/** To the errand's host, unless another is named. */
export function sendCommand(
  { fleet }: Compute,
  { subject, state, signal }: StepContext<Errand>,
  action: GuestAction,
  hostId = state.hostId,
): Promise<Delivery> {
  const timeoutMs = LONG_TIMEOUTS_MS[action.kind] ?? USUAL_TIMEOUT_MS;
  return fleet.agents.command(hostId, { guestId: subject, epoch: state.epoch, action }, timeoutMs, signal);
}

/** For a host that may have been forced down and yet be connected. Nothing waits long for such a host. */
export function sendEvenIfDown(
  { fleet }: Compute,
  { subject, state, signal }: StepContext<Errand>,
  action: GuestAction,
): Promise<Delivery> {
  return fleet.agents.command(
    state.hostId,
    { guestId: subject, epoch: state.epoch, action },
    MINUTE_MS,
    signal,
    true,
  );
}

/** What a host says may name its files, so the server's owner gets only the message. */
export function failureOf(
  { fleet }: Compute,
  hostId: string,
  delivery: Delivery,
  message: string,
): Failure | undefined {
  if (delivery.outcome === 'done') return undefined;
  return { message, details: `${fleet.directory.byId(hostId)?.name ?? hostId}: ${delivery.reason}` };
}

/** Gives the server a task, and stores the operation that will end it. */
export async function beginTask<State extends Omit<Errand, 'epoch'>>(
  compute: Compute,
  tx: Transaction,
  server: Server,
  kind: string,
  state: State,
  change: ServerChange & { task_state: TaskState },
): Promise<void> {
  const epoch = epochAfter(compute, server.epoch);
  await updateServer(tx, server.id, compute.clock.now(), { ...change, epoch });
  await compute.operations.enqueue(tx, kind, server.id, { ...state, epoch });
}

/** Goes on to a step with a new epoch, as each command to a host needs one of its own. */
export async function advance<State extends Errand>(
  compute: Compute,
  tx: Transaction,
  server: Pick<Server, 'id'>,
  next: string,
  state: State,
  change: ServerChange = {},
): Promise<Outcome<State>> {
  const epoch = epochAfter(compute, state.epoch);
  await updateServer(tx, server.id, compute.clock.now(), { ...change, epoch });
  return { next, state: { ...state, epoch } };
}

/** An errand with a step that streams bytes through this process. */
export interface Streaming extends Errand {
  readonly worker?: string;
}

/**
 * A stream dies with the process, and a host would answer the repeat of its command with that failure. So the step
 * is given a new epoch in each process that runs it, and the pipe's id follows from that epoch.
 */
export function streamingStep<State extends Streaming>(
  compute: Compute,
  name: string,
  step: (context: StepContext<State>, pipeId: string) => Promise<Recorder<State>>,
): Step<State> {
  const { worker } = compute.operations;
  return async (context) => {
    const { subject, state } = context;
    if (state.worker === worker) return step(context, `${subject}-${state.epoch}`);
    return onServer(context, (tx, server) => advance(compute, tx, server, name, { ...state, worker }));
  };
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
