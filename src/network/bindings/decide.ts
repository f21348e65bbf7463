import { type Flag, flag } from '../../platform/index.ts';
import type { Fabric, NetworkReach, Segment } from '../../protocol/index.ts';
import type { BindingNic } from '../node-ports.ts';
import type { VnicType } from '../schema.ts';
import { segmentOf } from '../segments/store.ts';
import type { BindingHost } from '../server-ports.ts';
import { MECHANISMS } from './mechanisms/index.ts';
import type { Mechanism } from './mechanisms/mechanism.ts';
import type { BindingRow, SegmentUse } from './store.ts';

// Reasons name no host and begin with "cannot", so that a scheduler can count them: "3 cannot reach physnet2".

export interface PortToBind {
  readonly id: string;
  readonly network_id: string;
  readonly admin_state_up: Flag;
  readonly port_security_enabled: Flag;
  readonly vnic_type: VnicType;
}

/** The `vif_type` of a binding to a bare-metal node, as in Ironic. */
export const NODE_VIF_TYPE = 'other';

/** How a port is plugged in. */
export type Plug = Pick<BindingRow, 'vif_type' | 'vif_details'>;

export interface HostMechanism {
  readonly mechanism: Mechanism;
  readonly fabric: Fabric;
}

/** An agent that reports no data plane has Linux bridges and nothing else. */
function fabricsOf({ physical, dataPlane }: NetworkReach): readonly Fabric[] {
  if (dataPlane) return dataPlane.fabrics;
  const mappings = physical === 'any' ? {} : Object.fromEntries(physical.map((name) => [name, '']));
  return [{ kind: 'bridge', mappings, segmentTypes: ['flat', 'vxlan'] }];
}

/** The mechanism drivers that have a fabric on the host, in their order. */
export function mechanismsOn(networks: NetworkReach): HostMechanism[] {
  const fabrics = fabricsOf(networks);
  return MECHANISMS.flatMap((mechanism) => {
    const fabric = fabrics.find(({ kind }) => kind === mechanism.kind);
    return fabric ? [{ mechanism, fabric }] : [];
  });
}

function reaches(networks: NetworkReach, fabric: Fabric, segment: Segment): boolean {
  if (segment.type === 'vxlan') return fabric.segmentTypes.includes('vxlan');
  return networks.physical === 'any' || Object.hasOwn(fabric.mappings, segment.physicalNetwork);
}

export function canFilter(networks: NetworkReach): boolean {
  return networks.dataPlane !== undefined;
}

function plugOf(networks: NetworkReach, { mechanism, fabric }: HostMechanism, segment: Segment): Plug {
  const common = { connectivity: 'l2', port_filter: canFilter(networks) };
  const details = { ...common, ...mechanism.details(segment, fabric) };
  return { vif_type: mechanism.kind, vif_details: JSON.stringify(details) };
}

/** Nothing if the host cannot carry the segment. */
export function plugFor(networks: NetworkReach, segment: Segment): Plug | undefined {
  const carrier = mechanismsOn(networks).find(({ mechanism, fabric }) => {
    return reaches(networks, fabric, segment) && mechanism.obstacle(segment, fabric) === undefined;
  });
  return carrier && plugOf(networks, carrier, segment);
}

function isDisabled(port: PortToBind, uses: readonly SegmentUse[]): boolean {
  return !port.admin_state_up || uses.some((use) => !use.network_up);
}

/** What an agent with no data plane would silently leave undone. */
function olderAgentObstacle(port: PortToBind, uses: readonly SegmentUse[]): string | undefined {
  if (port.port_security_enabled) return 'cannot enforce port security (the agent is too old)';
  return isDisabled(port, uses) ? 'cannot keep a port disabled (the agent is too old)' : undefined;
}

