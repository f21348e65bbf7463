import { reachOf } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  badRequest,
  conflict,
  type Outcome,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import type { GuestImage } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { requireHostNamed } from '../moves/destinations.ts';
import type { Target } from '../scheduling/destination.ts';
import { placeServer } from '../scheduling/scheduler.ts';
import { lockGroupOf } from '../server-groups/index.ts';
import type { Asker, Failure } from '../servers/history.ts';
import { acceptRequest, requireLiveHost } from '../servers/requests.ts';
import { type Server, updateServer } from '../servers/store.ts';
import { advance, beginTask, type Errand, failureOf, onServer, sendCommand } from './commands.ts';
import { MOST_HOSTS_TRIED, undoSpawn } from './failed-spawn.ts';
import { guestImageOf, guestSpecOf } from './guest-spec.ts';
import { endTask } from './observe.ts';
import { unclearedHosts } from './teardown.ts';

const UNSHELVE = 'server.unshelve';
const IN_PLACE = 'server.unshelve-in-place';
const NOT_STARTED = 'The server could not be started.';

export interface UnshelveOrder {
  /** Null frees the server from its zone. */
  readonly zone: string | null | undefined;
  readonly hostName: string | undefined;
}

interface Unshelving extends Errand {
  readonly image: GuestImage;
  readonly target: Target | undefined;
  readonly failures: readonly { readonly hostId: string; readonly details: string | undefined }[];
}

function targetOf(
  compute: Compute,
  asker: Asker,
  server: Server,
  hostName: string | undefined,
): Target | undefined {
  if (hostName === undefined) return undefined;
  authorize(asker.caller, policy.server.move);
  const host = requireHostNamed(compute, hostName);
  if (server.pinned_zone !== null && compute.zones.of(host.id) !== server.pinned_zone) {
    throw conflict(`Host "${hostName}" is not in the availability zone "${server.pinned_zone}".`);
  }
  return { rootId: host.providerId, forced: false };
}

export function unshelveServer(
  compute: Compute,
  asker: Asker,
  id: string,
  order: UnshelveOrder,
): Promise<void> {
  const { zone, hostName } = order;
  return acceptRequest(compute, asker, id, 'unshelve', async (tx, stored) => {
    if (stored.vm_state === 'shelved') {
      if (zone !== undefined || hostName !== undefined) {
        throw conflict(
          `Instance ${id} must be SHELVED_OFFLOADED to be given an availability zone or a host.`,
        );
      }
      const errand = { hostId: requireLiveHost(compute, stored, 'unshelve') };
      return beginTask(compute, tx, stored, IN_PLACE, errand, { task_state: 'unshelving' });
    }
    if (zone && !compute.zones.has(zone))
      throw badRequest('The requested availability zone is not available');
    const server = { ...stored, pinned_zone: zone === undefined ? stored.pinned_zone : zone };
    const target = targetOf(compute, asker, server, hostName);
    const image = await compute.images.resolveOwn(tx, server.other_image_id ?? '');
    if (!image) throw conflict(`Cannot 'unshelve' instance ${id}: the image of its disk has been deleted.`);

    await updateServer(tx, id, compute.clock.now(), { pinned_zone: server.pinned_zone });
    await lockGroupOf(tx, server);
    const plan = { hostId: '', epoch: server.epoch, image: guestImageOf(image), target, failures: [] };
    const outcome = await tryNextHost(compute, tx, server, plan);
    if ('next' in outcome) await compute.operations.enqueue(tx, UNSHELVE, id, outcome.state);
  });
}

/** The image is kept until a host has started the server, so a failure leaves it shelved as it was. */
async function tryNextHost(
  compute: Compute,
  tx: Transaction,
  server: Server,
  plan: Unshelving,
): Promise<Outcome<Unshelving>> {
  const { target, failures } = plan;
  const stayShelved = async ({ message, details }: Failure): Promise<Outcome<Unshelving>> => {
    const lines = [details, ...failures.map((failure) => failure.details)].filter(Boolean);
    await compute.ports.unbind(tx, server.id);
    const failure = { message, details: lines.join('\n') };
    return endTask(compute, tx, { ...server, host_id: null }, failure, { host_id: null });
  };
  if (failures.length >= MOST_HOSTS_TRIED) return stayShelved({ message: NOT_STARTED });

  const isUncleared = await unclearedHosts(tx, server.id);
  const placing = await placeServer(compute, tx, server, {
    target,
    exclude: (host) =>
      failures.some(({ hostId }) => hostId === host.id) ? 'failed to start it' : isUncleared(host),
  });
  if ('refusal' in placing) return stayShelved(placing.refusal);

  const hostId = placing.host.id;
  await compute.ports.bind(tx, server.id, reachOf(placing.host), compute.zones.of(hostId));
  return advance(
    compute,
    tx,
    server,
    'spawn',
    { ...plan, hostId },
    { host_id: hostId, task_state: 'unshelving' },
  );
}

async function finish<State>(compute: Compute, tx: Transaction, server: Server): Promise<Outcome<State>> {
  await compute.images.snapshots.drop(tx, server.other_image_id ?? '');
  return endTask(compute, tx, { ...server, vm_state: 'active' }, undefined, { other_image_id: null });
}

async function spawn(compute: Compute, context: StepContext<Unshelving>): Promise<Recorder<Unshelving>> {
  const { subject: id, state } = context;
  const spec = await compute.db.read((reader) => guestSpecOf(compute, reader, id, null));
  const delivery = await sendCommand(compute, context, {
    kind: 'create',
    spec: { ...spec, image: state.image },
  });
  const failure = failureOf(compute, state.hostId, delivery, NOT_STARTED);
  return onServer(context, (tx, server) => {
    if (!failure) return finish(compute, tx, server);
    const failures = [...state.failures, { hostId: state.hostId, details: failure.details }];
    return advance(compute, tx, server, 'undo-spawn', { ...state, failures });
  });
}

export function unshelveWorkflow(compute: Compute): Workflow<Unshelving> {
  return {
    kind: UNSHELVE,
    firstStep: 'spawn',
    steps: {
      spawn: (context) => spawn(compute, context),
      'undo-spawn': (context) =>
        undoSpawn(compute, context, (tx, server) => tryNextHost(compute, tx, server, context.state)),
    },
  };
}

/** For a server that never left its host. */
export function unshelveInPlaceWorkflow(compute: Compute): Workflow<Errand> {
  return {
    kind: IN_PLACE,
    firstStep: 'start',
    steps: {
      async start(context) {
        const delivery = await sendCommand(compute, context, { kind: 'start' });
        const failure = failureOf(compute, context.state.hostId, delivery, NOT_STARTED);
        return onServer(context, (tx, server) => {
          return failure ? endTask(compute, tx, server, failure) : finish(compute, tx, server);
        });
      },
    },
  };
}
