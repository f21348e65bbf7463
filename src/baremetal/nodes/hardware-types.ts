export const INTERFACE_KINDS = [
  'bios',
  'boot',
  'console',
  'deploy',
  'inspect',
  'management',
  'network',
  'power',
  'raid',
  'rescue',
  'storage',
  'vendor',
] as const;

export type InterfaceKind = (typeof INTERFACE_KINDS)[number];
export type Interfaces = Readonly<Record<InterfaceKind, string>>;

/** The default comes first. */
type Choices = Readonly<Record<InterfaceKind, readonly [string, ...string[]]>>;

const ABSENT = {
  bios: ['no-bios'],
  console: ['no-console'],
  raid: ['no-raid'],
  rescue: ['no-rescue'],
  storage: ['noop'],
  vendor: ['no-vendor'],
} as const;

const THROUGH_RAMDISK = {
  ...ABSENT,
  boot: ['ipxe'],
  deploy: ['direct'],
  inspect: ['agent', 'no-inspect'],
  network: ['flat', 'neutron'],
} as const;

/** What each driver can be made of. */
export const HARDWARE_TYPES = {
  ipmi: {
    ...THROUGH_RAMDISK,
    console: ['ipmitool-socat', 'no-console'],
    management: ['ipmitool'],
    power: ['ipmitool'],
  },
  redfish: {
    ...THROUGH_RAMDISK,
    console: ['no-console', 'ipmitool-socat'],
    management: ['redfish'],
    power: ['redfish'],
  },
  'fake-hardware': {
    ...ABSENT,
    boot: ['fake'],
    console: ['fake', 'no-console'],
    deploy: ['fake'],
    inspect: ['fake', 'no-inspect'],
    management: ['fake'],
    network: ['noop', 'flat', 'neutron'],
    power: ['fake'],
    raid: ['fake', 'no-raid'],
    rescue: ['fake', 'no-rescue'],
    vendor: ['fake', 'no-vendor'],
  },
  simulated: {
    ...ABSENT,
    boot: ['simulated'],
    console: ['simulated'],
    deploy: ['simulated'],
    inspect: ['simulated'],
    management: ['simulated'],
    network: ['flat'],
    power: ['simulated'],
  },
} as const satisfies Record<string, Choices>;

export type DriverName = keyof typeof HARDWARE_TYPES;

export function defaultInterfaces(driver: DriverName): Interfaces {
  const entries = INTERFACE_KINDS.map((kind) => [kind, HARDWARE_TYPES[driver][kind][0]]);
  return Object.fromEntries(entries);
}

/** Whether there is a machine, with cables, behind the node. */
export function isPhysical({ driver }: { readonly driver: DriverName }): boolean {
  return driver === 'ipmi' || driver === 'redfish';
}
