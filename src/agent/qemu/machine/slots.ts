import type { GuestSpec } from '../../../protocol/index.ts';

/** PCI slots. Guests name their devices after them, so they never change. */
export const SLOTS = { vga: 2, rng: 3, root: 4, ephemeral: 5, swap: 6, config: 7 } as const;

/** NICs fill these slots from the first, and the host's devices from the last. */
export const FIRST_FREE_SLOT = 8;
export const LAST_SLOT = 31;

/** By port id. */
export type NicSlots = Readonly<Record<string, number>>;

export const deviceSlot = (index: number): number => LAST_SLOT - index;

/** A NIC keeps the slot that it has, and a new one takes the lowest that is free. */
export function assignSlots(
  { nics, devices = [] }: Pick<GuestSpec, 'nics' | 'devices'>,
  known: NicSlots,
): NicSlots {
  const room = LAST_SLOT - FIRST_FREE_SLOT + 1;
  if (nics.length + devices.length > room) {
    throw new Error(`A guest can have at most ${room} network interfaces and PCI devices.`);
  }
  const free = new Set(Array.from({ length: room - devices.length }, (_, index) => FIRST_FREE_SLOT + index));
  const slots: Record<string, number> = {};
  for (const { portId } of nics) {
    const slot = known[portId];
    if (slot !== undefined && free.delete(slot)) slots[portId] = slot;
  }
  const remaining = [...free];
  for (const { portId } of nics) slots[portId] ??= remaining.shift() as number;
  return slots;
}
