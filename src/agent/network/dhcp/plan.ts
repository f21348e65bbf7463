import { createHash } from 'node:crypto';
import type { HostSegment } from '../../../protocol/index.ts';
import { checkedMtu, versionOf } from '../checked.ts';
import { shortId } from '../links.ts';
import { LEG_PREFIX } from '../service.ts';
import type { SpacePlan } from '../spaces/plan.ts';
import { EVERYWHERE } from '../spaces/routes.ts';
import type { Client } from './client.ts';
import { FIRMWARE_TAGS } from './netboot.ts';

/** dnsmasq serves IPv6 only on an interface that has more than a link-local address. No packet ever has this. */
const IPV6_PLACEHOLDER = 'fdbe:7274:6800::1/64';
/** The enterprise number that RFC 5612 sets aside. */
const DUID_ENTERPRISE = 32473;

function digestOf(segment: HostSegment): Buffer {
  return createHash('sha256').update(segment.networkId).digest();
}

/**
 * A network's servers have the same link-local address on every host. So none refuses a request for being meant
 * for another, and a guest that has moved renews with its new host. It stays clear of 169.254.169.0 and above,
 * where clouds have their services.
 */
export function serverAddressOf(segment: HostSegment): string {
  const digest = digestOf(segment);
  return `169.254.${1 + (digest.readUInt8(0) % 168)}.${1 + (digest.readUInt8(1) % 254)}`;
}

export function dhcpPlan(
  segmentId: string,
  segment: HostSegment,
  bridge: string,
  clients: readonly Client[],
): SpacePlan {
  const name = `${LEG_PREFIX.dhcp}${shortId(segmentId)}`;
  const ranges = clients.flatMap((client) => client.ranges);
  const hasIpv6 = ranges.some(({ address }) => versionOf(address) === 6);
  const addresses = [`${serverAddressOf(segment)}/32`, ...(hasIpv6 ? [IPV6_PLACEHOLDER] : [])];
  const duid = [...digestOf(segment).subarray(0, 8)].map((byte) => byte.toString(16).padStart(2, '0'));
  const configuration = [
    `interface=${name}`,
    ...(clients.some((client) => client.boots) ? FIRMWARE_TAGS : []),
    hasSpares(clients) ? 'dhcp-ignore=tag:!known,tag:!pxe' : 'dhcp-ignore=tag:!known',
    // It has no leases when it starts, yet must confirm those that its clients hold.
    'dhcp-authoritative',
    // A machine's firmware and its system give different identifiers.
    'dhcp-ignore-clid',
    'dhcp-ignore-names',
    'no-ping',
    'dhcp-lease-max=1000000',
    `dhcp-duid=${DUID_ENTERPRISE},${duid.join(':')}`,
    ...new Set(ranges.flatMap(({ address, line }) => [`shared-network=${name},${address}`, line])),
    ...new Set(clients.flatMap((client) => client.lines)),
  ];
  return {
    legs: [{ name, bridge, mtu: checkedMtu(segment.mtu), macAddress: null, addresses, announced: [] }],
    routes: [{ destination: EVERYWHERE[4], metric: 1, hops: [{ leg: name }] }],
    settings: ['net.ipv4.ip_forward=0', 'net.ipv6.conf.all.forwarding=0'],
    rules: rulesOf(clients),
    connections: [],
    displaced: [],
    dnsmasq: configuration.join('\n'),
  };
}

function hasSpares(clients: readonly Client[]): boolean {
  return clients.some((client) => client.macAddress === null);
}

/** The server hears only its own clients: dnsmasq would answer some DHCPv6 from anyone, and the kernel ARP. */
function rulesOf(clients: readonly Client[]): string {
  const macs = clients.flatMap((client) => client.macAddress ?? []);
  const known = macs.length > 0 ? `ether saddr { ${macs.join(', ')} } accept` : '';
  const unknown = hasSpares(clients) ? 'meta nfproto ipv4 udp dport 67 accept' : '';
  return `
    table arp berth {
      chain input {
        type filter hook input priority filter; policy drop;
        ${known}
      }
    }
    table inet berth {
      chain input {
        type filter hook input priority filter; policy drop;
        ${known}
        ${unknown}
      }
    }`;
}
