import type { HostPort, HostSegment, HostSubnet, PortReport } from '../../../protocol/index.ts';
import { checkedAddress } from '../checked.ts';

export interface PortAddress {
  readonly address: string;
  readonly subnet: HostSubnet;
}

export const NO_BRIDGE = "The network's bridge is not ready on this host.";

export function isInService(port: HostPort): boolean {
  return port.active && port.enabled;
}

export function addressesOf(port: HostPort, segment: HostSegment): PortAddress[] {
  return port.addresses.flatMap(({ subnetId, address }) => {
    const subnet = segment.subnets.find(({ id }) => id === subnetId);
    return subnet ? [{ address: checkedAddress(address), subnet }] : [];
  });
}

/** For a port that should be carrying traffic. */
export function reportOf(portId: string, fault: string | null | undefined): PortReport {
  return fault ? { portId, wired: false, fault } : { portId, wired: true };
}
