import { beginTeardown, labelOf, type Node } from '../../baremetal/index.ts';
import { DONE, type Outcome, type Transaction, type Workflow } from '../../platform/index.ts';
import { reservationOf } from '../bookings/tenure.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { abandonBuild } from '../lifecycle/build.ts';
import { MOST_HOSTS_TRIED } from '../lifecycle/failed-spawn.ts';
import type { Target } from '../scheduling/destination.ts';
import type { Placeable } from '../scheduling/scheduler.ts';
import type { Failure } from '../servers/history.ts';
import { lockServer, type Server, updateServer } from '../servers/store.ts';
import { chooseNodes, FAILED_HERE } from './choice.ts';
import { deployServer } from './deploy.ts';

const KIND = 'server.change-node';

/** A server's `node_build`. */
interface Plan {
  readonly target: Target | undefined;
  readonly adminPassword: string;
  readonly failures: readonly { readonly nodeId: string; readonly reason: string }[];
}

function planOf(server: Server): Plan {
  return JSON.parse(server.node_build ?? 'null');
}

function giveUp(
  compute: Compute,
  tx: Transaction,
  server: Placeable,
  plan: Plan,
  failure: Failure,
): Promise<Outcome<null>> {
  // The nodes that failed are named first, each with its own words.
  const others = (failure.details?.split('\n') ?? []).filter((line) => !line.endsWith(FAILED_HERE));
  const reasons = plan.failures.map(({ reason }) => reason);
  // Details are for admins, but a lease's nodes are its project's to know about.
  const message = [...(reservationOf(server) ? reasons : []), failure.message].join(' ');
  return abandonBuild(compute, tx, server.id, {
    message,
    details: [...reasons, ...others].join('\n') || undefined,
  });
}

async function place(
  compute: Compute,
  tx: Transaction,
  servers: readonly Placeable[],
  plan: Plan,
  minCount: number,
): Promise<void> {
  const failedIds = plan.failures.map(({ nodeId }) => nodeId);
  const { nodes, refusal } = await chooseNodes(compute, tx, servers, {
    target: plan.target,
    minCount,
    failedIds,
  });
  for (const [position, server] of servers.entries()) {
    const node = nodes[position];
    if (node) {
      await updateServer(tx, server.id, compute.clock.now(), {
        node_id: node.id,
        node_build: JSON.stringify(plan),
      });
      await compute.baremetal.networks.attachServer(tx, node, server.id, DEFAULT_ZONE);
      await deployServer(compute, tx, server, node, plan);
    } else if (refusal) {
      await giveUp(compute, tx, server, plan, refusal);
    }
  }
}

/** Claims a node for each server of one request and starts its deploy. Those with none are left in ERROR. */
export function beginNodeBuilds(
  compute: Compute,
  tx: Transaction,
  servers: readonly Placeable[],
  { minCount, ...order }: Omit<Plan, 'failures'> & { readonly minCount: number },
): Promise<void> {
  return place(compute, tx, servers, { ...order, failures: [] }, minCount);
}

/** Notes why the deploy failed, and has the server taken off the node. */
export async function noteFailedDeploy(
  compute: Compute,
  tx: Transaction,
  server: Server,
  node: Node,
): Promise<void> {
  const plan = planOf(server);
  const failures = [...plan.failures, { nodeId: node.id, reason: `${labelOf(node)}: ${node.last_error}` }];
  await updateServer(tx, server.id, compute.clock.now(), {
    node_build: JSON.stringify({ ...plan, failures }),
  });
  await compute.operations.enqueue(tx, KIND, server.id, null);
}

/** The node that failed has let go of the server, which keeps its ports for the next. */
export async function noteLeftNode(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  await updateServer(tx, server.id, compute.clock.now(), { node_id: null });
  await compute.operations.enqueue(tx, KIND, server.id, null);
}

async function moveOn(compute: Compute, tx: Transaction, server: Server): Promise<Outcome<null>> {
  const plan = planOf(server);
  if (server.node_id !== null) {
    const node = (await compute.baremetal.nodes.lock(tx, server.node_id)) as Node;
    await beginTeardown(compute.baremetal, tx, node, { last_error: node.last_error });
  } else if (plan.failures.length >= MOST_HOSTS_TRIED) {
    const message = `Exceeded maximum number of retries. The build failed on ${MOST_HOSTS_TRIED} nodes.`;
    return giveUp(compute, tx, server, plan, { message });
  } else {
    const [reservationId, nodeId] = [reservationOf(server), plan.failures.at(-1)?.nodeId];
    if (reservationId && nodeId) {
      await compute.bookings.deployFailed.run(tx, { serverId: server.id, reservationId, nodeId });
    }
    // A lease names each server's first node only to keep its servers apart.
    await place(compute, tx, [server], plan.target?.isFirstChoice ? { ...plan, target: undefined } : plan, 1);
  }
  return DONE;
}

/** A node's own transaction cannot start that node's next operation, so a failed build goes on from here. */
export function changeNodeWorkflow(compute: Compute): Workflow<null> {
  const whileBuilding =
    (id: string, record: (tx: Transaction, server: Server) => Promise<Outcome<null>>) =>
    async (tx: Transaction): Promise<Outcome<null>> => {
      const server = await lockServer(tx, id);
      return server?.task_state === 'spawning' ? record(tx, server) : DONE;
    };
  return {
    kind: KIND,
    firstStep: 'move-on',
    steps: {
      'move-on': async ({ subject }) => whileBuilding(subject, (tx, server) => moveOn(compute, tx, server)),
    },
    refused: ({ subject }, details) => {
      const failure = { message: 'The build could not go on to another node.', details };
      return whileBuilding(subject, (tx, server) => giveUp(compute, tx, server, planOf(server), failure));
    },
  };
}
