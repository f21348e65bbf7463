import type { GuestSpec, Rescue } from '../../../protocol/index.ts';
import { defaultsFor, FIRST_DISKS } from '../definition.ts';
import type { Guest } from '../guest.ts';
import { checkHardware } from '../machine/command-line.ts';

export async function create(guest: Guest, spec: GuestSpec, signal: AbortSignal): Promise<void> {
  if (await guest.exists()) return;
  const { images, qemu, processor } = guest.host;
  checkHardware(spec);
  await guest.startAfresh(spec);
  await guest.disks({ dir: FIRST_DISKS }).create(spec, images, signal);
  await guest.define({ ...defaultsFor(spec), machineType: qemu.machineType, processor });
}

export async function rebuild(guest: Guest, spec: GuestSpec, signal: AbortSignal): Promise<void> {
  if (!(await guest.exists())) return create(guest, spec, signal);
  checkHardware(spec);
  await guest.requireOff(spec);
  const { machineType, nicSlots } = await guest.definition(spec);
  const dir = await guest.makeDisks((disks) => disks.create(spec, guest.host.images, signal));
  await guest.define({ machineType, nicSlots, disks: { dir, base: spec.image } });
}

export async function rescue(
  guest: Guest,
  spec: GuestSpec,
  { image, adminPassword }: Rescue,
  signal: AbortSignal,
): Promise<void> {
  await guest.requireOff(spec);
  const definition = await guest.definition(spec);
  const system = { ...spec, image, adminPassword, rootDiskGb: 0, ephemeralDiskGb: 0, swapMb: 0 };
  const dir = await guest.makeDisks((disks) => disks.create(system, guest.host.images, signal));
  await guest.define({ ...definition, rescue: { dir, base: image } });
}

export async function unrescue(guest: Guest, spec: GuestSpec): Promise<void> {
  await guest.requireOff(spec);
  const definition = await guest.definition(spec);
  if (definition.rescue) await guest.define({ ...definition, rescue: undefined });
}

function sizeOf({ vcpus, memoryMb, rootDiskGb, ephemeralDiskGb, swapMb }: GuestSpec): string {
  return [vcpus, memoryMb, rootDiskGb, ephemeralDiskGb, swapMb].join();
}

/** The guest goes on with a copy of its disks, so that a revert finds them untouched. */
export async function resize(guest: Guest, spec: GuestSpec, signal: AbortSignal): Promise<void> {
  checkHardware(spec);
  await guest.requireOff(spec);
  const definition = await guest.definition(spec);
  const size = sizeOf(spec);
  if (definition.resize?.size === size) return;
  // If this resize fails, its revert must not go back past an earlier one that was never confirmed.
  await confirmResize(guest, spec);
  const before = definition.disks;
  const dir = await guest.makeDisks(async (disks) => {
    await disks.copy(guest.disks(before), signal);
    await disks.fit(spec, signal);
  });
  await guest.define({ ...definition, disks: { ...before, dir }, resize: { size, before } });
}

export async function confirmResize(guest: Guest, spec: GuestSpec): Promise<void> {
  await guest.define({ ...(await guest.definition(spec)), resize: undefined });
}

export async function revertResize(guest: Guest, spec: GuestSpec): Promise<void> {
  await guest.requireOff(spec);
  const definition = await guest.definition(spec);
  await guest.define({
    ...definition,
    disks: definition.resize?.before ?? definition.disks,
    resize: undefined,
  });
}
