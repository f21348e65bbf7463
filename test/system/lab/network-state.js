// The network state that a control plane would send.
import { linkName } from '../../../src/agent/network/names.ts';

export const bridgeName = (segmentId) => linkName('bridge', segmentId);
export const tapName = (portId) => linkName('tap', portId);

export function segmentOf(networkId, segment, overrides = {}) {
  return {
    networkId,
    segment,
    mtu: segment.type === 'vxlan' ? 1450 : 1500,
    subnets: [],
    peers: [],
    ...overrides,
  };
}

/** A guest's port with no port security. */
export function portOf(segmentId, macAddress, addresses, overrides = {}) {
  const fixed = {
    role: 'guest',
    active: true,
    enabled: true,
    obstacle: null,
    security: null,
    dhcpOptions: [],
  };
  return { ...fixed, segmentId, macAddress, addresses, ...overrides };
}

export function ruleOf(direction, overrides = {}) {
  const anything = { protocol: null, ports: null, icmp: null, remoteCidr: null, remoteGroupId: null };
  return { direction, ipVersion: 4, ...anything, ...overrides };
}

/** What wires these NICs. Each network has one segment, which shares its id. */
export function changesFor(nics) {
  const changes = { segments: {}, ports: {} };
  for (const { portId, networkId, segment, mtu, macAddress, addresses } of nics) {
    changes.segments[networkId] = segmentOf(networkId, segment, { mtu });
    changes.ports[portId] = portOf(networkId, macAddress, addresses);
  }
  return changes;
}
