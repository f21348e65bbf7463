import { badRequest, type Reader, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Claimant } from '../nodes/ledger.ts';
import type { Deployment, Node, NodeChange } from '../nodes/node.ts';
import { type OrderedStep, WRITE_IMAGE } from '../ramdisk/ramdisk.ts';
import { sql } from '../schema.ts';
import { deploying } from './activities.ts';
import { beginJob } from './job.ts';

export interface DeployOrder {
  readonly deployment: Deployment;
  readonly claimant: Claimant;
  /** Saved with the start of the deploy. */
  readonly change?: NodeChange;
  readonly staysOff?: boolean;
}

/** Throws a 400 unless the node's settings and the site's would let it boot the ramdisk for this job. */
export async function checkRamdiskJob(
  bm: Baremetal,
  reader: Reader,
  node: Node,
  job: 'deploy' | 'clean' | 'inspect',
): Promise<void> {
  bm.hardware.bmcOf(node);
  bm.hardware.ramdiskOf(node).check(node, job);
  await bm.networks.checkProvisioning(reader, node, job);
}

function instanceTraitsOf(node: Node): string[] {
  const { traits = [] } = node.instance_info;
  if (!Array.isArray(traits)) throw badRequest('instance_info.traits must be a list of traits.');
  const lacking = traits.filter((trait) => !node.traits.includes(trait));
  if (lacking.length > 0) {
    throw badRequest(
      `Cannot specify instance traits that are not also set on the node: ${lacking.join(', ')}.`,
    );
  }
  return traits;
}

/** The image is written, and the templates that the instance's traits name run before or after it by priority. */
async function deployStepsOf(bm: Baremetal, reader: Reader, node: Node): Promise<OrderedStep[]> {
  const traits = instanceTraitsOf(node);
  if (traits.length === 0) return [WRITE_IMAGE];
  const templates = await sql(reader)
    .selectFrom('deploy_templates')
    .select('steps')
    .where('name', 'in', traits)
    .execute();
  const asked = templates.flatMap(({ steps }): OrderedStep[] => JSON.parse(steps));
  if (asked.some(({ step }) => step === WRITE_IMAGE.step)) {
    throw badRequest(`A deploy template cannot change the step ${WRITE_IMAGE.step}.`);
  }
  const enabled = asked.filter(({ priority }) => priority !== 0);
  for (const step of enabled) bm.hardware.ramdiskOf(node).checkStep('deploy', step);
  return [WRITE_IMAGE, ...enabled].sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0));
}

/** Throws a 400 for a deploy that could not work. It changes nothing. */
export async function planDeploy(bm: Baremetal, reader: Reader, node: Node): Promise<OrderedStep[]> {
  await checkRamdiskJob(bm, reader, node, 'deploy');
  return deployStepsOf(bm, reader, node);
}

/** The caller has checked the node's state. */
export async function beginDeploy(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  order: DeployOrder,
): Promise<Node> {
  const change = { ...order.change, deployment: order.deployment };
  const steps = await planDeploy(bm, tx, { ...node, ...change });
  const job = { activities: [deploying(steps, order.staysOff ?? false)], goal: 'active' } as const;
  return beginJob(bm, tx, node, job, change, order.claimant);
}
