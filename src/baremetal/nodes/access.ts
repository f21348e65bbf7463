import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  conflict,
  notFound,
  projectOf,
  type Reader,
  type Rule,
  type Transaction,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { labelOf, type Node } from './node.ts';
import { findNode } from './store.ts';

/** The project against which the rule is checked: the lessee where it counts and is calling, or else the owner. */
function holderFor(caller: Caller, rule: Rule, node: Node): { projectId: string | null } {
  const isLessee = rule !== policy.node.manage && caller.projectId === node.lessee;
  return { projectId: isLessee ? node.lessee : node.owner };
}

export function seesNode(caller: Caller, node: Node): boolean {
  return allows(caller, policy.node.read, holderFor(caller, policy.node.read, node));
}

export function authorizeOnNode(caller: Caller, rule: Rule, node: Node): void {
  authorize(caller, rule, holderFor(caller, rule, node));
}

/** The project to whose nodes a list is confined, or nothing for a caller who sees all. */
export function confinementOf(caller: Caller): string | undefined {
  return allows(caller, policy.node.readAll) ? undefined : projectOf(caller);
}

function admitted(caller: Caller, rule: Rule, node: Node | undefined, idOrName: string): Node {
  if (!node || !seesNode(caller, node)) throw notFound(`Node ${idOrName} could not be found.`);
  authorizeOnNode(caller, rule, node);
  return node;
}

/** A 404 if the caller may not see the node, and a 403 if it sees it but fails the rule, which is one of `policy.node`. */
export async function requireNode(
  reader: Reader,
  caller: Caller,
  rule: Rule,
  idOrName: string,
): Promise<Node> {
  return admitted(caller, rule, await findNode(reader, idOrName), idOrName);
}

/** As `requireNode`, and holds the node until the transaction ends. */
export async function lockNode(
  bm: Baremetal,
  tx: Transaction,
  caller: Caller,
  rule: Rule,
  idOrName: string,
): Promise<Node> {
  const { id } = await requireNode(tx, caller, rule, idOrName);
  return admitted(caller, rule, await bm.nodes.lock(tx, id), idOrName);
}

/** `what` completes "so ...", as in "it cannot be deleted". */
export function refuseIfServers(node: Node, what: string): void {
  if (node.server_id === null) return;
  throw conflict(`Node ${labelOf(node)} belongs to server ${node.server_id} of the compute API, so ${what}.`);
}