/** A host with no tunnel can carry a VXLAN segment only while no other host does. */
function tunnelObstacle(use: SegmentUse, host: BindingHost): string | undefined {
  if (use.network_type !== 'vxlan') return undefined;
  const isAnother = (name: string | null): boolean => name !== null && name !== host.name;
  if (isAnother(use.confining_host)) {
    return `cannot join network ${use.network_id} (another host that uses it has no tunnel)`;
  }
  if (host.networks.overlay === 'local' && (isAnother(use.first_host) || isAnother(use.last_host))) {
    return `cannot join network ${use.network_id} (no tunnel to the other hosts that use it)`;
  }
  return undefined;
}

function outOfReach(port: PortToBind, uses: readonly SegmentUse[]): string {
  const names = uses.map(segmentOf).map((segment) => {
    return segment.type === 'vxlan' ? 'VXLAN networks' : segment.physicalNetwork;
  });
  return `cannot reach ${[...new Set(names)].join(' or ') || `network ${port.network_id}`}`;
}

export function failedBinding(portId: string, host: string, failure: string): BindingRow {
  return {
    port_id: portId,
    host,
    active: 1,
    vif_type: 'binding_failed',
    vif_details: '{}',
    profile: '{}',
    segment_id: null,
    confined: 0,
    failure,
  };
}

const BEYOND_NIC = {
  flat: 'cannot join a flat network (network_interface is neutron, which sets VLANs)',
  vlan: 'cannot join a VLAN network (network_interface is flat, which sets no switch port)',
} as const;

/** Nothing stands between a node's NIC and the wire, so there is no tunnel and no filter. */
function bindToNic(port: PortToBind, uses: readonly SegmentUse[], nic: BindingNic): BindingRow {
  const failed = (reason: string): BindingRow => failedBinding(port.id, nic.nodeId, reason);
  if (isDisabled(port, uses)) return failed('cannot keep a port or a network disabled');
  let obstacle = outOfReach(port, uses);
  for (const { id, network_type: type, physical_network: physicalNetwork } of uses) {
    if (type === 'vxlan' || (nic.physicalNetwork ?? physicalNetwork) !== physicalNetwork) continue;
    obstacle = BEYOND_NIC[type];
    if (!nic.segmentTypes.includes(type)) continue;
    const details = JSON.stringify({ connectivity: 'l2', port_filter: false });
    return workingBinding(port, nic.nodeId, id, { vif_type: NODE_VIF_TYPE, vif_details: details });
  }
  return failed(obstacle);
}

function workingBinding(port: PortToBind, host: string, segmentId: string, plug: Plug): BindingRow {
  return {
    port_id: port.id,
    host,
    active: 1,
    ...plug,
    profile: '{}',
    segment_id: segmentId,
    confined: 0,
    failure: null,
  };
}

/**
 * The one place that decides how a port is plugged in on a host, or on a node's NIC. Each mechanism driver in turn
 * is offered the network's segments in their order, and the first that it can carry is taken.
 */
export function decideBinding(
  port: PortToBind,
  uses: readonly SegmentUse[],
  host: BindingHost | BindingNic,
): BindingRow {
  const own = uses.filter((use) => use.network_id === port.network_id);
  if ('nodeId' in host) return bindToNic(port, own, host);
  const { networks } = host;
  const failed = (reason: string): BindingRow => failedBinding(port.id, host.name, reason);
  if (port.vnic_type === 'baremetal') return failed('cannot bind a port whose vnic_type is baremetal');
  const beyondAgent = canFilter(networks) ? undefined : olderAgentObstacle(port, own);
  if (beyondAgent !== undefined) return failed(beyondAgent);

  const obstacles = new Set<string>();
  for (const { mechanism, fabric } of mechanismsOn(networks)) {
    for (const use of own) {
      const segment = segmentOf(use);
      if (!reaches(networks, fabric, segment)) continue;
      const obstacle = mechanism.obstacle(segment, fabric) ?? tunnelObstacle(use, host);
      if (obstacle !== undefined) {
        obstacles.add(obstacle);
        continue;
      }
      return {
        ...workingBinding(port, host.name, use.id, plugOf(networks, { mechanism, fabric }, segment)),
        confined: flag(segment.type === 'vxlan' && networks.overlay === 'local'),
      };
    }
  }
  return failed(obstacles.size > 0 ? [...obstacles].join(' and ') : outOfReach(port, own));
}
