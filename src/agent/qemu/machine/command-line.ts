import type { GuestSpec, Nic } from '../../../protocol/index.ts';
import { DISKS, type DiskName } from '../disks/guest-disks.ts';
import { CONSOLE_BYTES, CONSOLE_DEVICE } from './console-log.ts';

export type Accelerator = 'kvm' | 'tcg';

/** What QEMU inherits, as descriptor numbers. It is given no path, and could open none of these itself. */
export interface Descriptors {
  readonly monitor: number;
  readonly disks: ReadonlyMap<DiskName, number>;
  /** In the order of the guest's NICs. */
  readonly taps: readonly number[];
}

/** PCI slots. Guests name their devices after them, so they never change. */
const SLOTS = { vga: 2, rng: 3, root: 4, ephemeral: 5, swap: 6, config: 7, firstNic: 8 } as const;
const MAX_NICS = 32 - SLOTS.firstNic;

const SANDBOX = 'on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny';

const PROCESSORS = {
  kvm: ['-accel', 'kvm', '-cpu', 'host'],
  // The translation cache would otherwise grow to 1 GiB for each guest.
  tcg: ['-accel', 'tcg,tb-size=128', '-cpu', 'max'],
} as const;

/** Refuses what the virtual hardware cannot be, and any value that could be read as option syntax. */
export function checkHardware(spec: GuestSpec): void {
  if (spec.nics.length > MAX_NICS)
    throw new Error(`A guest can have at most ${MAX_NICS} network interfaces.`);
  for (const { macAddress } of spec.nics) {
    if (!/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i.test(macAddress)) throw new Error('A MAC address is malformed.');
  }
  if (![spec.vcpus, spec.memoryMb, ...spec.nics.map((nic) => nic.mtu)].every(Number.isInteger)) {
    throw new Error('Processors, memory and MTUs must be whole numbers.');
  }
}

/** A sandboxed machine with no devices. */
export function baseArguments(machineType: string, accelerator: Accelerator): string[] {
  return [
    ...['-nodefaults', '-no-user-config', '-display', 'none', '-sandbox', SANDBOX],
    ...['-machine', `${machineType},dump-guest-core=off`, ...PROCESSORS[accelerator]],
  ];
}

const slot = (number: number): string => `addr=0x${number.toString(16)}`;

function diskArguments(spec: GuestSpec, name: DiskName, fd: number): string[] {
  const formats: Partial<Record<DiskName, object>> = {
    // The null keeps QEMU from following a backing file that the image might name.
    base: spec.image.format === 'qcow2' ? { driver: 'qcow2', backing: null } : { driver: 'raw' },
    root: { driver: 'qcow2', backing: 'base' },
  };
  const node = {
    'node-name': name,
    ...(formats[name] ?? { driver: 'raw' }),
    ...(DISKS[name].writable ? { discard: 'unmap' } : { 'read-only': true }),
    file: { driver: 'file', filename: `/dev/fdset/${fd}` },
  };
  const storage = ['-add-fd', `fd=${fd},set=${fd}`, '-blockdev', JSON.stringify(node)];
  if (name === 'base') return storage;
  // By default a full host disk would pause the guest, which would then still seem to run.
  const device = `virtio-blk-pci,drive=${name},serial=${name},werror=report,${slot(SLOTS[name])}`;
  return [...storage, '-device', name === 'root' ? `${device},bootindex=1` : device];
}

function nicArguments(nic: Nic, index: number, fd: number | undefined): string[] {
  const id = `net${index}`;
  const settings = `mac=${nic.macAddress},host_mtu=${nic.mtu},romfile=,${slot(SLOTS.firstNic + index)}`;
  return ['-netdev', `tap,id=${id},fd=${fd}`, '-device', `virtio-net-pci,netdev=${id},${settings}`];
}

/** The guest starts paused, and its QEMU stays after it has shut down, so that the agent misses neither. */
export function guestArguments(
  spec: GuestSpec,
  machineType: string,
  accelerator: Accelerator,
  fds: Descriptors,
): string[] {
  checkHardware(spec);
  return [
    ...['-name', `guest=${spec.id}`, '-uuid', spec.id, '-S', '-no-shutdown'],
    ...baseArguments(machineType, accelerator),
    ...['-smp', String(spec.vcpus), '-m', String(spec.memoryMb), '-rtc', 'base=utc'],
    ...['-smbios', `type=1,manufacturer=Berth,product=Berth guest,serial=${spec.id}`],
    // A suspended guest would have nothing to wake it.
    ...['-global', 'PIIX4_PM.disable_s3=1', '-global', 'PIIX4_PM.disable_s4=1'],
    ...['-chardev', `socket,id=monitor,fd=${fds.monitor},server=on,wait=off`, '-mon', 'monitor,mode=control'],
    ...[
      '-chardev',
      `ringbuf,id=${CONSOLE_DEVICE},size=${CONSOLE_BYTES}`,
      '-serial',
      `chardev:${CONSOLE_DEVICE}`,
    ],
    // Nobody sees the display, but some boot loaders fail without one.
    ...['-device', `VGA,${slot(SLOTS.vga)}`, '-device', `virtio-rng-pci,${slot(SLOTS.rng)}`],
    ...[...fds.disks].flatMap(([name, fd]) => diskArguments(spec, name, fd)),
    ...spec.nics.flatMap((nic, index) => nicArguments(nic, index, fds.taps[index])),
  ];
}
