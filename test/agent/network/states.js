// Builders of the desired state that DHCP and routers work from.
import { randomBytes, randomUUID } from 'node:crypto';
import { emptyNetworkState } from '../../../src/protocol/index.ts';

export function subnet(cidr, gateway, more = {}) {
  const defaults = { dhcp: true, addressMode: null, advertisementMode: null, dnsServers: [], routes: [] };
  return { id: randomUUID(), ipVersion: cidr.includes(':') ? 6 : 4, cidr, gateway, ...defaults, ...more };
}

export function segment(subnets, mtu = 1450) {
  return {
    id: randomUUID(),
    networkId: randomUUID(),
    segment: { type: 'vxlan', id: 1 },
    mtu,
    subnets,
    peers: [],
  };
}

export function randomMac() {
  return `fa:16:3e:${randomBytes(3).toString('hex').match(/../g).join(':')}`;
}

/** The addresses are in the order of the segment's subnets. Null skips one. */
export function port(role, { id: segmentId, subnets }, addresses, more = {}) {
  return {
    id: randomUUID(),
    role,
    segmentId,
    macAddress: randomMac(),
    addresses: addresses.flatMap((address, index) =>
      address ? [{ subnetId: subnets[index].id, address }] : [],
    ),
    active: true,
    enabled: true,
    obstacle: null,
    security: null,
    dhcpOptions: [],
    ...more,
  };
}

export function dhcpOptions(ipVersion, values) {
  return Object.entries(values).map(([name, value]) => ({ ipVersion, name, value }));
}

/** Takes lists of items that have an `id`, by kind. */
export function stateOf(lists) {
  const state = emptyNetworkState();
  for (const [kind, items] of Object.entries(lists)) {
    for (const item of items) state[kind].set(item.id, item);
  }
  return state;
}
