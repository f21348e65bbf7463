import type { Transaction, Workflow } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Asker } from '../servers/history.ts';
import { acceptRequest, requireLiveHost } from '../servers/requests.ts';
import type { Server } from '../servers/store.ts';
import { type Capture, capture, type ImageOrder, reserveImage } from './capture.ts';
import { beginTask, onServer, streamingStep } from './commands.ts';
import { endTask } from './observe.ts';

const KIND = 'server.snapshot';

/** Of the server's backups of one type, only the newest few are kept. */
export interface Rotation {
  readonly type: string;
  readonly keep: number;
}

interface Snapshot extends Capture {
  readonly rotation: Rotation | undefined;
}

/** Gives the id of the image, which is active once the server's task has ended. */
export function snapshotServer(
  compute: Compute,
  asker: Asker,
  id: string,
  { name, properties }: Pick<ImageOrder, 'name' | 'properties'>,
  rotation?: Rotation,
): Promise<string> {
  const request = rotation ? 'createBackup' : 'createImage';
  const order: ImageOrder = rotation
    ? { name, type: 'backup', properties: { ...properties, backup_type: rotation.type } }
    : { name, type: 'snapshot', properties };
  return acceptRequest(compute, asker, id, request, async (tx, server) => {
    const hostId = requireLiveHost(compute, server, request);
    const imageId = await reserveImage(compute, tx, server, order);
    const task = rotation ? 'image_backup' : 'image_snapshot';
    await beginTask(
      compute,
      tx,
      server,
      KIND,
      { hostId, imageId, rotation },
      { task_state: task, other_image_id: imageId },
    );
    return imageId;
  });
}

async function rotate(
  { images }: Compute,
  tx: Transaction,
  server: Server,
  rotation: Rotation,
): Promise<void> {
  const marks = { image_type: 'backup', instance_uuid: server.id, backup_type: rotation.type };
  const backups = await images.snapshots.matching(tx, server.project_id, marks);
  for (const imageId of backups.slice(rotation.keep)) await images.snapshots.drop(tx, imageId);
}

export function snapshotWorkflow(compute: Compute): Workflow<Snapshot> {
  const step = streamingStep<Snapshot>(compute, 'capture', async (context, pipeId) => {
    const { imageId, rotation } = context.state;
    const failure = await capture(compute, context, pipeId);
    return onServer(context, async (tx, server) => {
      if (failure) await compute.images.snapshots.drop(tx, imageId);
      else if (rotation) await rotate(compute, tx, server, rotation);
      return endTask(compute, tx, server, failure, { other_image_id: null });
    });
  });
  return { kind: KIND, firstStep: 'capture', steps: { capture: step } };
}
