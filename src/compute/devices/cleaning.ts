import type { Host } from '../../fleet/index.ts';
import type { Provider } from '../../placement/index.ts';
import {
  DONE,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import { LONGEST_CLEANING_MS } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { type Device, deviceOf, needsCleaning } from './device.ts';
import { deleteCleaning, saveCleaning } from './store.ts';

const CLEAN = 'device.clean';
const REVIEW = 'device.review';

/** The host's own time limit ends a cleaning. This one is for a host that says nothing. */
const ANSWER_TIMEOUT_MS = LONGEST_CLEANING_MS + 60_000;

interface Errand {
  readonly hostId: string;
  readonly address: string;
}

/** The caller holds the device's lock. */
export async function beginCleaning(compute: Compute, tx: Transaction, device: Device): Promise<void> {
  const errand: Errand = { hostId: device.host.id, address: device.address };
  await saveCleaning(tx, device.providerId, null);
  await compute.operations.enqueue(tx, CLEAN, device.providerId, errand);
}

/** Gives the reason if the cleaning failed. A host that goes away meanwhile is asked again when it is back. */
async function askHost(
  { fleet }: Compute,
  { state, signal }: StepContext<Errand>,
): Promise<string | undefined> {
  const query = { kind: 'clean-device', address: state.address } as const;
  while (true) {
    await fleet.agents.untilUp(state.hostId, signal);
    const answer = await fleet.agents.query(state.hostId, query, ANSWER_TIMEOUT_MS, signal);
    if ('value' in answer) return undefined;
    const host = fleet.directory.byId(state.hostId);
    if (host && fleet.agents.liveness(host) === 'up') return answer.failure;
  }
}

async function clean(compute: Compute, context: StepContext<Errand>): Promise<Recorder<Errand>> {
  const failure = await askHost(compute, context);
  const { providers } = compute.placement;
  const id = context.subject;
  return async (tx) => {
    // Nobody can claim the device without its release, which cancels this operation and so undoes all of this.
    await providers.lockForEdit(tx, id);
    if (failure !== undefined) {
      await saveCleaning(tx, id, failure);
      return { end: 'failed', reason: failure };
    }
    await deleteCleaning(tx, id);
    await providers.setDeviceReserved(tx, id, false);
    return DONE;
  };
}

/** The transaction that frees a missing device is past the host's lock, so it leaves the rest to this. */
function reviewWorkflow(compute: Compute): Workflow<null> {
  const review = async ({ subject: hostId }: StepContext<null>): Promise<Recorder<null>> => {
    return async (tx) => {
      const host = compute.fleet.directory.byId(hostId);
      if (host) await compute.fleet.hosts.reviewDevices(tx, host);
      return DONE;
    };
  };
  return { kind: REVIEW, firstStep: 'review', steps: { review } };
}

async function onFreed(compute: Compute, tx: Transaction, provider: Provider): Promise<void> {
  const device = deviceOf(compute, provider);
  if (device?.present === false) await compute.operations.enqueue(tx, REVIEW, device.host.id, null);
  if (device?.cleanable && needsCleaning(device)) await beginCleaning(compute, tx, device);
}

async function dropCleaning({ operations }: Compute, tx: Transaction, providerId: string): Promise<void> {
  if (await deleteCleaning(tx, providerId)) await operations.cancel(tx, providerId);
}

async function onHostDeleting(compute: Compute, tx: Transaction, host: Host): Promise<void> {
  for (const id of (await compute.fleet.hosts.devices.of(tx, [host])).keys())
    await dropCleaning(compute, tx, id);
}

/** It must come after the lifecycle's start, because the teardowns that go with a host free devices. */
export function startCleaning(compute: Compute): void {
  const { operations, placement, fleet } = compute;
  operations.register<Errand>({
    kind: CLEAN,
    firstStep: 'clean',
    steps: { clean: (context) => clean(compute, context) },
  });
  operations.register(reviewWorkflow(compute));
  placement.ledger.deviceFreed.register((tx, provider) => onFreed(compute, tx, provider));
  placement.providers.deviceReleased.register((tx, { id }) => dropCleaning(compute, tx, id));
  fleet.hosts.deleting.register((tx, host) => onHostDeleting(compute, tx, host));
}
