import { isIPv4 } from 'node:net';
import type { HostPort, HostRouter, HostSegment, NetworkState } from '../../../protocol/index.ts';
import { checkedAddress } from '../checked.ts';
import { shortId } from '../links.ts';
import { LEG_PREFIX } from '../service.ts';
import { addressesOf, isInService, type PortAddress } from '../spaces/ports.ts';

/** A port of a router that can be wired now. */
export interface RouterInterface {
  readonly name: string;
  readonly bridge: string;
  readonly port: HostPort;
  readonly segment: HostSegment;
  readonly addresses: readonly PortAddress[];
}

export interface Gateway extends RouterInterface {
  readonly snat: boolean;
  /** Its own first IPv4 address, which guests without a floating IP share. */
  readonly sharedAddress: string | undefined;
  readonly floatingIps: readonly { readonly address: string; readonly fixedAddress: string }[];
}

/** The parts of a router that are in service, and whose bridges are ready. */
export interface Layout {
  readonly inside: readonly RouterInterface[];
  readonly gateway: Gateway | undefined;
}

export function layoutOf(
  router: HostRouter,
  state: NetworkState,
  bridges: ReadonlyMap<string, string>,
): Layout {
  const interfaceOf = (portId: string): RouterInterface | undefined => {
    const port = state.ports.get(portId);
    if (!port || !isInService(port)) return undefined;
    const [segment, bridge] = [state.segments.get(port.segmentId), bridges.get(port.segmentId)];
    if (!segment || !bridge) return undefined;
    const name = `${LEG_PREFIX.router}${shortId(portId)}`;
    return { name, bridge, port, segment, addresses: addressesOf(port, segment) };
  };
  const inside = router.interfacePortIds.toSorted().flatMap((portId) => interfaceOf(portId) ?? []);
  const outside = router.gateway && interfaceOf(router.gateway.portId);
  if (!router.gateway || !outside) return { inside, gateway: undefined };

  const floatingIps = router.floatingIps
    .filter(({ portId }) => {
      const port = state.ports.get(portId);
      return port && isInService(port);
    })
    .map(({ address, fixedAddress }) => ({
      address: checkedIpv4(address),
      fixedAddress: checkedIpv4(fixedAddress),
    }));
  const sharedAddress = outside.addresses.find(({ subnet }) => subnet.ipVersion === 4)?.address;
  return { inside, gateway: { ...outside, snat: router.gateway.snat, sharedAddress, floatingIps } };
}

function checkedIpv4(address: string): string {
  if (!isIPv4(address))
    throw new Error(`A floating IP needs IPv4 addresses, not ${JSON.stringify(address)}.`);
  return checkedAddress(address);
}
