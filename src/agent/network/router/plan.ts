import type { HostRouter } from '../../../protocol/index.ts';
import { checkedBlock, checkedMac, checkedMtu } from '../checked.ts';
import type { Leg, SpacePlan } from '../spaces/plan.ts';
import { advertisements } from './advertisements.ts';
import type { Layout, RouterInterface } from './layout.ts';
import { routerRoutes } from './routes.ts';
import { routerConnections, routerRules } from './rules.ts';

const SETTINGS = [
  'net.ipv4.ip_forward=1',
  'net.ipv6.conf.all.forwarding=1',
  'net.ipv6.conf.default.ndisc_notify=1',
  // Linux would otherwise answer for a tenant's addresses on the external network, and ask from them.
  'net.ipv4.conf.all.arp_ignore=1',
  'net.ipv4.conf.all.arp_announce=2',
  // A redirect would lead a guest around the translation of a floating IP.
  'net.ipv4.conf.all.send_redirects=0',
  'net.ipv4.conf.default.send_redirects=0',
];

export function routerPlan(router: HostRouter, layout: Layout): SpacePlan {
  const { inside, gateway } = layout;
  const floating = gateway?.floatingIps.map(({ address }) => address) ?? [];
  return {
    legs: [...inside.map((each) => legOf(each, [])), ...(gateway ? [legOf(gateway, floating)] : [])],
    routes: routerRoutes(layout, router.routes),
    settings: SETTINGS,
    rules: routerRules(gateway),
    connections: routerConnections(gateway),
    displaced: floating.map((address) => ['--orig-dst', address, '--reply-src', address]),
    dnsmasq: advertisements(inside),
  };
}

function legOf(
  { name, bridge, port, segment, addresses }: RouterInterface,
  floating: readonly string[],
): Leg {
  const ipv4 = addresses.filter(({ subnet }) => subnet.ipVersion === 4).map(({ address }) => address);
  return {
    name,
    bridge,
    mtu: checkedMtu(segment.mtu),
    macAddress: checkedMac(port.macAddress),
    addresses: [
      ...addresses.map(({ address, subnet }) => `${address}/${checkedBlock(subnet.cidr).length}`),
      ...floating.map((address) => `${address}/32`),
    ],
    // Nobody would hear of them before the obstacle is gone.
    announced: port.obstacle ? [] : [...ipv4, ...floating],
  };
}
