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

type Naming = Pick<ImageOrder, 'name' | 'properties'>;

/** Gives the id of the image, which is active once the server's task has ended. */
export async function beginSnapshot(
  compute: Compute,
  tx: Transaction,
  server: Server,
  { name, properties }: Naming,
  rotation?: Rotation,
): Promise<string> {
  const hostId = requireLiveHost(compute, server, rotation ? 'createBackup' : 'createImage');
  const order: ImageOrder = rotation
    ? { name, type: 'backup', properties: { ...properties, backup_type: rotation.type } }
    : { name, type: 'snapshot', properties };
  const imageId = await reserveImage(compute, tx, server, order);
  const change = {
    task_state: rotation ? 'image_backup' : 'image_snapshot',
    other_image_id: imageId,
  } as const;
  await beginTask(compute, tx, server, KIND, { hostId, imageId, rotation }, change);
  return imageId;
}

export function snapshotServer(
  compute: Compute,
  asker: Asker,
  id: string,
  naming: Naming,
  rotation?: Rotation,
): Promise<string> {
  return acceptRequest(compute, asker, id, rotation ? 'createBackup' : 'createImage', (tx, server) => {
    return beginSnapshot(compute, tx, server, naming, rotation);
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
