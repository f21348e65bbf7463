import type { Delivery } from '../../fleet/index.ts';
import {
  DONE,
  type Outcome,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import { countsInQuota } from '../bookings/tenure.ts';
import type { Compute } from '../context.ts';
import { dissolveMove, isInPlace, otherHostOf } from '../moves/ownership.ts';
import { findOpenMove, type OpenMove, updateMigration } from '../moves/store.ts';
import { refundQuota } from '../quotas/index.ts';
import { quotaUsageOf } from '../scheduling/demands.ts';
import { type Failure, finishAction } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import { flavorOf, type Server, updateServer } from '../servers/store.ts';
import { beginTask, type Errand, failureOf, onServer, sendCommand } from './commands.ts';
import { endInError, endTask, restingState } from './observe.ts';
import { vacate } from './teardown.ts';

const KIND = 'server.delete';
const DESTROY = { kind: 'destroy' } as const;

interface Deletion extends Errand {
  /** The other end of a move that the delete has overtaken. */
  readonly otherHostId?: string | undefined;
}

/** The image of a shelved server goes with it, and so does one that its host had not finished. */
async function dropOwnImage({ images }: Compute, tx: Transaction, server: Server): Promise<void> {
  const { other_image_id: imageId, task_state: task, vm_state: state } = server;
  if (imageId === null) return;
  const isShelf = state === 'shelved' || state === 'shelved_offloaded' || task === 'shelving';
  const isSnapshot = task === 'image_snapshot' || task === 'image_backup';
  await tx.lock('image', imageId);
  if (isShelf || (isSnapshot && !(await images.snapshots.isFilled(tx, imageId)))) {
    await images.snapshots.drop(tx, imageId);
  }
}

export async function beginDelete(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  if (server.other_image_id !== null) {
    await tx.lock('compute-quota', server.project_id);
    await dropOwnImage(compute, tx, server);
  }
  if (server.host_id === null) return bury(compute, tx, server);
  const move = await findOpenMove(tx, server.id);
  const deletion = { hostId: server.host_id, otherHostId: move && otherHostOf(move, server) };
  await beginTask(compute, tx, server, KIND, deletion, { task_state: 'deleting', other_image_id: null });
}

/** The row stays, for `changes-since` and the server's history, but without what its user put into it. */
export async function bury(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  const now = compute.clock.now();
  if (countsInQuota(server)) await refundQuota(tx, server.project_id, quotaUsageOf(flavorOf(server), 1));
  await compute.ports.release(tx, server.id);
  await finishAction(compute, tx, server, undefined);
  await updateServer(tx, server.id, now, {
    vm_state: 'deleted',
    task_state: null,
    power_state: POWER_STATE.none,
    host_id: null,
    node_id: null,
    node_build: null,
    deleted_at: now,
    fault: null,
    user_data: null,
    public_key: null,
    metadata: '{}',
    other_image_id: null,
  });
}

/** The guest is still there, with either size or with its old disks kept, so its resize has yet to end. */
async function keepResizeOpen(
  compute: Compute,
  tx: Transaction,
  server: Server,
  move: OpenMove,
  failure: Failure,
): Promise<Outcome<Deletion>> {
  if (server.vm_state === 'resized') return endTask(compute, tx, server, failure);
  await updateMigration(tx, move.id, compute.clock.now(), { status: 'error' });
  return endInError(compute, tx, server, failure);
}

async function destroy(compute: Compute, context: StepContext<Deletion>): Promise<Recorder<Deletion>> {
  const { hostId, otherHostId, epoch } = context.state;
  const [delivery, otherDelivery]: [Delivery, Delivery | undefined] = await Promise.all([
    sendCommand(compute, context, DESTROY),
    otherHostId === undefined ? undefined : sendCommand(compute, context, DESTROY, otherHostId),
  ]);

  return onServer(context, async (tx, server) => {
    const failure = failureOf(compute, hostId, delivery, 'The host could not delete the server.');
    const refusal = delivery.outcome === 'failed' ? failure : undefined;
    const move = await findOpenMove(tx, server.id);
    if (refusal && move && isInPlace(move)) return keepResizeOpen(compute, tx, server, move, refusal);
    if (move)
      await dissolveMove(compute, tx, server, move, {
        epoch,
        isOtherGone: otherDelivery?.outcome === 'done',
      });

    // The guest may still be running, so the server keeps its ports and claim, and can be deleted again.
    if (refusal) {
      const liftedTo = restingState(server) === 'rescued' ? 'rescued' : undefined;
      return endInError(compute, tx, server, { ...refusal, liftedTo });
    }
    await bury(compute, tx, server);
    await vacate(compute, tx, server.id, context.state, delivery.outcome === 'done');
    return DONE;
  });
}

export function deleteWorkflow(compute: Compute): Workflow<Deletion> {
  return { kind: KIND, firstStep: 'destroy', steps: { destroy: (context) => destroy(compute, context) } };
}
