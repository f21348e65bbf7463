import type { Allocation } from '../../placement/index.ts';
import {
  badRequest,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { requirePublicKey } from '../key-pairs/index.ts';
import { checkDeployable } from '../metal/demands.ts';
import { rebuildOnNode } from '../metal/requests.ts';
import { holdExactly, reclaimInPlace } from '../moves/ownership.ts';
import { checkMetadataQuota } from '../quotas/index.ts';
import { checkBootable } from '../scheduling/demands.ts';
import type { Asker } from '../servers/history.ts';
import { detailsOf, type ServerDetails } from '../servers/lookup.ts';
import { acceptRequest, requireLiveHost } from '../servers/requests.ts';
import { findServer, flavorOf, type Server, type ServerChange, type StoredImage } from '../servers/store.ts';
import { advance, beginTask, type Errand, failureOf, onServer, sendCommand } from './commands.ts';
import { guestSpecOf } from './guest-spec.ts';
import { endInError, endTask } from './observe.ts';

const KIND = 'server.rebuild';

/** What is left undefined stays as it is. */
export interface RebuildOrder {
  readonly imageId: string;
  readonly adminPassword: string;
  readonly keyName: string | null | undefined;
  readonly metadata: Readonly<Record<string, string>> | undefined;
  readonly columns: Pick<
    ServerChange,
    'name' | 'description' | 'hostname' | 'user_data' | 'access_ip_v4' | 'access_ip_v6' | 'auto_disk_config'
  >;
}

/** Set when the new image changes what the server needs. Meanwhile it holds enough for either. */
interface Claims {
  readonly before: readonly Allocation[];
  readonly after: readonly Allocation[];
}

interface Rebuild extends Errand {
  readonly adminPassword: string;
  readonly staysOff: boolean;
  /** The columns that the request changed, as they were. */
  readonly before: ServerChange;
  readonly claims: Claims | undefined;
}

async function keyColumns(
  tx: Transaction,
  userId: string,
  name: RebuildOrder['keyName'],
): Promise<ServerChange> {
  if (name === undefined) return {};
  if (name === null) return { key_name: null, public_key: null };
  const key = await requirePublicKey(tx, userId, name);
  return { key_name: key.name, public_key: JSON.stringify(key) };
}

/** An image can ask for traits, and sets the size of the disk where the flavor does not. */
async function claimsFor(
  compute: Compute,
  tx: Transaction,
  server: Server,
  image: StoredImage,
): Promise<Claims | undefined> {
  const asksForTraits = Object.keys(image.properties ?? {}).some((key) => key.startsWith('trait:'));
  if (image.id === server.image_id || (flavorOf(server).rootDiskGb > 0 && !asksForTraits)) return undefined;
  const claims = await reclaimInPlace(compute, tx, { ...server, image: JSON.stringify(image) });
  if ('refusal' in claims)
    throw badRequest(`The server's host does not suit the image. ${claims.refusal.message}`);
  return claims;
}

/** Gives the server as the request left it. */
export function rebuildServer(
  compute: Compute,
  asker: Asker,
  id: string,
  order: RebuildOrder,
): Promise<ServerDetails> {
  return acceptRequest(compute, asker, id, 'rebuild', async (tx, server) => {
    const hostId = server.node_id === null ? requireLiveHost(compute, server, 'rebuild') : undefined;
    const image = await compute.images.resolve(tx, asker.caller, order.imageId);
    if (hostId === undefined) checkDeployable(flavorOf(server), image);
    else checkBootable(compute, flavorOf(server), image);
    await checkMetadataQuota(tx, server.project_id, Object.keys(order.metadata ?? {}).length, server.user_id);

    const given = Object.entries({
      ...order.columns,
      ...(await keyColumns(tx, asker.caller.userId, order.keyName)),
      metadata: order.metadata && JSON.stringify(order.metadata),
      image_id: image.id,
      image: JSON.stringify(image),
    }).filter(([, value]) => value !== undefined);
    if (hostId === undefined) {
      await rebuildOnNode(compute, tx, server, Object.fromEntries(given), order.adminPassword);
      return detailsOf(compute, tx, (await findServer(tx, id)) as Server);
    }

    const rebuild: Omit<Rebuild, 'epoch'> = {
      hostId,
      adminPassword: order.adminPassword,
      staysOff: server.vm_state === 'stopped',
      before: Object.fromEntries(given.map(([column]) => [column, server[column as keyof Server]])),
      claims: await claimsFor(compute, tx, server, image),
    };
    await beginTask(compute, tx, server, KIND, rebuild, {
      ...Object.fromEntries(given),
      task_state: 'rebuilding',
    });
    return detailsOf(compute, tx, (await findServer(tx, id)) as Server);
  });
}

async function replaceDisks(compute: Compute, context: StepContext<Rebuild>): Promise<Recorder<Rebuild>> {
  const { subject: id, state } = context;
  const spec = await compute.db.read((reader) => guestSpecOf(compute, reader, id, state.adminPassword));
  const delivery = await sendCommand(compute, context, { kind: 'rebuild', spec });
  const failure = failureOf(compute, state.hostId, delivery, 'The host could not rebuild the server.');

  return onServer(context, async (tx, server) => {
    // A host that fails has kept the old disks. One that is silent may yet make the new ones.
    const isAsBefore = delivery.outcome === 'failed';
    if (state.claims && delivery.outcome !== 'unanswered') {
      await holdExactly(compute, tx, server, isAsBefore ? state.claims.before : state.claims.after);
    }
    if (failure) return endInError(compute, tx, server, failure, isAsBefore ? state.before : {});
    return state.staysOff
      ? endTask(compute, tx, server, undefined)
      : advance(compute, tx, server, 'start', state);
  });
}

async function start(compute: Compute, context: StepContext<Rebuild>): Promise<Recorder<Rebuild>> {
  const delivery = await sendCommand(compute, context, { kind: 'start' });
  const failure = failureOf(compute, context.state.hostId, delivery, 'The rebuilt server did not start.');
  return onServer(context, (tx, server) => {
    return failure ? endInError(compute, tx, server, failure) : endTask(compute, tx, server, undefined);
  });
}

export function rebuildWorkflow(compute: Compute): Workflow<Rebuild> {
  return {
    kind: KIND,
    firstStep: 'replace-disks',
    steps: {
      'replace-disks': (context) => replaceDisks(compute, context),
      start: (context) => start(compute, context),
    },
  };
}
