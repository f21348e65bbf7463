import type { Duplex } from 'node:stream';
import type { Delivery } from '../../fleet/index.ts';
import { messageOf, type StepContext, type Transaction } from '../../platform/index.ts';
import { SNAPSHOT_CHANNEL } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import type { Failure } from '../servers/history.ts';
import { flavorOf, imageOf, type Server } from '../servers/store.ts';
import { failureOf, type Streaming, sendCommand } from './commands.ts';

// How a guest's root disk becomes an image, for snapshots, backups and shelving alike.

export interface Capture extends Streaming {
  readonly imageId: string;
}

export interface ImageOrder {
  readonly name: string;
  readonly type: 'snapshot' | 'backup';
  readonly properties: Readonly<Record<string, string>>;
  readonly protected?: boolean;
}

/** These describe how the server's own image was made, and would be false of the next. */
const NOT_INHERITED = new Set([
  'backup_type',
  'img_signature',
  'img_signature_hash_method',
  'img_signature_key_type',
]);

export function reserveImage(
  compute: Compute,
  tx: Transaction,
  server: Server,
  order: ImageOrder,
): Promise<string> {
  const source = imageOf(server);
  const inherited = Object.entries(source.properties ?? {}).filter(([name]) => !NOT_INHERITED.has(name));
  const origin = {
    image_type: order.type,
    instance_uuid: server.id,
    base_image_ref: server.image_id,
    user_id: server.user_id,
  };
  const host = compute.fleet.directory.byId(server.host_id ?? '');
  return compute.images.snapshots.reserve(tx, {
    owner: server.project_id,
    name: order.name,
    protected: order.protected ?? false,
    diskFormat: host?.report.hypervisor.snapshotFormat ?? 'qcow2',
    minDiskGb: Math.max(flavorOf(server).rootDiskGb, source.minDiskGb ?? 0),
    minRamMb: source.minRamMb ?? 0,
    properties: new Map([...inherited, ...Object.entries({ ...order.properties, ...origin })]),
  });
}

/** The end of a stream does not show that it is whole. The host's answer does. */
async function* confirmedChunks(channel: Promise<Duplex>, answer: Promise<Delivery>): AsyncIterable<Buffer> {
  const stream = await channel;
  yield* stream.iterator({ destroyOnReturn: false });
  stream.end();
  if ((await answer).outcome !== 'done') throw new Error('The host did not finish.');
}

/** Fills the image with the guest's disk, or says why it could not. */
export async function capture(
  compute: Compute,
  context: StepContext<Capture>,
  pipeId: string,
): Promise<Failure | undefined> {
  const { hostId, imageId } = context.state;
  const { snapshots } = compute.images;
  if (await compute.db.read((reader) => snapshots.isFilled(reader, imageId))) return undefined;

  const pipe = compute.fleet.pipes.toHost(hostId, pipeId);
  const channel = pipe.open(SNAPSHOT_CHANNEL);
  const answer = sendCommand(compute, context, { kind: 'snapshot', pipe: pipe.id });
  let hasOpened = false;
  channel.then(
    () => {
      hasOpened = true;
    },
    () => undefined,
  );
  // Closing the pipe ends the other side. A host that has done this command before answers without opening it.
  const closeIfIdle = ({ outcome }: Delivery): void => {
    if (outcome !== 'done' || !hasOpened) pipe.close();
  };
  answer.then(closeIfIdle, pipe.close);
  const problem = await snapshots.fill(imageId, confirmedChunks(channel, answer)).catch(messageOf);
  pipe.close();

  const failure = failureOf(compute, hostId, await answer, 'The snapshot could not be made.');
  if (problem === undefined) return failure;
  return {
    message: 'The snapshot could not be made.',
    details: [failure?.details ?? [], problem].flat().join('\n'),
  };
}
