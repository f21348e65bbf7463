import type { Board, Seat } from './board.ts';
import type { Plan, Role, Slot } from './plan.ts';

/** The `same_subtree` sets that ask for the same things and share no slot, such as eight pairs of GPU and NIC. */
export interface Bundles {
  /** How many slots of each role one set has. */
  readonly roles: ReadonlyMap<Role, number>;
  readonly sets: (readonly Slot[])[];
}

export function bundlesOf({ subtrees }: Plan): Bundles[] {
  const byShape = new Map<string, Bundles>();
  for (const slots of subtrees) {
    const roles = new Map<Role, number>();
    for (const { role } of slots) roles.set(role, (roles.get(role) ?? 0) + 1);
    const shape = String(slots.map(({ role }) => role.number).sort());
    const bundles = byShape.get(shape) ?? { roles, sets: [] };
    byShape.set(shape, bundles);
    const taken = new Set(bundles.sets.flat());
    if (!slots.some((slot) => taken.has(slot))) bundles.sets.push(slots);
  }
  return [...byShape.values()];
}

function placesOn(seat: Seat, role: Role): number {
  if (!seat.suits[role.number]) return 0;
  let places = Number.POSITIVE_INFINITY;
  for (const { pool, amount } of role.demands)
    places = Math.min(places, Math.floor((seat.room[pool] ?? 0) / amount));
  return Math.max(places, 0);
}

/** At most how many of the sets the board can still hold. A set lies wholly below the topmost seat that it could use. */
function placesFor(board: Board, { roles }: Bundles): number {
  board.work.spend(board.seats.length * roles.size);
  const roleList = [...roles.keys()];
  /** For each such topmost seat, the places for each role at and below it. */
  const regions: number[][] = [];
  const regionOf = new Map<Seat | undefined, number[]>();
  for (const seat of board.seats) {
    let region = regionOf.get(seat.parent);
    if (!region) {
      if (!roleList.some((role) => seat.suits[role.number])) continue;
      region = [];
      regions.push(region);
    }
    regionOf.set(seat, region);
    for (const [at, role] of roleList.entries()) region[at] = (region[at] ?? 0) + placesOn(seat, role);
  }

  let places = 0;
  for (const region of regions) {
    places += Math.min(...roleList.map((role, at) => Math.floor((region[at] ?? 0) / (roles.get(role) ?? 1))));
  }
  return places;
}

/** Whether too few subtrees have all that a set needs, though the tree may have enough of each thing. */
export function isShortOfSubtrees(board: Board, bundles: Bundles): boolean {
  const untouched = bundles.sets.filter((slots) => slots.every((slot) => !board.picks[slot.number]));
  return untouched.length > 0 && placesFor(board, bundles) < untouched.length;
}
