import { createHash } from 'node:crypto';
import { type HostSegment, MAX_SEGMENT_ID, type Segment } from '../../../protocol/index.ts';
import { checkedAddress, checkedMtu, checkedNumber } from '../checked.ts';
import { isBridge, type Link, OWN_GROUP } from '../links.ts';
import { isOwn, type LinkRole, linkName } from '../names.ts';
import type { NetworkSettings } from '../settings.ts';
import type { Plan } from './plan.ts';

export const VXLAN_PORT = 4789;

/** They send bridged packets through the `inet` table, which has connection tracking. */
const NETFILTER = 'nf_call_iptables 1 nf_call_ip6tables 1';

export const checkedVni = (id: number): number => checkedNumber('VXLAN id', id, 0, MAX_SEGMENT_ID.vxlan);
export const checkedVlan = (id: number): number => checkedNumber('VLAN id', id, 1, MAX_SEGMENT_ID.vlan);
const aliasOf = (id: string): string => `berth segment ${id}`;
const detailsOf = (link: Link | undefined): Readonly<Record<string, unknown>> =>
  link?.linkinfo?.info_data ?? {};

/** The interfaces by which a segment's bridge reaches other hosts. */
export function uplinkRoles(segment: Segment, settings: NetworkSettings): LinkRole[] {
  if (segment.type === 'vxlan') return settings.tunnelAddress === undefined ? [] : ['tunnel'];
  const isKernelVlan = segment.type === 'vlan' && !settings.ovsBridges.has(segment.physicalNetwork);
  return isKernelVlan ? ['vlan'] : ['inner', 'outer'];
}

function isFiltered(bridge: Link): boolean {
  const { nf_call_iptables, nf_call_ip6tables } = detailsOf(bridge);
  return Boolean(nf_call_iptables && nf_call_ip6tables);
}

/** A bridge comes up only once it is sealed. */
export function isReady(bridge: Link | undefined): boolean {
  return isBridge(bridge) && isOwn(bridge, 'bridge') && isFiltered(bridge) && bridge.flags.includes('UP');
}

export function planBridge(plan: Plan, id: string, segment: HostSegment): void {
  const name = linkName('bridge', id);
  const link = plan.existing(name, isBridge);
  if (!link) plan.add(name, `type bridge mcast_snooping 0 ${NETFILTER}`);
  else if (!isFiltered(link)) plan.shaping.push(`link set dev ${name} type bridge ${NETFILTER}`);
  // Linux answers for all of its addresses on any interface, even on one that has none.
  plan.bringUp(link, { name, mtu: checkedMtu(segment.mtu), drop: 'everything' }, aliasOf(id));
}

export function planUplink(plan: Plan, id: string, wanted: HostSegment, settings: NetworkSettings): void {
  const { segment } = wanted;
  const mtu = checkedMtu(wanted.mtu);
  const join = (role: LinkRole, link: Link | undefined): void => {
    const [name, master] = [linkName(role, id), linkName('bridge', id)];
    plan.bringUp(link, { name, mtu, master, drop: 'bridgeControl' }, aliasOf(id));
  };
  if (segment.type === 'vxlan') {
    const { tunnelAddress } = settings;
    if (tunnelAddress !== undefined)
      join('tunnel', planTunnel(plan, id, checkedVni(segment.id), tunnelAddress));
  } else if (settings.ovsBridges.has(segment.physicalNetwork)) {
    const bridge = plan.links.get(settings.ovsBridges.get(segment.physicalNetwork) ?? '');
    join('inner', planVeth(plan, id, { mtu: Math.max(mtu, bridge?.mtu ?? 0) }));
  } else {
    const bridge = operatorBridge(plan, segment.physicalNetwork, mtu, settings);
    if (segment.type === 'vlan') join('vlan', planVlan(plan, id, checkedVlan(segment.id), bridge.ifname));
    else join('inner', planVeth(plan, id, { mtu: bridge.mtu, master: bridge.ifname }));
  }
}

function operatorBridge(plan: Plan, physicalNetwork: string, mtu: number, settings: NetworkSettings): Link {
  const bridge = plan.links.get(settings.bridges.get(physicalNetwork) ?? '');
  if (!isBridge(bridge)) throw new Error(`The host has no bridge for physical network "${physicalNetwork}".`);
  if (!bridge.flags.includes('UP')) throw new Error(`Bridge ${bridge.ifname} is down.`);
  if (bridge.mtu < mtu) {
    throw new Error(`The network's MTU is ${mtu}, but bridge ${bridge.ifname} carries only ${bridge.mtu}.`);
  }
  return bridge;
}

function planTunnel(plan: Plan, id: string, vni: number, address: string): Link | undefined {
  const name = linkName('tunnel', id);
  const local = checkedAddress(address);
  const link = plan.existing(name, (found) => {
    const details = detailsOf(found);
    return details.id === vni && (details.local ?? details.local6) === local;
  });
  if (!link) plan.add(name, `type vxlan id ${vni} local ${local} dstport ${VXLAN_PORT}`);
  return link;
}

function planVlan(plan: Plan, id: string, vlan: number, parent: string): Link | undefined {
  const name = linkName('vlan', id);
  const link = plan.existing(name, (found) => found.link === parent && detailsOf(found).id === vlan);
  if (!link) plan.add(name, `link ${parent} type vlan id ${vlan}`);
  return link;
}

/** Brings up the outer end, and returns the inner one. An outer end with a small MTU would lower its bridge's. */
function planVeth(plan: Plan, id: string, outside: { mtu: number; master?: string }): Link | undefined {
  const [innerName, name] = [linkName('inner', id), linkName('outer', id)];
  const outer = plan.existing(name, () => true);
  // An end that is still on a Linux bridge cannot go to Open vSwitch.
  const mustLeave = outside.master === undefined && isBridge(plan.links.get(outer?.master ?? ''));
  const inner = plan.existing(innerName, () => !mustLeave);
  if (!inner) {
    // A bridge takes the lowest address among its ports, so this one is high.
    const address = `fe:ff${createHash('sha256').update(id).digest('hex').slice(0, 8).replace(/../g, ':$&')}`;
    plan.add(innerName, `type veth peer name ${name} group ${OWN_GROUP} address ${address}`);
  }
  // Open vSwitch in user space only copies frames, so the host sees them too. The firewall drops all but ARP.
  if (!inner || !outer?.flags.includes('NOARP')) plan.shaping.push(`link set dev ${name} arp off`);
  plan.bringUp(inner && outer, { name, ...outside }, aliasOf(id));
  return inner;
}
