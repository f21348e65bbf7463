import * as Type from 'typebox/type';
import { MOST_DEVICES_ON_A_HOST, PCI_DEVICE } from './devices.ts';

export const HOST_NAME = Type.String({
  pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$',
  description: 'a host name (letters, digits, dots, dashes and underscores)',
});

const label = Type.String({ maxLength: 255 });
const amount = Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1 });

export const PHYSICAL_NETWORK_NAME = {
  pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$',
  description: 'a name of up to 64 letters, digits, dots, dashes and underscores',
};

export const PHYSICAL_NETWORK = Type.String(PHYSICAL_NETWORK_NAME);

/** One kind of virtual switch on a host. The mechanism driver of the same name binds ports to it. */
const FABRIC = Type.Object({
  kind: label,
  /** Its bridge for each physical network. */
  mappings: Type.Record(Type.String(), label, { maxProperties: 256 }),
  /** Those of `flat`, `vlan` and `vxlan` that it can carry here. */
  segmentTypes: Type.Array(label, { maxItems: 16 }),
  /** Facts for its mechanism driver, such as Open vSwitch's `datapath_type`. */
  details: Type.Optional(Type.Record(Type.String(), label, { maxProperties: 16 })),
});

const DATA_PLANE = Type.Object({
  fabrics: Type.Array(FABRIC, { maxItems: 16 }),
  /** Where other hosts send it VXLAN. */
  tunnelAddress: Type.Optional(Type.String({ pattern: '^[0-9a-f.:]{2,45}$' })),
  /** Whether it runs routers. */
  gateway: Type.Boolean(),
  /** From a gateway that knows how to boot machines from the network. A fault says why it cannot. */
  netboot: Type.Optional(Type.Object({ fault: Type.Optional(Type.String({ maxLength: 1024 })) })),
});

const NETWORK_REACH = Type.Object({
  /** The physical networks that the host is cabled to. */
  physical: Type.Union([Type.Array(label, { maxItems: 256 }), Type.Literal('any')]),
  /** `shared` hosts carry tenant networks between one another; a `local` one only among its own guests. */
  overlay: Type.Enum(['shared', 'local']),
  /** Missing from an agent that takes no network state, and so has no filters, DHCP or routers. */
  dataPlane: Type.Optional(DATA_PLANE),
});

export const HOST_REPORT = Type.Object({
  hypervisor: Type.Object({
    type: label,
    /** Major, minor and patch as `7002019`. */
    version: amount,
    accelerator: label,
    /** Of its snapshots. The default is qcow2. */
    snapshotFormat: Type.Optional(Type.Enum(['raw', 'qcow2'])),
    /** Whether it can reach into a guest to set a password. */
    setsPasswords: Type.Optional(Type.Boolean()),
  }),
  cpu: Type.Object({
    architecture: label,
    model: label,
    vendor: Type.Optional(label),
    /** What its guests' processors have. A guest moves live only to a host that has all of its source's. */
    features: Type.Optional(Type.Array(label, { maxItems: 1024 })),
  }),
  vcpus: amount,
  memoryMb: amount,
  diskGb: amount,
  /** Memory that the host wants for itself. It is only the first value of the inventory's `reserved`. */
  reservedMemoryMb: Type.Integer({ minimum: 0, maximum: 2 ** 31 - 1 }),
  networks: NETWORK_REACH,
  devices: Type.Optional(Type.Array(PCI_DEVICE, { maxItems: MOST_DEVICES_ON_A_HOST })),
});

export type Fabric = Type.Static<typeof FABRIC>;
export type NetworkReach = Type.Static<typeof NETWORK_REACH>;
export type HostReport = Type.Static<typeof HOST_REPORT>;
