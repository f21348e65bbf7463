import type { AccessSetting, NodePorts, SwitchPort } from '../../network/index.ts';
import type { Reader } from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import type { Node } from '../nodes/node.ts';
import { type NodePort, portsOfNode } from '../nodes/store.ts';

/** What some of a node's NICs should lead to, by their ids. */
export type Destinations = ReadonlyMap<string, Segment>;

export interface SwitchWork {
  readonly settings: readonly AccessSetting[];
  /** Why a NIC that should lead somewhere cannot. */
  readonly obstacle: string | undefined;
}

function switchPortOf(nic: NodePort): SwitchPort | undefined {
  const { switch_info: switchName, port_id: port } = JSON.parse(nic.local_link_connection) ?? {};
  return typeof switchName === 'string' && typeof port === 'string' ? { switchName, port } : undefined;
}

/** Such a NIC that Berth could not close would keep whatever VLAN it was last on. */
function isCabled(nic: NodePort): boolean {
  const link = JSON.parse(nic.local_link_connection) ?? {};
  return link.port_id !== undefined && link.network_type !== 'unmanaged';
}

/** Why Berth cannot set the NIC's switch port. */
export async function linkObstacle(
  ports: NodePorts,
  reader: Reader,
  nic: NodePort,
): Promise<string | undefined> {
  const place = switchPortOf(nic);
  if (!place) return 'its local_link_connection lacks switch_info or port_id';
  return ports.switchPortObstacle(reader, nic.node_id, place);
}

/** The NICs with no destination are closed, unless they name no switch port or an unmanaged one. */
export async function switchWorkFor(
  ports: NodePorts,
  reader: Reader,
  node: Node,
  destinations: Destinations,
): Promise<SwitchWork> {
  const settings = new Map<string, AccessSetting>();
  let first: string | undefined;
  for (const nic of await portsOfNode(reader, node.id)) {
    const [place, segment] = [switchPortOf(nic), destinations.get(nic.id)];
    const key = JSON.stringify(place ?? '').toLowerCase();
    const twin = settings.has(key) ? 'another port of the node names the same one' : undefined;
    const obstacle = twin ?? (await linkObstacle(ports, reader, nic));
    if (place && obstacle === undefined) {
      settings.set(key, { ...place, vlan: segment?.type === 'vlan' ? segment.id : null });
    } else if (segment || twin || isCabled(nic)) {
      first ??= `Berth cannot set the switch port of NIC ${nic.address}: ${obstacle}`;
    }
  }
  return { settings: [...settings.values()], obstacle: first };
}
