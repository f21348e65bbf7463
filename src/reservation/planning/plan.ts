import type { Amounts, Hold } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import { Draft, holdOn, USUAL_EFFORT } from './draft.ts';
import { Exchange } from './exchange.ts';
import { type Ground, matches, wishesOf } from './ground.ts';
import { headroomFor } from './headroom.ts';
import { easiestToClear, ranksOf, Shortlist, slackOn } from './preference.ts';
import type { MachineTest } from './trade.ts';

/** The machines are tried easiest first, so after this many in a row the rest are not worth the time. */
const MOST_FAILURES = 24;

/** Some units, on whichever machines match. */
export interface Demand {
  readonly holderId: string;
  readonly start: number;
  readonly end: number;
  readonly each: Amounts | null;
  readonly terms: string;
  /** Its holds stay where they are put, as those of a lease that has started do. */
  readonly isFixed: boolean;
}

/** Puts the hold on the machine by moving others, or changes nothing. */
type Way = (machine: Machine, hold: Hold) => boolean;

interface Manner {
  readonly isEligible: MachineTest;
  /** Each is tried on all machines before the next. */
  readonly ways: readonly Way[];
  /** Fewer units than were asked for would be of no use. */
  readonly needsAll: boolean;
}

const anyMachine: MachineTest = () => true;

function demandOf(hold: Hold, terms: string): Demand {
  const { holderId, start, end, each } = hold;
  return { holderId, start, end, each, terms, isFixed: hold.terms === null };
}

/**
 * Finds machines for holds, and moves those of unstarted leases to make room. Perfect packing is NP-hard, so its
 * effort is bounded: it may refuse what would just fit, and never overbooks. It changes only its own draft.
 */
export class Plan extends Draft {
  #exchange = new Exchange(this);

  constructor(ground: Ground, effort = USUAL_EFFORT) {
    super(ground, effort);
  }

  has(hold: Hold): boolean {
    return this.timelineOf(hold.rootId).holds.includes(hold);
  }

  /** Whether the hold's machine works, still matches, and has room for it. */
  isSound(hold: Hold, terms = hold.terms): boolean {
    const machine = this.ground.machineOf(hold.rootId);
    if (!machine || machine.fault) return false;
    if (terms !== null && !matches(this.ground, machine, wishesOf(terms), hold.each)) return false;
    return hold.each === null || this.#roomOn(machine, hold) >= 0;
  }

  /** How many more of the demand's units the machine could take as things are, of `wanted`. */
  roomFor(demand: Demand, machine: Machine, wanted: number): number {
    const room = Math.max(0, Math.min(wanted, this.#roomOn(machine, demand)));
    if (demand.each === null || room === 0) return room;
    return this.#allowedOn(demand, machine, wanted, room);
  }

  /** Places up to `units`, and gives how many it did. */
  place(demand: Demand, units: number, isEligible = anyMachine): number {
    return this.#place(demand, units, { isEligible, ways: [this.#trade, this.#displace], needsAll: false });
  }

  /** The same, but it stops as soon as it is clear that not all will fit. */
  placeAll(demand: Demand, units: number, isEligible = anyMachine): number {
    return this.#place(demand, units, { isEligible, ways: [this.#trade, this.#displace], needsAll: true });
  }

  /** Moves all of a hold to other machines, or leaves it as it is. */
  relocate(hold: Hold, terms = hold.terms, isEligible = anyMachine): boolean {
    if (terms === null) return false;
    const demand = { ...demandOf(hold, terms), start: Math.max(hold.start, this.ground.now) };
    if (demand.start >= demand.end) return false;
    const isElsewhere: MachineTest = (machine) => machine.id !== hold.rootId && isEligible(machine);
    return this.attempt(() => {
      this.remove(hold);
      return this.placeAll(demand, hold.units, isElsewhere) === hold.units;
    });
  }

  /** Puts the hold on its very machine, in place of its holder's earlier one there, by moving what is in the way. */
  seize(hold: Hold): boolean {
    const machine = this.ground.machineOf(hold.rootId);
    return machine !== undefined && (this.#trade(machine, hold) || this.#displace(machine, hold));
  }

  /** Takes back all that the work does. It learns nothing from earlier trials, so it goes as it would on a new plan. */
  trial(work: () => void): void {
    this.#exchange = new Exchange(this);
    this.attempt(() => {
      work();
      return false;
    });
  }

  #roomOn({ id }: Machine, { each, start, end }: Pick<Demand, 'each' | 'start' | 'end'>): number {
    const timeline = this.timelineOf(id);
    if (each === null) return timeline.isFree(start, end) ? 1 : 0;
    return timeline.roomFor(each, this.ground.capacityOf(id), start, end);
  }

  #allowedOn({ holderId, terms }: Demand, machine: Machine, wanted: number, room: number): number {
    const { affinity } = wishesOf(terms);
    if (affinity === undefined) return room;
    if (affinity) return room === wanted ? room : 0;
    return this.timelineOf(machine.id).heldBy(holderId) ? 0 : 1;
  }

  /** With the units that the holder has there already. */
  #holdFor(demand: Demand, { id }: Machine, units: number): Hold {
    const { holderId, start, end, each, terms, isFixed } = demand;
    const earlier = each === null ? undefined : this.timelineOf(id).heldBy(holderId);
    if (earlier) return holdOn(id, { ...earlier, units: earlier.units + units });
    return holdOn(id, {
      holderId,
      kind: 'lease',
      start,
      end,
      each,
      units,
      granted: 0,
      terms: isFixed ? null : terms,
    });
  }

