import { PREEMPTIBLE, type Tenure } from '../../placement/index.ts';
import { badRequest, conflict } from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';

/** As Blazar spells them. */
export const RESERVATION_SPEC = 'aggregate_instance_extra_specs:reservation';
export const RESERVATION_ZONE_PREFIX = 'blazar_';
const PREEMPTIBLE_SPEC = 'blazar:preemptible';
const CLASS_PREFIX = 'CUSTOM_RESERVATION_';

/** What a request's hints ask for. */
export interface TenureWish {
  readonly reservationId?: string | undefined;
  readonly preemptible?: boolean | undefined;
}

interface Tenant {
  readonly tenure?: Tenure | null | undefined;
}

/** A host has one unit of this class for each of the reservation's instances that it is to take. */
export function slotClassOf(reservationId: string): string {
  return CLASS_PREFIX + reservationId.toUpperCase().replaceAll('-', '_');
}

export function reservationOfClass(slotClass: string): string {
  return slotClass.slice(CLASS_PREFIX.length).toLowerCase().replaceAll('_', '-');
}

export function isSlotClass(resourceClass: string): boolean {
  return resourceClass.startsWith(CLASS_PREFIX);
}

/** Such a flavor has its reservation's id, and is the only way to use that reservation. */
export function isReservationFlavor({ id, extraSpecs }: Flavor): boolean {
  return extraSpecs[RESERVATION_SPEC] === id;
}

/** Without the one that ties the flavor to its reservation, which asks nothing of aggregates here. */
export function ownSpecsOf(flavor: Flavor): Flavor['extraSpecs'] {
  const { [RESERVATION_SPEC]: _reservation, ...others } = flavor.extraSpecs;
  return isReservationFlavor(flavor) ? others : flavor.extraSpecs;
}

export function reservationOf({ tenure }: Tenant): string | undefined {
  return tenure && tenure !== PREEMPTIBLE ? tenure : undefined;
}

/** A lease has limits of its own, and a promise that a quota could break would be none. */
export function countsInQuota(server: Tenant): boolean {
  return reservationOf(server) === undefined;
}

export function tenureFor(flavor: Flavor, { reservationId: hinted, preemptible }: TenureWish): Tenure | null {
  const reservationId = isReservationFlavor(flavor) ? flavor.id : hinted;
  if (hinted !== undefined && hinted !== reservationId) {
    throw badRequest(`Flavor ${flavor.id} belongs to another reservation than ${hinted}.`);
  }
  const isPreemptible = preemptible || flavor.extraSpecs[PREEMPTIBLE_SPEC]?.toLowerCase() === 'true';
  if (isPreemptible && reservationId !== undefined) {
    throw badRequest('A server is either preemptible or on a reservation, not both.');
  }
  return isPreemptible ? PREEMPTIBLE : (reservationId ?? null);
}

/** A server keeps its tenure for life. */
export function checkMovable(server: Tenant & { readonly id: string }, before: Flavor, after: Flavor): void {
  if (server.tenure === PREEMPTIBLE) {
    throw conflict(`Instance ${server.id} is preemptible, so it is neither moved nor resized.`);
  }
  if (before.id === after.id) return;
  if (isReservationFlavor(before) || tenureFor(after, {}) !== null) {
    throw conflict("A server cannot be resized from or to a reservation's flavor, nor to a preemptible one.");
  }
}
