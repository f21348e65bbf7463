import { open } from 'node:fs/promises';
import type { GuestSpec, Nic } from '../../../protocol/index.ts';
import { FIRST_INHERITED_FD } from '../../programs.ts';
import type { Definition } from '../definition.ts';
import type { Guest } from '../guest.ts';
import { accountFor } from '../host/accelerator.ts';
import { featuresToHide } from '../host/processor.ts';
import { lockedBytesOf } from '../host/vfio.ts';
import { guestArguments } from '../machine/command-line.ts';
import { type Drive, drivesOf } from '../machine/drives.ts';
import { type Descriptor, listenForQemu } from '../machine/sockets.ts';

export interface LaunchOptions {
  /** Whether QEMU is to wait for the guest's memory, and not boot it. */
  readonly incoming: boolean;
  /** Called once the NICs are plugged. */
  readonly wire: () => Promise<void>;
}

/** Opens all that QEMU will use, and hands it over. */
export async function launch(
  guest: Guest,
  spec: GuestSpec,
  definition: Definition,
  { incoming, wire }: LaunchOptions,
): Promise<void> {
  const { processor, network, vfio } = guest.host;
  const { accelerator } = processor;
  const { machineType, nicSlots } = definition;
  const hiddenFeatures = featuresToHide(processor, definition.processor ?? processor);
  const hardware = {
    machineType,
    accelerator,
    nicSlots,
    incoming: incoming ? { hiddenFeatures } : undefined,
  };

  const opened: Descriptor[] = [];
  const inherit = (descriptor: Descriptor): number => FIRST_INHERITED_FD + opened.push(descriptor) - 1;
  try {
    const monitor = inherit(await listenForQemu(guest.dir, 'monitor.sock'));
    const serial = inherit(await listenForQemu(guest.dir, 'serial.sock'));
    const keeper = await guest.machine.console.startKeeper();
    const consoleLog = inherit(keeper.input);
    const drives = new Map<Drive, number>();
    for (const drive of drivesOf(spec, definition)) {
      drives.set(drive, inherit(await open(guest.path(drive.file), drive.writable ? 'r+' : 'r')));
    }
    const taps = new Map<Nic, number>();
    for (const nic of spec.nics) taps.set(nic, inherit(await network.plug(spec.id, nic)));
    await wire();
    await vfio.grant(spec.devices ?? [], guest.account);
    await guest.machine.spawn({
      args: guestArguments(spec, hardware, { monitor, serial, consoleLog, drives, taps }),
      account: accountFor(accelerator, guest.account),
      fds: opened.map(({ fd }) => fd),
      logKeeper: keeper.process,
      lockedBytes: lockedBytesOf(spec),
    });
  } finally {
    await Promise.all(opened.map((descriptor) => descriptor.close()));
  }
}
