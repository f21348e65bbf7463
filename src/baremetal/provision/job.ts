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
import { type Activity, OFF, statesOf } from './activities.ts';
import { endInFailure, endingOf } from './endings.ts';
import { isRamdisks, moveTo, nameOf, runStage, type Stage, type StageResult } from './stages.ts';
import type { ProvisionState } from './states.ts';

const KIND = 'node.provision';
const STEP = 'run-stage';
const SECURE_ERASURES = ['erase_devices', 'erase_devices_express'];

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

/** Cutting the power in the middle of a secure erase can ruin a disk, so a machine that may be in one is left running. */
function powersOffOnFailure({ name }: Pick<Activity, 'name'>, { step }: Node): boolean {
  if (name === 'clean') return !SECURE_ERASURES.includes(step?.step ?? '');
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
  const offHasFailed = stage.kind === 'power' && stage.to === 'power off';
  // As in Ironic, someone must look at a node whose erasure has failed.
  const needsOperator = activity.name === 'clean' && stage.kind === 'step' && !node.maintenance;
  const maintenance = { maintenance: true, maintenance_reason: reason, fault: 'clean failure' } as const;
  const marked = { ...change, ...(needsOperator && maintenance) };
  if (offHasFailed || !powersOffOnFailure(activity, node)) {
    return endInFailure(bm, tx, node, activity, reason, marked);
  }
  await bm.nodes.save(tx, node, { ...marked, provision_state: statesOf(activity.name).working });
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
  if (powersOffOnFailure(activity, node)) {
    await beginJob(bm, tx, node, windingDown(activity, node.target_provision_state ?? 'manageable', reason));
    return;
  }
  await bm.operations.cancel(tx, node.id);
  await endInFailure(bm, tx, node, activity, reason, { step: null });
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
