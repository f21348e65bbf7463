import { findNode } from '../../baremetal/index.ts';
import { badRequest, type Reader } from '../../platform/index.ts';
import type { ResolvedDestination } from '../scheduling/destination.ts';
import { findGroup } from '../server-groups/index.ts';
import type { ServerOrder } from '../servers/order.ts';

/** Looks up the node that an order names. A server has its node to itself, so it can be near no other. */
export async function resolveNodeWishes(
  reader: Reader,
  { destination, groupId, hints }: Pick<ServerOrder, 'destination' | 'groupId' | 'hints'>,
): Promise<ResolvedDestination> {
  const group = groupId === undefined ? undefined : await findGroup(reader, groupId);
  if (group?.policy === 'affinity' || hints.sameHost) {
    throw badRequest(
      'A bare-metal server shares its node with no other, so it can have no affinity or same_host hint.',
    );
  }
  const { zone, host: hostName, node: nodeName, forced } = destination;
  const ids = new Set<string>();
  for (const name of [hostName, nodeName].filter((each) => each !== undefined)) {
    const node = await findNode(reader, name);
    if (!node) throw badRequest(`Compute node ${name} could not be found.`);
    ids.add(node.id);
  }
  const [rootId, other] = ids;
  if (other !== undefined) throw badRequest(`Compute node ${nodeName} is not on host ${hostName}.`);
  return {
    target: rootId === undefined ? undefined : { rootId, forced },
    zone: forced ? null : (zone ?? null),
  };
}
