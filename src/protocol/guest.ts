import type { Route, Segment } from './network.ts';

/** All that a host needs to know to make a guest. */
export interface GuestSpec {
  readonly id: string;
  readonly name: string;
  readonly hostname: string;
  readonly projectId: string;
  readonly availabilityZone: string;
  readonly launchIndex: number;
  readonly vcpus: number;
  readonly memoryMb: number;
  /** Zero makes the root disk the size of the image. */
  readonly rootDiskGb: number;
  readonly ephemeralDiskGb: number;
  readonly swapMb: number;
  readonly image: GuestImage;
  /** In the order that the guest should see them. */
  readonly nics: readonly Nic[];
  readonly keys: readonly PublicKey[];
  readonly metadata: Readonly<Record<string, string>>;
  /** Base64. */
  readonly userData: string | null;
  readonly adminPassword: string | null;
  /** The PCI addresses of the host's devices that the guest gets whole. */
  readonly devices?: readonly string[];
  /** `vendor:product` by address, since a change of cards can renumber the bus. */
  readonly deviceIds?: Readonly<Record<string, string>>;
}

/** A system to boot in place of the guest's own, whose disk it can then mend. */
export interface Rescue {
  readonly image: GuestImage;
  readonly adminPassword: string;
}

export interface GuestImage {
  readonly id: string;
  readonly format: 'raw' | 'qcow2';
  readonly sizeBytes: number;
  /** Hexadecimal. */
  readonly sha512: string;
}

export interface PublicKey {
  readonly name: string;
  readonly type: 'ssh' | 'x509';
  readonly data: string;
}

export interface Nic {
  readonly portId: string;
  readonly networkId: string;
  readonly macAddress: string;
  readonly mtu: number;
  readonly segment: Segment;
  readonly addresses: readonly NicAddress[];
}

export interface NicAddress {
  readonly subnetId: string;
  readonly ipVersion: 4 | 6;
  readonly address: string;
  readonly prefixLength: number;
  readonly gateway: string | null;
  readonly dnsServers: readonly string[];
  readonly routes: readonly Route[];
}
