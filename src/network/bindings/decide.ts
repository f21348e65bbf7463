import { type Flag, flag } from '../../platform/index.ts';
import type { Fabric, NetworkReach, Segment } from '../../protocol/index.ts';
import { segmentOf } from '../segments/store.ts';
import type { BindingHost } from '../server-ports.ts';
import { MECHANISMS } from './mechanisms/index.ts';
import type { Mechanism } from './mechanisms/mechanism.ts';
import type { BindingRow, SegmentUse } from './store.ts';

// Reasons name no host, so that a scheduler can tally them.

export interface PortToBind {
  readonly id: string;
  readonly network_id: string;
  readonly port_security_enabled: Flag;
}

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

export function canCarry(networks: NetworkReach, segment: Segment): boolean {
  return mechanismsOn(networks).some(({ mechanism, fabric }) => {
    return reaches(networks, fabric, segment) && mechanism.obstacle(segment, fabric) === undefined;
  });
}

/** A host with no tunnel can carry a VXLAN segment only while no other host does. */
function tunnelObstacle(use: SegmentUse, host: BindingHost): string | undefined {
  if (use.network_type !== 'vxlan') return undefined;
  const isAnother = (name: string | null): boolean => name !== null && name !== host.name;
  if (isAnother(use.confining_host)) {
    return `network ${use.network_id} is in use on another host, which has no tunnel`;
  }
  if (host.networks.overlay === 'local' && (isAnother(use.first_host) || isAnother(use.last_host))) {
    return `no tunnel to the other hosts that use network ${use.network_id}`;
  }
  return undefined;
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

/**
 * The one place that decides how a port is plugged in on a host. Each mechanism driver in turn is offered the
 * network's segments in their order, and the first that it can carry is taken.
 */
export function decideBinding(port: PortToBind, uses: readonly SegmentUse[], host: BindingHost): BindingRow {
  const { networks } = host;
  const failed = (reason: string): BindingRow => failedBinding(port.id, host.name, reason);
  const filters = canFilter(networks);
  if (port.port_security_enabled && !filters) return failed('its agent is too old to enforce port security');

  const obstacles = new Set<string>();
  for (const { mechanism, fabric } of mechanismsOn(networks)) {
    for (const use of uses) {
      const segment = segmentOf(use);
      if (use.network_id !== port.network_id || !reaches(networks, fabric, segment)) continue;
      const obstacle = mechanism.obstacle(segment, fabric) ?? tunnelObstacle(use, host);
      if (obstacle !== undefined) {
        obstacles.add(obstacle);
        continue;
      }
      const details = { connectivity: 'l2', port_filter: filters, ...mechanism.details(segment, fabric) };
      return {
        port_id: port.id,
        host: host.name,
        active: 1,
        vif_type: mechanism.kind,
        vif_details: JSON.stringify(details),
        profile: '{}',
        segment_id: use.id,
        confined: flag(segment.type === 'vxlan' && networks.overlay === 'local'),
        failure: null,
      };
    }
  }
  if (obstacles.size > 0) return failed([...obstacles].join('; '));
  return failed(`not connected to the physical network of network ${port.network_id}`);
}