  #place(demand: Demand, units: number, manner: Manner): number {
    const { isEligible } = manner;
    const suited = this.suitedTo(demand.terms, demand.each);
    let placed = 0;
    for (const rank of ranksOf(this.ground, suited, demand.start)) {
      if (placed < units) placed += this.#placeOnFree(demand, units - placed, rank, isEligible);
    }
    if (placed === units || this.effort <= 0) return placed;
    const machines = easiestToClear(this, suited.filter(isEligible), demand);
    return placed + this.#placeByMoving(demand, units - placed, machines, manner);
  }

  /** The tightest fits first, which leaves the longest gaps and the emptiest hosts to others. */
  #placeOnFree(demand: Demand, units: number, machines: readonly Machine[], isEligible: MachineTest): number {
    const tightest = new Shortlist<Machine>(units);
    for (const machine of machines) {
      if (this.roomFor(demand, machine, units) === 0 || !isEligible(machine)) continue;
      const slack = demand.each === null ? slackOn(this, machine, demand) : this.#roomOn(machine, demand);
      tightest.offer(machine, slack);
    }
    let left = units;
    for (const machine of tightest.items) {
      const taken = this.roomFor(demand, machine, left);
      if (taken > 0) this.put(this.#holdFor(demand, machine, taken));
      left -= taken;
    }
    return units - left;
  }

  #placeByMoving(demand: Demand, units: number, machines: readonly Machine[], manner: Manner): number {
    let placed = 0;
    let possible: number | undefined;
    for (const way of manner.ways) {
      let failures = 0;
      for (const machine of machines) {
        if (placed >= (possible ?? units) || this.effort <= 0 || failures === MOST_FAILURES) break;
        const gained = this.#clearFor(demand, machine, units - placed, way);
        placed += gained;
        failures = gained === 0 ? failures + 1 : 0;
        if (gained > 0 || possible !== undefined) continue;
        // Counting takes a look at every machine, so it waits for the first sign that there may be too few.
        possible = Math.min(units, placed + headroomFor(this, demand));
        if (manner.needsAll && possible < units) return placed;
      }
    }
    return placed;
  }

  /** Gives how many of the units it made room for on the machine. */
  #clearFor(demand: Demand, machine: Machine, units: number, way: Way): number {
    let left = units;
    while (left > 0 && this.effort > 0) {
      const step = this.#stepOn(demand, machine, left);
      if (step === 0 || !way.call(this, machine, this.#holdFor(demand, machine, step))) break;
      left -= step;
    }
    return units - left;
  }

  /** How many units to make room for at a time. */
  #stepOn(demand: Demand, machine: Machine, left: number): number {
    const hasOwn = this.timelineOf(machine.id).heldBy(demand.holderId) !== undefined;
    const { affinity } = wishesOf(demand.terms);
    if (hasOwn && (demand.each === null || affinity === false)) return 0;
    return affinity && demand.each !== null ? left : 1;
  }

  #trade(machine: Machine, hold: Hold): boolean {
    if (hold.each !== null) return false;
    const from = this.timelineOf(machine.id).heldBy(hold.holderId)?.end ?? hold.start;
    return this.attempt(() => {
      if (!this.#exchange.free(machine, from, hold.end)) return false;
      this.put(hold);
      return true;
    });
  }

  /** Takes holds off the machine until this one fits, and then finds each of them another place. */
  #displace(machine: Machine, hold: Hold): boolean {
    return this.attempt(() => {
      this.remove(hold);
      const displaced: [Hold, Demand][] = [];
      for (const blocker of this.timelineOf(machine.id).overlapping(hold.start, hold.end)) {
        this.effort--;
        if (this.#roomOn(machine, hold) >= hold.units) break;
        if (!this.isMovable(blocker)) continue;
        this.remove(blocker);
        displaced.push([blocker, demandOf(blocker, blocker.terms)]);
      }
      if (this.#roomOn(machine, hold) < hold.units) return false;
      // While the others look for a place, it must not be moved in its turn.
      this.put(holdOn(machine.id, { ...hold, terms: null }));
      for (const [blocker, demand] of displaced) {
        this.effort -= this.suitedTo(demand.terms, demand.each).length;
        const isOnTime: MachineTest = (other) => other === machine || this.wouldBeOnTime(blocker, other);
        const manner = { isEligible: isOnTime, ways: [this.#trade], needsAll: true };
        if (this.effort <= 0 || this.#place(demand, blocker.units, manner) < blocker.units) return false;
      }
      this.put(hold);
      return true;
    });
  }
}
