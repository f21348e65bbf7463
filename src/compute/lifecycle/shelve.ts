import type { Outcome, Recorder, StepContext, Transaction, Workflow } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Asker, Failure } from '../servers/history.ts';
import { acceptRequest, requireLiveHost } from '../servers/requests.ts';
import { POWER_STATE } from '../servers/states.ts';
import type { Server } from '../servers/store.ts';
import { type Capture, capture, reserveImage } from './capture.ts';
import {
  advance,
  beginTask,
  type Errand,
  failureOf,
  onServer,
  SHUTDOWN_GRACE_MS,
  sendCommand,
  streamingStep,
} from './commands.ts';
import { endTask, recordPower } from './observe.ts';
import { vacate } from './teardown.ts';

const SHELVE = 'server.shelve';
const OFFLOAD = 'server.offload';
const SUFFIX = '-shelved';
const LONGEST_IMAGE_NAME = 255;

interface Shelving extends Capture {
  readonly wasRunning: boolean;
  readonly failure?: Failure;
}

export function shelveServer(compute: Compute, asker: Asker, id: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'shelve', async (tx, server) => {
    const hostId = requireLiveHost(compute, server, 'shelve');
    const name = server.name.slice(0, LONGEST_IMAGE_NAME - SUFFIX.length) + SUFFIX;
    // It will be the only copy of the server's disk.
    const imageId = await reserveImage(compute, tx, server, {
      name,
      type: 'snapshot',
      properties: {},
      protected: true,
    });
    const shelving = { hostId, imageId, wasRunning: server.vm_state === 'active' };
    await beginTask(compute, tx, server, SHELVE, shelving, {
      task_state: 'shelving',
      other_image_id: imageId,
    });
  });
}

/** Shelving does this itself, so it is left to do only where the host failed to let the guest go. */
export function offloadServer(compute: Compute, asker: Asker, id: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'shelveOffload', (tx, server) => {
    const errand = { hostId: server.host_id ?? '' };
    return beginTask(compute, tx, server, OFFLOAD, errand, { task_state: 'shelving_offloading' });
  });
}

async function giveUp(
  compute: Compute,
  tx: Transaction,
  server: Server,
  { imageId, failure }: Shelving,
): Promise<Outcome<Shelving>> {
  await compute.images.snapshots.drop(tx, imageId);
  return endTask(compute, tx, server, failure, { other_image_id: null });
}

async function stop(compute: Compute, context: StepContext<Shelving>): Promise<Recorder<Shelving>> {
  const { state } = context;
  const graceMs = state.wasRunning ? SHUTDOWN_GRACE_MS : 0;
  const delivery = await sendCommand(compute, context, { kind: 'stop', graceMs });
  const failure = failureOf(compute, state.hostId, delivery, 'The server could not be stopped.');
  return onServer(context, (tx, server) => {
    return failure
      ? giveUp(compute, tx, server, { ...state, failure })
      : advance(compute, tx, server, 'capture', state);
  });
}

async function saveDisk(
  compute: Compute,
  context: StepContext<Shelving>,
  pipeId: string,
): Promise<Recorder<Shelving>> {
  const { state } = context;
  const failure = await capture(compute, context, pipeId);
  return onServer(context, async (tx, server) => {
    if (failure && !state.wasRunning) return giveUp(compute, tx, server, { ...state, failure });
    if (failure) return advance(compute, tx, server, 'restart', { ...state, failure });
    await recordPower(compute, tx, { ...server, vm_state: 'shelved' });
    return advance(compute, tx, server, 'offload', state, {
      vm_state: 'shelved',
      task_state: 'shelving_offloading',
    });
  });
}

async function restart(compute: Compute, context: StepContext<Shelving>): Promise<Recorder<Shelving>> {
  await sendCommand(compute, context, { kind: 'start' });
  return onServer(context, (tx, server) => giveUp(compute, tx, server, context.state));
}

async function offload<State extends Errand>(
  compute: Compute,
  context: StepContext<State>,
): Promise<Recorder<State>> {
  const { state } = context;
  const delivery = await sendCommand(compute, context, { kind: 'destroy' });
  const failure = failureOf(compute, state.hostId, delivery, 'The host could not remove the shelved server.');
  return onServer(context, async (tx, server) => {
    if (delivery.outcome === 'failed') return endTask(compute, tx, server, failure);
    await compute.ports.unbind(tx, server.id);
    await vacate(compute, tx, server.id, state, delivery.outcome === 'done');
    const away = { vm_state: 'shelved_offloaded', power_state: POWER_STATE.shutdown, host_id: null } as const;
    return endTask(compute, tx, server, undefined, away);
  });
}

export function shelveWorkflow(compute: Compute): Workflow<Shelving> {
  return {
    kind: SHELVE,
    firstStep: 'stop',
    steps: {
      stop: (context) => stop(compute, context),
      capture: streamingStep(compute, 'capture', (context, pipeId) => saveDisk(compute, context, pipeId)),
      restart: (context) => restart(compute, context),
      offload: (context) => offload(compute, context),
    },
  };
}

export function offloadWorkflow(compute: Compute): Workflow<Errand> {
  return { kind: OFFLOAD, firstStep: 'offload', steps: { offload: (context) => offload(compute, context) } };
}
