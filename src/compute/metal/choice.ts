import {
  allNodes,
  findNode,
  labelOf,
  type Node,
  nodesById,
  planDeploy,
  resourceClassOf,
  whyNotReady,
} from '../../baremetal/index.ts';
import type { BootImage } from '../../image/index.ts';
import type { ClaimFinder } from '../../placement/index.ts';
import { ApiError, seedOf, type Transaction } from '../../platform/index.ts';
import { type TenureRule, tenureRule } from '../bookings/rule.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { tooFew } from '../scheduling/batch.ts';
import type { Target } from '../scheduling/destination.ts';
import { type Rejection, reasonFor, refusalOf } from '../scheduling/refusal.ts';
import type { Placeable } from '../scheduling/scheduler.ts';
import type { Failure } from '../servers/history.ts';
import { flavorOf, imageOf } from '../servers/store.ts';
import { instanceInfoOf, nodeGroupOf, whyUnsuited } from './demands.ts';

export const FAILED_HERE = 'failed this build already';

export interface NodeConstraints {
  readonly target: Target | undefined;
  readonly minCount: number;
  readonly failedIds?: readonly string[];
}

export interface NodeChoice {
  /** Locked, for the first servers: none, or at least as many as the request insists on. */
  readonly nodes: readonly Node[];
  /** Why the others have none. */
  readonly refusal: Failure | undefined;
}

type NodeTest = (node: Node) => Promise<Rejection | undefined>;

async function testFor(
  { baremetal }: Compute,
  tx: Transaction,
  server: Placeable,
  finder: ClaimFinder,
  tenure: TenureRule,
  failedIds: readonly string[],
): Promise<NodeTest> {
  const [flavor, image] = [flavorOf(server), imageOf(server) as BootImage];
  const cannotCarry = await baremetal.networks.nodeCheck(tx, server.id);
  const deploy = { instance_info: instanceInfoOf(flavor, image), deployment: { image, configDrive: null } };
  const zone = server.pinned_zone ?? DEFAULT_ZONE;

  const whyNot = async (node: Node): Promise<string | undefined> => {
    if (zone !== DEFAULT_ZONE) return `are outside zone ${zone}`;
    if (failedIds.includes(node.id)) return FAILED_HERE;
    const barred = tenure.refuses(node.id);
    if (barred) return barred;
    if ((node.lessee ?? server.project_id) !== server.project_id) return 'are leased to another project';
    const unready = whyNotReady(node);
    if (unready) return unready;
    if (node.target_power_state !== null) return 'are in a power change';
    const shortfall = finder.shortfallOn(node.id);
    if (shortfall)
      return shortfall.kind === 'room' ? 'are in use' : reasonFor(shortfall, { devices: [] }).phrase;
    return whyUnsuited(node, flavor, image) ?? cannotCarry(node);
  };
  return async (node) => {
    const phrase = await whyNot(node);
    if (phrase !== undefined) return { host: { name: labelOf(node) }, phrase };
    try {
      await planDeploy(baremetal, tx, { ...node, ...deploy });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // The cause may name the node's BMC, so it goes where only an admin sees it.
      return { host: { name: `${labelOf(node)} (${error.message})` }, phrase: 'cannot run this deploy' };
    }
  };
}

async function explain(
  tx: Transaction,
  server: Placeable,
  test: NodeTest,
  onlyIds: readonly string[] | undefined,
  noun: string | undefined,
  chosen: readonly Node[],
): Promise<Failure> {
  const [resourceClass] = nodeGroupOf(flavorOf(server), imageOf(server)).resources.keys();
  const isOfClass = (node: Node): boolean => resourceClassOf(node.resource_class ?? '') === resourceClass;
  const chosenIds = new Set(chosen.map(({ id }) => id));
  const rejections: Rejection[] = [];
  const nodes = onlyIds ? (await nodesById(tx, onlyIds)).values() : (await allNodes(tx)).filter(isOfClass);
  for (const node of nodes) {
    const host = { name: labelOf(node) };
    if (!isOfClass(node)) rejections.push({ host, phrase: `lack the class ${resourceClass}` });
    else if (chosenIds.has(node.id)) rejections.push({ host, phrase: 'are needed by the same request' });
    else rejections.push((await test(node)) ?? { host, phrase: 'changed while the request was decided' });
  }
  return refusalOf(rejections, noun ?? `${resourceClass} node`);
}

function rotated(ids: readonly string[], seed: number): string[] {
  const start = seed % Math.max(1, ids.length);
  return [...ids.slice(start), ...ids.slice(0, start)];
}

/** Finds a node for each of one request's servers, which are all alike. The index proposes, and the node's row decides. */
export async function chooseNodes(
  compute: Compute,
  tx: Transaction,
  servers: readonly Placeable[],
  constraints: NodeConstraints,
): Promise<NodeChoice> {
  const { target, minCount, failedIds = [] } = constraints;
  const [first] = servers;
  if (!first) return { nodes: [], refusal: undefined };
  const group = nodeGroupOf(flavorOf(first), imageOf(first));
  const finder = compute.placement.finderFor({
    groups: [group],
    managedClasses: new Set(group.resources.keys()),
  });
  const tenure = await tenureRule(compute, tx, first.tenure, [group]);
  const test = await testFor(compute, tx, first, finder, tenure, failedIds);
  const onlyIds = target ? [target.rootId] : tenure.rootIds;

  const nodes: Node[] = [];
  // The server's id is the seed, so rival boots start in different places.
  const seed = seedOf(first.id);
  for (const id of onlyIds ? rotated(onlyIds, seed) : finder.likelyRoots(seed)) {
    if (tenure.refuses(id) || !finder.claimOn(id)) continue;
    const seen = await findNode(tx, id);
    if (!seen || (await test(seen))) continue;
    const node = await compute.baremetal.nodes.lock(tx, id);
    if (node && !(await test(node))) nodes.push(node);
    if (nodes.length === servers.length) return { nodes, refusal: undefined };
  }
  const noun = target ? 'node' : onlyIds && 'reserved node';
  const refusal = await explain(tx, first, test, onlyIds, noun, nodes);
  return nodes.length >= minCount
    ? { nodes, refusal }
    : { nodes: [], refusal: tooFew(refusal, nodes.length, minCount) };
}
