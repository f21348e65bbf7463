import * as Type from 'typebox/type';

export const HOST_NAME = Type.String({
  pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$',
  description: 'a host name (letters, digits, dots, dashes and underscores)',
});

const label = Type.String({ maxLength: 255 });
const amount = Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1 });

const NETWORK_REACH = Type.Object({
  /** The physical networks that the host is cabled to. */
  physical: Type.Union([Type.Array(label, { maxItems: 256 }), Type.Literal('any')]),
  /** `shared` hosts carry tenant networks between one another; a `local` one only among its own guests. */
  overlay: Type.Enum(['shared', 'local']),
});

export const HOST_REPORT = Type.Object({
  hypervisor: Type.Object({
    type: label,
    /** Major, minor and patch as `7002019`. */
    version: amount,
    accelerator: label,
  }),
  cpu: Type.Object({ architecture: label, model: label }),
  vcpus: amount,
  memoryMb: amount,
  diskGb: amount,
  /** Memory that the host wants for itself. It is only the first value of the inventory's `reserved`. */
  reservedMemoryMb: Type.Integer({ minimum: 0, maximum: 2 ** 31 - 1 }),
  networks: NETWORK_REACH,
});

export type NetworkReach = Type.Static<typeof NETWORK_REACH>;
export type HostReport = Type.Static<typeof HOST_REPORT>;
