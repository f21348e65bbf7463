import { type Flavor, isBareMetal } from '../api/compute.ts';
import type { LeasedMachine, LeaseUse } from '../api/reservation.ts';
import { byName } from '../ui/format.ts';
import type { Batch } from './launch-plan.ts';

/** A reservation of instances has a flavor of its own, with the same id. */
export function machinesFor({ machines }: LeaseUse, flavor: Flavor): LeasedMachine[] {
  const takesFlavor = ({ kind, instances, reservation_id: id }: LeasedMachine): boolean => {
    if (instances !== null || isOfReservation(flavor)) return flavor.id === id;
    return (kind === 'node') === isBareMetal(flavor);
  };
  return machines.filter(takesFlavor).sort((a, b) => byName(a.name, b.name));
}

export function isOfReservation({ name }: Flavor): boolean {
  return name.startsWith('reservation:');
}

/** One entry for each server that a machine still lacks. */
export function emptySeats(use: LeaseUse, flavor: Flavor): LeasedMachine[] {
  return machinesFor(use, flavor).flatMap((machine) => {
    const seated = use.servers.filter(
      (each) => each.machine === machine.name && each.reservation_id === machine.reservation_id,
    );
    const empty = machine.ready ? (machine.instances ?? 1) - seated.length : 0;
    return Array.from({ length: Math.max(empty, 0) }, () => machine);
  });
}

/** A request names one reservation, and a lease may have many. Empty machines are filled first. */
export function batchesOn(use: LeaseUse, flavor: Flavor, count: number): Batch[] {
  const [empty, all] = [emptySeats(use, flavor), machinesFor(use, flavor)];
  const counts = new Map<string, number>();
  for (let index = 0; index < count; index++) {
    const id = (empty[index] ?? all[(index - empty.length) % all.length])?.reservation_id;
    if (id !== undefined) counts.set(id, (counts.get(id) ?? 0) + 1);
  }
  const batches = [...counts].map(([id, each]) => ({ count: each, hints: { reservation: id } }));
  // Only the first few are tried while the user types, and the largest are those that may not fit.
  return batches.sort((a, b) => b.count - a.count);
}
