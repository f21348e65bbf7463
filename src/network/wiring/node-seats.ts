import type { Reader } from '../../platform/index.ts';
import type { HostPort } from '../../protocol/index.ts';
import { type Anchor, cabledPortsOn } from '../nodes/store.ts';
import type { PortFacts } from './store.ts';

// A bare-metal node has no agent. Its ports go to the gateway that has their segment's anchor, which answers their DHCP.

export type Seating = Pick<HostPort, 'role' | 'netboot' | 'servesBootFiles'> & {
  readonly host: string;
  /** As that host should see it. */
  readonly port: PortFacts;
};

/** The ports that depend on an anchor which has changed. */
export async function anchoredPortIds(
  reader: Reader,
  anchors: readonly Anchor[],
  changedIds: readonly string[],
): Promise<string[]> {
  const networkIds = anchors.filter(({ id }) => changedIds.includes(id)).map((anchor) => anchor.network_id);
  return (await cabledPortsOn(reader, networkIds)).map((port) => port.id);
}

function nodeSeating(port: PortFacts, anchor: Anchor | undefined): Seating | undefined {
  if (port.node_link !== 'cabled' || !anchor?.host) return undefined;
  const mac = port.boot_mac ?? port.mac_address;
  const seating: Seating = {
    host: anchor.host,
    role: 'outside',
    port: { ...port, mac_address: mac, port_security_enabled: 0 },
  };
  if (port.boot_url === null || anchor.address === null) return seating;
  const netboot = { scriptUrl: port.boot_url, fileServer: anchor.address, isSpare: port.boot_mac === null };
  return { ...seating, netboot };
}

/** Which host is told of a port's binding on `host`, and as what. `anchor` is that of the binding's segment. */
export function seatingOf(port: PortFacts, host: string, anchor: Anchor | undefined): Seating | undefined {
  const { role } = port;
  if (role === 'anchor') return { host, port, role: 'outside', servesBootFiles: port.addresses.length > 0 };
  if (role === 'netboot' || role === 'spare' || port.node_id !== null) return nodeSeating(port, anchor);
  return { host, port, role };
}
