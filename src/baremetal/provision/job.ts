import {
  DONE,
  type Outcome,
  type Recorder,
  type StepContext,
  type Transaction,
  type Workflow,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Claimant } from '../nodes/ledger.ts';
import type { Node, NodeChange } from '../nodes/node.ts';
import { findNode } from '../nodes/store.ts';
import { sql } from '../schema.ts';
import { type Activity, OFF, statesOf } from './activities.ts';
import { isRamdisks, moveTo, nameOf, runStage, type Stage, type StageResult } from './stages.ts';
import type { ProvisionState } from './states.ts';

const KIND = 'node.provision';
const STEP = 'run-stage';

/** The way from one resting state to another. */
export interface Job {
  /** What is left to do. None is empty, and the first stage of the first is the one that runs. */
  readonly activities: readonly Activity[];
  readonly goal: ProvisionState;
  /** Set once the job has failed, and only powers the node off. */
  readonly failure?: string;
}

function currentOf({ activities: [activity] }: Job): { activity: Activity; stage: Stage } {
  const stage = activity?.stages[0];
  if (!activity || !stage) throw new Error('A job has nothing left to do.');
  return { activity, stage };
}

/** How the node shows where its job is. */
function progressOf(job: Job): NodeChange {
  const { activity, stage } = currentOf(job);
  const { working, waiting = working } = statesOf(activity.name);
  return {
    provision_state: isRamdisks(stage) ? waiting : working,
    step: stage.kind === 'step' ? stage.step : null,
  };
}

function afterStage(job: Job): Job {
  const { activity } = currentOf(job);
  const stages = activity.stages.slice(1);
  const rest = job.activities.slice(1);
  return { ...job, activities: stages.length > 0 ? [{ ...activity, stages }, ...rest] : rest };
}

/** It takes the place of any operation that the node has. */
export async function beginJob(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  job: Job,
  change: NodeChange = {},
  claimant?: Claimant,
): Promise<Node> {
  await bm.operations.cancel(tx, node.id);
  await bm.operations.enqueue(tx, KIND, node.id, job);
  const begun = {
    ...progressOf(job),
    target_provision_state: job.goal,
    target_power_state: null,
    last_error: null,
  };
  return bm.nodes.save(tx, node, { ...begun, ...change }, claimant);
}

/** Parts the node from its tenant. */
async function vacate(bm: Baremetal, tx: Transaction, node: Node): Promise<NodeChange> {
  await bm.networks.detachAll(tx, node);
  await sql(tx).deleteFrom('node_allocations').where('node_id', '=', node.id).execute();
  return {
    instance_uuid: null,
    instance_info: {},
    server_id: null,
    allocation_id: null,
    deployment: null,
    console_enabled: false,
  };
}

async function endingOf(bm: Baremetal, tx: Transaction, node: Node, { name }: Activity): Promise<NodeChange> {
  if (name === 'teardown') return vacate(bm, tx, node);
  if (name === 'inspect') return { inspection_started_at: null, inspection_finished_at: bm.clock.now() };
  // A server's config drive holds its password, and a rebuild makes a new one.
  return name === 'deploy' && node.server_id !== null ? { deployment: null } : {};
}

async function goOn(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  job: Job,
  done: NodeChange,
): Promise<Outcome<Job>> {
  const { activity } = currentOf(job);
  const next = afterStage(job);
  const change =
    activity.stages.length === 1 ? { ...done, ...(await endingOf(bm, tx, node, activity)) } : done;
  if (next.activities.length > 0) {
    await bm.nodes.save(tx, node, { ...change, ...progressOf(next) });
    return { next: STEP, state: next };
  }
  const state = job.goal === 'available' && node.retired ? 'manageable' : job.goal;
  await bm.nodes.save(tx, node, {
    ...change,
    provision_state: state,
    target_provision_state: null,
    step: null,
  });
  return DONE;
}

/** Leaves the node in the activity's state of failure. Whatever is on its disks keeps it from being handed out. */
async function endInFailure(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  { name }: Pick<Activity, 'name'>,
  reason: string,
  done: NodeChange,
): Promise<Outcome<Job>> {
  let change: NodeChange = { provision_state: statesOf(name).failed, target_provision_state: null };
  // A server's user must be able to get rid of it, whatever the BMC does.
  if (name === 'teardown' && node.server_id !== null) change = { ...change, ...(await vacate(bm, tx, node)) };
  if (name === 'inspect') change = { ...change, inspection_started_at: null };
  if (name === 'clean' && node.step !== null && !node.maintenance) {
    change = { ...change, maintenance: true, maintenance_reason: reason, fault: 'clean failure' };
  }
  await bm.nodes.save(tx, node, { ...done, ...change, last_error: reason });
  return { end: 'failed', reason };
}

/** Cutting the power in the middle of a secure erase can ruin a disk, so a cleaning is left running. */
function powersOffOnFailure({ name }: Pick<Activity, 'name'>): boolean {
  return name === 'deploy' || name === 'inspect';
}

function windingDown({ name }: Pick<Activity, 'name'>, goal: ProvisionState, failure: string): Job {
  return { activities: [{ name, stages: [OFF] }], goal, failure };
}

async function fail(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  job: Job,
  { change = {}, failure }: StageResult,
): Promise<Outcome<Job>> {
  const { activity, stage } = currentOf(job);
  const reason = `${statesOf(activity.name).title} failed at ${nameOf(stage)}. ${failure}`;
  if (activity.name !== 'verify') await moveTo(bm, tx, node, 'nowhere');
  const bmcHasFailed = stage.kind === 'power';
  if (bmcHasFailed || !powersOffOnFailure(activity))
    return endInFailure(bm, tx, node, activity, reason, change);
  await bm.nodes.save(tx, node, { ...change, provision_state: statesOf(activity.name).working });
  return { next: STEP, state: windingDown(activity, job.goal, reason) };
}

/** Ends an activity in which the ramdisk has the work. */
export async function abortJob(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  activity: Pick<Activity, 'name'>,
): Promise<void> {
  const reason = `${statesOf(activity.name).title} was aborted by request.`;
  await moveTo(bm, tx, node, 'nowhere');
  if (powersOffOnFailure(activity)) {
    await beginJob(bm, tx, node, windingDown(activity, node.target_provision_state ?? 'manageable', reason));
    return;
  }
  await bm.operations.cancel(tx, node.id);
  await endInFailure(bm, tx, { ...node, step: null }, activity, reason, {});
}

function recorder(
  bm: Baremetal,
  { subject: id, state: job }: StepContext<Job>,
  result: StageResult,
): Recorder<Job> {
  return async (tx) => {
    const node = await bm.nodes.lock(tx, id);
    if (!node) return DONE;
    if (job.failure !== undefined) {
      return endInFailure(bm, tx, node, currentOf(job).activity, job.failure, result.change ?? {});
    }
    if (result.failure !== undefined) return fail(bm, tx, node, job, result);
    return goOn(bm, tx, node, job, { ...result.change, ...(await result.record?.(tx, node)) });
  };
}

export function provisionWorkflow(bm: Baremetal): Workflow<Job> {
  return {
    kind: KIND,
    firstStep: STEP,
    steps: {
      async [STEP](context) {
        const node = await bm.db.read((reader) => findNode(reader, context.subject));
        if (!node) return async () => DONE;
        return recorder(
          bm,
          context,
          await runStage(bm, node, currentOf(context.state).stage, context.signal),
        );
      },
    },
    refused: (context, failure) => recorder(bm, context, { failure }),
  };
}
