import { reachOf } from '../../fleet/index.ts';
import {
  DONE,
  type Outcome,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { claimBatch, planBatch } from '../scheduling/batch.ts';
import type { Target } from '../scheduling/destination.ts';
import { type Placeable, placeServer } from '../scheduling/scheduler.ts';
import { describeFailure, type Failure, finishAction } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import { type Fault, updateServer } from '../servers/store.ts';
import { type Errand, epochAfter, onServer, outcomeOf, sendCommand } from './commands.ts';
import { MOST_HOSTS_TRIED, undoSpawn } from './failed-spawn.ts';
import { guestSpecOf } from './guest-spec.ts';
import { recordPower } from './observe.ts';

const KIND = 'server.build';
const FAILED_HERE = 'failed this build already';

interface Plan {
  readonly target: Target | undefined;
  readonly adminPassword: string;
  readonly failures: readonly { readonly hostId: string; readonly reason: string }[];
}

type Build = Plan & Errand;

export function buildWorkflow(compute: Compute): Workflow<Build> {
  return {
    kind: KIND,
    firstStep: 'spawn',
    steps: {
      spawn: (context) => spawn(compute, context),
      'undo-spawn': (context) =>
        undoSpawn(compute, context, (tx, server) => {
          const build = context.state;
          return tryNextHost(compute, tx, server, build, epochAfter(compute, build.epoch));
        }),
    },
  };
}

/** Places the servers of one request and starts their builds. Those with no host are left in ERROR with the reason. */
export async function beginBuilds(
  compute: Compute,
  tx: Transaction,
  servers: readonly Placeable[],
  { minCount, ...order }: Omit<Plan, 'failures'> & { readonly minCount: number },
): Promise<void> {
  const plan: Plan = { ...order, failures: [] };
  const epoch = epochAfter(compute, 0);
  const [only, ...others] = servers;
  if (only && others.length === 0) {
    const outcome = await tryNextHost(compute, tx, only, plan, epoch);
    if ('next' in outcome) await compute.operations.enqueue(tx, KIND, only.id, outcome.state);
    return;
  }

  const { assignments, refusal } = await planBatch(compute, tx, servers, plan.target, minCount);
  if (refusal) {
    for (const { id } of servers.slice(assignments.length)) await failBuild(compute, tx, id, plan, refusal);
  }
  await claimBatch(compute, tx, assignments);
  for (const { server, host } of assignments) {
    await updateServer(tx, server.id, compute.clock.now(), { host_id: host.id, epoch });
    const build: Build = { ...plan, hostId: host.id, epoch };
    await compute.operations.enqueue(tx, KIND, server.id, build);
  }
}

async function spawn(compute: Compute, context: StepContext<Build>): Promise<Recorder<Build>> {
  const { subject: id, state: build } = context;
  const spec = await compute.db.read((reader) => guestSpecOf(compute, reader, id, build.adminPassword));
  const delivery = await sendCommand(compute, context, { kind: 'create', spec });

  return onServer(context, async (tx, server) => {
    const now = compute.clock.now();
    if (delivery.outcome === 'done') {
      await recordPower(compute, tx, server, { task_state: null, launched_at: now });
      await finishAction(compute, tx, server, undefined);
      return DONE;
    }
    const epoch = epochAfter(compute, build.epoch);
    await updateServer(tx, id, now, { epoch });
    const failures = [...build.failures, { hostId: build.hostId, reason: delivery.reason }];
    return { next: 'undo-spawn', state: { ...build, epoch, failures } };
  });
}

/** The same ports go to each host that is tried. */
async function tryNextHost(
  compute: Compute,
  tx: Transaction,
  server: Placeable,
  plan: Plan,
  epoch: number,
): Promise<Outcome<Build>> {
  if (plan.failures.length >= MOST_HOSTS_TRIED) {
    const message = `Exceeded maximum number of retries. The build failed on ${MOST_HOSTS_TRIED} hosts.`;
    return failBuild(compute, tx, server.id, plan, { message });
  }
  const failedHostIds = plan.failures.map((failure) => failure.hostId);
  const placing = await placeServer(compute, tx, server, {
    target: plan.target,
    isBuild: true,
    exclude: (host) => (failedHostIds.includes(host.id) ? FAILED_HERE : undefined),
  });
  if ('refusal' in placing) return failBuild(compute, tx, server.id, plan, placing.refusal);

  const hostId = placing.host.id;
  await compute.ports.bind(tx, server.id, reachOf(placing.host), compute.zones.of(hostId));
  await updateServer(tx, server.id, compute.clock.now(), { host_id: hostId, epoch });
  return { next: 'spawn', state: { ...plan, hostId, epoch } };
}

async function failBuild(
  compute: Compute,
  tx: Transaction,
  id: string,
  plan: Plan,
  { message, details }: Failure,
): Promise<Outcome<Build>> {
  const lines = plan.failures.map(
    ({ hostId, reason }) => `${compute.fleet.directory.byId(hostId)?.name ?? hostId}: ${reason}`,
  );
  // The hosts that failed are named above, each with its own words.
  lines.push(...(details?.split('\n') ?? []).filter((line) => !line.endsWith(FAILED_HERE)));
  return abandonBuild(compute, tx, id, { message, details: lines.join('\n') || undefined });
}

/** Leaves a server that has no host or node in ERROR, without the ports that were made for it. */
export async function abandonBuild<State>(
  compute: Compute,
  tx: Transaction,
  id: string,
  failure: Failure,
): Promise<Outcome<State>> {
  const fault: Fault = { ...failure, at: compute.clock.now() };
  await compute.ports.release(tx, id);
  await updateServer(tx, id, fault.at, {
    vm_state: 'error',
    task_state: null,
    power_state: POWER_STATE.none,
    host_id: null,
    node_build: null,
    fault: JSON.stringify(fault),
  });
  await finishAction(compute, tx, { id, host_id: null }, fault);
  return outcomeOf(describeFailure(fault));
}
