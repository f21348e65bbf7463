import * as Type from 'typebox/type';

/** What a host should have wired, as tables of items by id. An item's references are always in the state too. */
export interface NetworkItems {
  segments: HostSegment;
  ports: HostPort;
  groups: HostGroup;
  /** By port id. The ports, on any host, of the groups that this host's rules name as remote. */
  members: GroupMember;
  routers: HostRouter;
}

export type ItemKind = keyof NetworkItems;
export const ITEM_KINDS: readonly ItemKind[] = ['segments', 'ports', 'groups', 'members', 'routers'];

export type NetworkState = { readonly [Kind in ItemKind]: Map<string, NetworkItems[Kind]> };

/** Null removes an item. */
export type NetworkChanges = { [Kind in ItemKind]?: Record<string, NetworkItems[Kind] | null> };

export interface NetworkUpdate {
  /** Zero is a snapshot, which replaces the whole state. Each later update on a connection is one higher. */
  readonly sequence: number;
  readonly changes: NetworkChanges;
}

/** The wire that a binding chose. */
export type Segment =
  | { readonly type: 'flat'; readonly physicalNetwork: string }
  | { readonly type: 'vlan'; readonly physicalNetwork: string; readonly id: number }
  | { readonly type: 'vxlan'; readonly id: number };

export const MAX_SEGMENT_ID = { vlan: 4094, vxlan: 2 ** 24 - 1 } as const;

export interface HostSegment {
  readonly networkId: string;
  readonly segment: Segment;
  readonly mtu: number;
  readonly subnets: readonly HostSubnet[];
  /** For VXLAN, the tunnel addresses of the hosts that carry it, which may include this one's. */
  readonly peers: readonly string[];
}

export type Ipv6Mode = 'slaac' | 'dhcpv6-stateless' | 'dhcpv6-stateful';

export interface Route {
  readonly destination: string;
  readonly nextHop: string;
}

export interface HostSubnet {
  readonly id: string;
  readonly ipVersion: 4 | 6;
  readonly cidr: string;
  readonly gateway: string | null;
  readonly dhcp: boolean;
  /** How guests learn their IPv6 addresses. */
  readonly addressMode: Ipv6Mode | null;
  /** What a router's advertisements tell them. With none, Berth's routers send none. */
  readonly advertisementMode: Ipv6Mode | null;
  readonly dnsServers: readonly string[];
  readonly routes: readonly Route[];
}

/**
 * - `guest`: a tap, when a guest on this host has the port.
 * - `router`: an interface or the gateway of a router on this host.
 * - `floating`: holds a floating IP of a router on this host, and has no interface of its own.
 * - `outside`: a machine on the physical network that no host holds. This host only answers its DHCP requests.
 */
export type PortRole = 'guest' | 'router' | 'floating' | 'outside';

export interface HostPort {
  readonly role: PortRole;
  readonly segmentId: string;
  readonly macAddress: string;
  readonly addresses: readonly { readonly subnetId: string; readonly address: string }[];
  /** False for a binding that is only prepared, as on the target of a move. */
  readonly active: boolean;
  /**
   * Only on an interface of a distributed router that lives on another host. This host then runs a replica, which
   * routes its own guests' traffic between the router's subnets, and sends from this MAC.
   */
  readonly replicaMacAddress?: string;
  /** False while the port, or its network, is administratively down. It then carries nothing. */
  readonly enabled: boolean;
  /** Why the port has no connectivity whatever this host does, as when its VLAN is not on the switch yet. */
  readonly obstacle: string | null;
  /** Null turns off both anti-spoofing and security groups. */
  readonly security: PortSecurity | null;
  readonly dhcpOptions: readonly DhcpOption[];
  /** Only on an `outside` port, whose machine is to boot from the network. */
  readonly netboot?: Netboot;
  /** Only on an `outside` port. This host takes its MAC and address, and serves iPXE there by TFTP. */
  readonly servesBootFiles?: boolean;
}

export interface Netboot {
  /** Where iPXE is sent. */
  readonly scriptUrl: string;
  /** The address from which PXE firmware fetches iPXE. */
  readonly fileServer: string;
  /** The port's MAC means nothing: its address is for any PXE client that has no port. */
  readonly isSpare: boolean;
}

export interface PortSecurity {
  readonly groupIds: readonly string[];
  /** Further sources that the port may send from. An address is one IP address or a CIDR. */
  readonly addressPairs: readonly { readonly macAddress: string; readonly address: string }[];
}

/** The name is a key of `DHCP_OPTIONS`, or an option's number. */
export interface DhcpOption {
  readonly ipVersion: 4 | 6;
  readonly name: string;
  readonly value: string;
}

export interface HostGroup {
  readonly rules: readonly HostRule[];
}

/** Allows new connections that match all of its parts. Null matches anything. */
export interface HostRule {
  readonly direction: 'ingress' | 'egress';
  readonly ipVersion: 4 | 6;
  /** An IP protocol number. */
  readonly protocol: number | null;
  /** Destination ports, both ends included. Only with TCP, UDP, SCTP, DCCP or UDP-Lite. */
  readonly ports: { readonly first: number; readonly last: number } | null;
  /** Only with ICMP or ICMPv6. */
  readonly icmp: { readonly type: number; readonly code: number | null } | null;
  readonly remoteCidr: string | null;
  readonly remoteGroupId: string | null;
}

export interface GroupMember {
  readonly groupIds: readonly string[];
  /** IP addresses and CIDRs. */
  readonly addresses: readonly string[];
}

export interface HostRouter {
  /** False while it is administratively down. It then forwards nothing. */
  readonly enabled: boolean;
  readonly interfacePortIds: readonly string[];
  readonly gateway: { readonly portId: string; readonly snat: boolean } | null;
  readonly routes: readonly Route[];
  readonly floatingIps: readonly {
    readonly portId: string;
    readonly address: string;
    readonly fixedAddress: string;
  }[];
}

/** What a host has made of a port. It need not mention one that is neither wired nor at fault. */
export const PORT_REPORT = Type.Object({
  portId: Type.String({ format: 'uuid' }),
  wired: Type.Boolean(),
  fault: Type.Optional(Type.String()),
});

export type PortReport = Type.Static<typeof PORT_REPORT>;

export function emptyNetworkState(): NetworkState {
  return { segments: new Map(), ports: new Map(), groups: new Map(), members: new Map(), routers: new Map() };
}

export function applyNetworkUpdate(state: NetworkState, { sequence, changes }: NetworkUpdate): void {
  for (const kind of ITEM_KINDS) {
    const items: Map<string, unknown> = state[kind];
    if (sequence === 0) items.clear();
    for (const [id, item] of Object.entries(changes[kind] ?? {})) {
      if (item === null) items.delete(id);
      else items.set(id, item);
    }
  }
}
