import { createHash } from 'node:crypto';
import type { Fleet } from '../../fleet/index.ts';
import type { GroupMember, HostPort, HostSegment, HostSubnet } from '../../protocol/index.ts';
import { decodePairs } from '../ports/address-pairs.ts';
import { decodeDhcpOptions } from '../ports/dhcp-options.ts';
import { segmentOf } from '../segments/store.ts';
import { layoutOf, type SubnetRow } from '../subnets/store.ts';
import type { PortFacts, SegmentFacts } from './store.ts';

// Rows, as agents receive them. No name that a user chose is among these fields.

export type Placing = Pick<
  HostPort,
  'role' | 'segmentId' | 'active' | 'obstacle' | 'netboot' | 'servesBootFiles'
>;

/** Locally administered, and different on each host. */
function replicaMac(portId: string, host: string): string {
  const hex = createHash('sha256').update(`${portId} ${host}`).digest('hex');
  return `f6${hex.slice(0, 10).replace(/../g, ':$&')}`;
}

export function portItem(port: PortFacts, host: string, placing: Placing): HostPort {
  const isReplica = placing.role === 'router' && !placing.active;
  return {
    ...placing,
    ...(isReplica ? { replicaMacAddress: replicaMac(port.id, host) } : {}),
    macAddress: port.mac_address,
    addresses: port.addresses.map((row) => ({ subnetId: row.subnet_id, address: row.address })),
    enabled: port.admin_state_up === 1 && port.network_up === 1,
    security: port.port_security_enabled
      ? { groupIds: port.groupIds, addressPairs: decodePairs(port.address_pairs) }
      : null,
    dhcpOptions: decodeDhcpOptions(port.dhcp_options),
  };
}

export function memberItem(port: PortFacts): GroupMember | null {
  if (port.groupIds.length === 0) return null;
  const addresses = [...port.addresses, ...decodePairs(port.address_pairs)].map(({ address }) => address);
  return { groupIds: port.groupIds, addresses };
}

function subnetItem(row: SubnetRow): HostSubnet {
  const { gateway, dnsServers, routes } = layoutOf(row);
  return {
    id: row.id,
    ipVersion: row.ip_version,
    cidr: row.cidr,
    gateway,
    dhcp: row.enable_dhcp === 1,
    addressMode: row.ipv6_address_mode,
    advertisementMode: row.ipv6_ra_mode,
    dnsServers,
    routes: routes.map(({ destination, nexthop }) => ({ destination, nextHop: nexthop })),
  };
}

export function segmentItem(
  { directory }: Fleet,
  row: SegmentFacts,
  subnets: readonly SubnetRow[],
  carriers: readonly string[],
): HostSegment {
  const peers = carriers.flatMap((name) => {
    return directory.byName(name)?.report.networks.dataPlane?.tunnelAddress ?? [];
  });
  return {
    networkId: row.network_id,
    segment: segmentOf(row),
    mtu: row.mtu,
    subnets: subnets.map(subnetItem),
    peers: [...new Set(peers)].sort(),
  };
}
