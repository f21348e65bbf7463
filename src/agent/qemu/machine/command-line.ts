import type { GuestSpec, Nic } from '../../../protocol/index.ts';
import { formatOptions } from '../disks/qemu-img.ts';
import { checkDeviceAddress } from '../host/vfio.ts';
import type { Drive } from './drives.ts';
import { assignSlots, deviceSlot, FIRST_FREE_SLOT, type NicSlots, SLOTS } from './slots.ts';

export type Accelerator = 'kvm' | 'tcg';

export interface Hardware {
  readonly machineType: string;
  readonly accelerator: Accelerator;
  readonly nicSlots: NicSlots;
  /** Set if the guest does not boot, but waits for its memory. It lists the host's features that the guest lacks. */
  readonly incoming?: { readonly hiddenFeatures: readonly string[] } | undefined;
}

/** What QEMU inherits, as descriptor numbers. It is given no path, and could open none of these itself. */
export interface Descriptors {
  readonly monitor: number;
  readonly serial: number;
  readonly consoleLog: number;
  readonly drives: ReadonlyMap<Drive, number>;
  readonly taps: ReadonlyMap<Nic, number>;
}

const SANDBOX = 'on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny';

export const PROCESSORS = {
  kvm: { accel: 'kvm', model: 'host' },
  // The translation cache would otherwise grow to 1 GiB for each guest.
  tcg: { accel: 'tcg,tb-size=128', model: 'max' },
} as const;

/** Refuses what the virtual hardware cannot be, and any value that could be read as option syntax. */
export function checkHardware(spec: GuestSpec): void {
  assignSlots(spec, {});
  for (const { macAddress } of spec.nics) {
    if (!/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i.test(macAddress)) throw new Error('A MAC address is malformed.');
  }
  for (const address of spec.devices ?? []) checkDeviceAddress(address);
  if (![spec.vcpus, spec.memoryMb, ...spec.nics.map((nic) => nic.mtu)].every(Number.isInteger)) {
    throw new Error('Processors, memory and MTUs must be whole numbers.');
  }
}

/** A sandboxed machine with no devices. */
export function baseArguments(
  machineType: string,
  accelerator: Accelerator,
  hiddenFeatures: readonly string[] = [],
): string[] {
  const { accel, model } = PROCESSORS[accelerator];
  const cpu = [model, ...hiddenFeatures.map((feature) => `${feature}=off`)].join();
  return [
    ...['-nodefaults', '-no-user-config', '-display', 'none', '-sandbox', SANDBOX],
    ...['-machine', `${machineType},dump-guest-core=off`, '-accel', accel, '-cpu', cpu],
  ];
}

const hex = (slot: number): string => `0x${slot.toString(16)}`;
const addFd = (fd: number): string[] => ['-add-fd', `fd=${fd},set=${fd}`];

function driveArguments({ node, format, writable, backing, slot }: Drive, fd: number): string[] {
  const options = {
    'node-name': node,
    ...formatOptions(format, backing),
    ...(writable ? { discard: 'unmap' } : { 'read-only': true }),
    file: { driver: 'file', filename: `/dev/fdset/${fd}` },
  };
  const storage = [...addFd(fd), '-blockdev', JSON.stringify(options)];
  if (slot === undefined) return storage;
  // By default a full host disk would pause the guest, which would then still seem to run.
  const device = `virtio-blk-pci,drive=${node},serial=${node},werror=report,addr=${hex(slot)}`;
  return [...storage, '-device', slot === SLOTS.root ? `${device},bootindex=1` : device];
}

export const NIC_MODEL = 'virtio-net-pci';
export const netdevId = (slot: number): string => `net${slot - FIRST_FREE_SLOT}`;

/** The same for a NIC that is there from the start and for one that is added, so that either can migrate. */
export function nicProperties(nic: Nic, slot: number): Record<string, string | number> {
  return { netdev: netdevId(slot), mac: nic.macAddress, host_mtu: nic.mtu, romfile: '', addr: hex(slot) };
}

function nicArguments(nic: Nic, slot: number, fd: number): string[] {
  const properties = Object.entries(nicProperties(nic, slot)).map(([name, value]) => `${name}=${value}`);
  return ['-netdev', `tap,id=${netdevId(slot)},fd=${fd}`, '-device', [NIC_MODEL, ...properties].join()];
}

/** All that the guest writes goes to the log, whether or not anyone is connected. */
function serialArguments({ serial, consoleLog }: Descriptors): string[] {
  const log = `logfile=/dev/fdset/${consoleLog},logappend=on`;
  const device = `socket,id=serial,fd=${serial},server=on,wait=off,${log}`;
  return [...addFd(consoleLog), '-chardev', device, '-serial', 'chardev:serial'];
}

function deviceArguments(address: string, index: number): string[] {
  return ['-device', `vfio-pci,host=${address},addr=${hex(deviceSlot(index))}`];
}

/** The guest starts paused, and its QEMU stays after it has shut down, so that the agent misses neither. */
export function guestArguments(spec: GuestSpec, hardware: Hardware, fds: Descriptors): string[] {
  checkHardware(spec);
  const { machineType, accelerator, nicSlots, incoming } = hardware;
  return [
    ...['-name', `guest=${spec.id}`, '-uuid', spec.id, '-S', '-no-shutdown'],
    ...baseArguments(machineType, accelerator, incoming?.hiddenFeatures),
    ...(incoming ? ['-incoming', 'defer'] : []),
    ...['-smp', String(spec.vcpus), '-m', String(spec.memoryMb), '-rtc', 'base=utc'],
    ...['-smbios', `type=1,manufacturer=Berth,product=Berth guest,serial=${spec.id}`],
    // A suspended guest would have nothing to wake it.
    ...['-global', 'PIIX4_PM.disable_s3=1', '-global', 'PIIX4_PM.disable_s4=1'],
    ...['-chardev', `socket,id=monitor,fd=${fds.monitor},server=on,wait=off`, '-mon', 'monitor,mode=control'],
    ...serialArguments(fds),
    // Nobody sees the display, but some boot loaders fail without one.
    ...['-device', `VGA,addr=${hex(SLOTS.vga)}`, '-device', `virtio-rng-pci,addr=${hex(SLOTS.rng)}`],
    ...[...fds.drives].flatMap(([drive, fd]) => driveArguments(drive, fd)),
    ...[...fds.taps].flatMap(([nic, fd]) => nicArguments(nic, nicSlots[nic.portId] as number, fd)),
    ...(spec.devices ?? []).flatMap(deviceArguments),
  ];
}
