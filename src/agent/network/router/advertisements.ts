import type { Ipv6Mode } from '../../../protocol/index.ts';
import { checkedBlock, checkedMtu } from '../checked.ts';
import { dnsServerList } from '../dhcp/values.ts';
import type { RouterInterface } from './layout.ts';

const INTERVAL_SECONDS = 60;
const ROUTER_LIFETIME_SECONDS = 1800;

/** dnsmasq's words for the flags: autonomous; autonomous and other; managed and other. */
const RANGE_MODE: Readonly<Record<Ipv6Mode, string>> = {
  slaac: 'ra-only',
  'dhcpv6-stateless': 'ra-stateless',
  'dhcpv6-stateful': 'static',
};

/** The configuration of a dnsmasq that sends router advertisements, or null if no subnet asks for them. */
export function advertisements(inside: readonly RouterInterface[]): string | null {
  const lines = inside.flatMap(({ name, segment, addresses }) => {
    const ranges = addresses.flatMap(({ address, subnet }) => {
      if (subnet.ipVersion !== 6 || !subnet.advertisementMode) return [];
      // dnsmasq takes no range wider than a /64.
      const length = Math.max(checkedBlock(subnet.cidr).length, 64);
      const line = `dhcp-range=set:${name},${address},${RANGE_MODE[subnet.advertisementMode]},${length},24h`;
      return [{ line, subnet }];
    });
    if (ranges.length === 0) return [];
    const dnsServers = dnsServerList(ranges.map((range) => range.subnet));
    return [
      `interface=${name}`,
      `ra-param=${name},mtu:${checkedMtu(segment.mtu)},${INTERVAL_SECONDS},${ROUTER_LIFETIME_SECONDS}`,
      ...ranges.map((range) => range.line),
      ...(dnsServers ? [`dhcp-option=tag:${name},option6:dns-server,${dnsServers}`] : []),
    ];
  });
  return lines.length > 0 ? ['enable-ra', ...lines].join('\n') : null;
}
