import type { BindingNic, NodeNic, OfferedPort } from '../../network/index.ts';
import type { Reader } from '../../platform/index.ts';
import { isPhysical } from '../nodes/hardware-types.ts';
import type { Node } from '../nodes/node.ts';
import { type NodePort, portsOfNode } from '../nodes/store.ts';
import { groupRecords, type PortGroup } from '../ports/store.ts';

/** Bonds in these modes need nothing of the switch but the same VLAN on each port. */
const UNAIDED_BOND_MODES = ['active-backup', 'balance-tlb', 'balance-alb', '1', '5', '6'];

export const TOO_FEW_NICS = 'have too few free NICs for the networks';

/** What can carry a VIF: a NIC, or a group of them. */
export interface Carrier {
  readonly kind: 'port' | 'group';
  readonly id: string;
  readonly nic: NodeNic;
  readonly members: readonly NodePort[];
  readonly vifId: string | null;
  /** A free carrier shares no NIC with one that has a VIF. */
  readonly isFree: boolean;
  /** Why it can carry nothing, as it would follow "3 nodes". */
  readonly flaw: string | undefined;
  /** A member of a group that could be used whole. It is taken only when asked for. */
  readonly isBonded: boolean;
}

export function isSwitched(node: Node): boolean {
  return isPhysical(node) && node.interfaces.network === 'neutron';
}

export function bindingNicOf(node: Node, physicalNetwork: string | null): BindingNic {
  const wired = isSwitched(node) ? (['vlan'] as const) : (['flat'] as const);
  return { nodeId: node.id, physicalNetwork, segmentTypes: isPhysical(node) ? wired : ['flat', 'vlan'] };
}

function groupFlaw(node: Node, group: PortGroup, members: readonly NodePort[]): string | undefined {
  if (members.length === 0) return 'have a port group with no ports';
  if (group.address === null) return 'have a port group with no address';
  if (!isSwitched(node) || UNAIDED_BOND_MODES.includes(group.mode)) return undefined;
  return `have a port group in mode ${group.mode}, which Berth cannot set up on a switch`;
}

function groupCarrier(node: Node, group: PortGroup, ports: readonly NodePort[]): Carrier {
  const members = ports.filter((port) => port.group_id === group.id);
  return {
    kind: 'group',
    id: group.id,
    nic: { ...bindingNicOf(node, members[0]?.physical_network ?? null), macAddress: group.address ?? '' },
    members,
    vifId: group.vif_id,
    isFree: [group, ...members].every((each) => each.vif_id === null),
    flaw: groupFlaw(node, group, members),
    isBonded: false,
  };
}

/** The node's groups and then its NICs, each oldest first. */
export async function carriersOf(reader: Reader, node: Node): Promise<Carrier[]> {
  const ports = await portsOfNode(reader, node.id);
  const rows = await groupRecords.all(reader, { node_id: node.id });
  const groups = rows.map((group) => groupCarrier(node, group, ports));
  const nics = ports.map((port): Carrier => {
    const row = rows.find(({ id }) => id === port.group_id);
    const group = groups.find(({ id }) => id === port.group_id);
    const mayStandAlone = !row || row.standalone_ports_supported;
    return {
      kind: 'port',
      id: port.id,
      nic: { ...bindingNicOf(node, port.physical_network), macAddress: port.address },
      members: [port],
      vifId: port.vif_id,
      isFree: port.vif_id === null && !row?.vif_id,
      flaw: mayStandAlone ? undefined : 'have a port that works only in its port group',
      isBonded: group?.isFree === true && group.flaw === undefined,
    };
  });
  return [...groups, ...nics];
}

/** As in Ironic: an exact physical network comes first, then a group, then a NIC that can boot. */
function rankOf({ nic, kind, members }: Carrier): number {
  const canBoot = members.some((port) => port.pxe_enabled);
  return (nic.physicalNetwork === null ? 4 : 0) + (kind === 'group' ? 0 : 2) + (canBoot ? 0 : 1);
}

export function obstacleOf(port: OfferedPort, carrier: Carrier): string | undefined {
  return carrier.flaw ?? port.fit(carrier.nic).obstacle;
}

/**
 * Gives each port a carrier of its own, or says why there are none, as it would follow "3 nodes". A port gives up its
 * first choice only if another has no other.
 */
export function matchCarriers(
  ports: readonly OfferedPort[],
  carriers: readonly Carrier[],
): Map<Carrier, OfferedPort> | string {
  const ranked = carriers.toSorted((a, b) => rankOf(a) - rankOf(b));
  const taken = new Map<Carrier, OfferedPort>();
  const seat = (port: OfferedPort, tried: Set<Carrier>): boolean => {
    const fitting = ranked.filter((carrier) => obstacleOf(port, carrier) === undefined);
    const vacant = fitting.filter((carrier) => !taken.has(carrier));
    for (const carrier of [...vacant, ...fitting]) {
      if (tried.has(carrier)) continue;
      tried.add(carrier);
      const holder = taken.get(carrier);
      if (holder && !seat(holder, tried)) continue;
      taken.set(carrier, port);
      return true;
    }
    return false;
  };

  for (const port of ports) {
    if (seat(port, new Set())) continue;
    const obstacles = ranked.map((carrier) => obstacleOf(port, carrier));
    const isUnreachable = obstacles.length > 0 && !obstacles.includes(undefined);
    return isUnreachable ? String(obstacles[0]) : TOO_FEW_NICS;
  }
  return taken;
}

/** Those that Berth chooses among by itself. No two of them that have no flaw share a NIC. */
export function candidatesAmong(carriers: readonly Carrier[]): Carrier[] {
  return carriers.filter((carrier) => carrier.isFree && !carrier.isBonded);
}
