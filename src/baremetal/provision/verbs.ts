import {
  type ApiError,
  badRequest,
  type Caller,
  conflict,
  forbidden,
  isUuid,
  type Reader,
  type Transaction,
  unsupported,
} from '../../platform/index.ts';
import { VERB_STATES, type Verb } from '../../portable/index.ts';
import type { Baremetal } from '../context.ts';
import type { ConfigDrive, Deployment, Node, NodeChange } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/standing.ts';
import type { OrderedStep } from '../ramdisk/ramdisk.ts';
import {
  ADOPT,
  automatedCleaning,
  cleaning,
  INSPECT,
  RESCUE,
  TEARDOWN,
  UNRESCUE,
  VERIFY,
} from './activities.ts';
import { beginDeploy, checkRamdiskJob } from './deploy.ts';
import { abortJob, beginJob } from './job.ts';
import { type ProvisionState, WORKING_STATES } from './states.ts';

export type { Verb };
export const VERBS = Object.keys(VERB_STATES) as Verb[];

const NOT_IN_MAINTENANCE: readonly Verb[] = ['active', 'rebuild', 'rescue', 'unrescue'];

export interface ProvisionOrder {
  readonly verb: Verb;
  readonly caller: Caller;
  readonly configDrive?: ConfigDrive | undefined;
  readonly cleanSteps?: readonly OrderedStep[] | undefined;
}

function wrongState(node: Node, verb: Verb): ApiError {
  return badRequest(
    `The requested action "${verb}" can not be performed on node "${node.id}" while it is in state "${node.provision_state}".`,
  );
}

export function refuseIfProtected(node: Node): void {
  if (node.protected)
    throw forbidden(`Node ${node.id} is protected and cannot be undeployed, rebuilt or deleted`);
}

/** Throws Ironic's refusal unless the node can take the verb now. */
export function checkVerb(node: Node, verb: Verb): void {
  const from: readonly ProvisionState[] = VERB_STATES[verb];
  const isAllowed = from.includes(node.provision_state);
  // Clients try again after a 409, and one that overtakes a job needs no lock.
  if (!isAllowed || !WORKING_STATES.has(node.provision_state)) refuseIfBusy(node);
  if (!isAllowed) throw wrongState(node, verb);
  if (node.maintenance && NOT_IN_MAINTENANCE.includes(verb)) {
    throw badRequest(
      `The provisioning operation can't be performed on node ${node.id} because it's in maintenance mode.`,
    );
  }
  if (verb === 'provide' && node.retired) {
    throw badRequest(`The providing operation can't be performed on node ${node.id} because it is retired.`);
  }
  if (verb === 'rebuild' && node.provision_state === 'error' && node.deployment === null) {
    throw badRequest(
      `Node ${node.id} still has the disks of a tenant who has left. Undeploy it, which cleans them.`,
    );
  }
  if (verb === 'deleted' || verb === 'rebuild') refuseIfProtected(node);
}

export async function deploymentOf(
  bm: Baremetal,
  reader: Reader,
  node: Node,
  order: Omit<ProvisionOrder, 'verb'>,
): Promise<Deployment> {
  const { image_source: source } = node.instance_info;
  const imageId = typeof source === 'string' ? source.replace(/^glance:\/\//, '') : '';
  const isStored = isUuid(imageId) && node.driver !== 'fake-hardware';
  return {
    image: isStored ? await bm.images.resolve(reader, order.caller, imageId) : null,
    configDrive: order.configDrive ?? node.deployment?.configDrive ?? null,
  };
}

/** Powers the node off, parts it from its tenant and cleans it. It overtakes whatever the node is doing. */
export function beginTeardown(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  change?: NodeChange,
): Promise<Node> {
  const activities = [TEARDOWN, automatedCleaning(bm, node)];
  return beginJob(bm, tx, node, { activities, goal: 'available' }, change);
}

async function manage(bm: Baremetal, tx: Transaction, node: Node): Promise<unknown> {
  if (node.provision_state !== 'enroll') {
    return bm.nodes.save(tx, node, { provision_state: 'manageable', step: null, last_error: null });
  }
  return beginJob(bm, tx, node, { activities: [VERIFY], goal: 'manageable' });
}

export async function checkInspectable(bm: Baremetal, tx: Transaction, node: Node): Promise<void> {
  if (node.interfaces.inspect === 'no-inspect')
    throw badRequest(`Node ${node.id} has the inspect interface no-inspect.`);
  await checkRamdiskJob(bm, tx, node, 'inspect');
}

async function begin(bm: Baremetal, tx: Transaction, node: Node, order: ProvisionOrder): Promise<unknown> {
  const { verb, caller, cleanSteps = [] } = order;
  switch (verb) {
    case 'manage':
      return manage(bm, tx, node);
    case 'provide':
      if (node.automated_clean !== false) await checkRamdiskJob(bm, tx, node, 'clean');
      return beginJob(bm, tx, node, { activities: [automatedCleaning(bm, node)], goal: 'available' });
    case 'inspect': {
      await checkInspectable(bm, tx, node);
      const change = { inspection_started_at: bm.clock.now(), inspection_finished_at: null };
      return beginJob(bm, tx, node, { activities: [INSPECT], goal: 'manageable' }, change);
    }
    case 'clean':
      if (cleanSteps.length === 0)
        throw badRequest('"clean_steps" is required when setting target provision state to clean');
      for (const step of cleanSteps) bm.hardware.ramdiskOf(node).checkStep('clean', step);
      await checkRamdiskJob(bm, tx, node, 'clean');
      return beginJob(bm, tx, node, { activities: [cleaning(cleanSteps)], goal: 'manageable' });
    case 'adopt':
      return beginJob(bm, tx, node, { activities: [ADOPT], goal: 'active' }, {}, caller);
    case 'active':
    case 'rebuild':
      return beginDeploy(bm, tx, node, {
        deployment: await deploymentOf(bm, tx, node, order),
        claimant: caller,
      });
    case 'deleted':
      return beginTeardown(bm, tx, node);
    case 'abort': {
      const waiting = {
        'clean wait': 'clean',
        'inspect wait': 'inspect',
        'wait call-back': 'deploy',
      } as const;
      return abortJob(bm, tx, node, { name: waiting[node.provision_state as keyof typeof waiting] });
    }
    case 'rescue':
      if (node.interfaces.rescue === 'no-rescue') throw unsupported('the rescue of a bare-metal node');
      return beginJob(bm, tx, node, { activities: [RESCUE], goal: 'rescue' });
    case 'unrescue':
      return beginJob(bm, tx, node, { activities: [UNRESCUE], goal: 'active' });
  }
}

/** Takes a verb of the bare-metal API. The caller has authorised it. */
export async function beginProvisioning(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  order: ProvisionOrder,
): Promise<void> {
  checkVerb(node, order.verb);
  if (node.server_id !== null) {
    throw conflict(
      `Node ${node.id} belongs to server ${node.server_id}. Rebuild or delete that server instead.`,
    );
  }
  await begin(bm, tx, node, order);
}
