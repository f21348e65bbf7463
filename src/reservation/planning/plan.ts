import type { Amounts, Hold } from '../../placement/index.ts';
import { DAY_MS } from '../../platform/index.ts';
import type { Machine } from '../machines/machine.ts';
import { Draft, holdOn, USUAL_EFFORT } from './draft.ts';
import { tradeFree } from './exchange.ts';
import { type Ground, matches, wishesOf } from './ground.ts';

/** Beyond this, one gap is as useful as another. */
const WIDEST_GAP_MS = 14 * DAY_MS;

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

type MachineTest = (machine: Machine) => boolean;

interface Offer {
  readonly machine: Machine;
  readonly room: number;
  /** Lower is better, and the first that differs decides. */
  readonly costs: readonly number[];
}

function byCosts(a: Offer, b: Offer): number {
  for (const [position, cost] of a.costs.entries()) {
    const difference = cost - (b.costs[position] as number);
    if (difference !== 0) return difference;
  }
  return 0;
}

function demandOf(hold: Hold, terms: string): Demand {
  const { holderId, start, end, each } = hold;
  return { holderId, start, end, each, terms, isFixed: hold.terms === null };
}

/**
 * Finds machines for holds, and moves those of unstarted leases to make room. Perfect packing is NP-hard, so its
 * effort is bounded: it may refuse what would just fit, and never overbooks. It changes only its own draft.
 */
export class Plan extends Draft {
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
  place(demand: Demand, units: number, isEligible?: MachineTest): number {
    return this.#place(demand, units, isEligible, true);
  }

  /** Moves all of a hold to other machines, or leaves it as it is. */
  relocate(hold: Hold, terms = hold.terms, isEligible?: MachineTest): boolean {
    if (terms === null) return false;
    const demand = { ...demandOf(hold, terms), start: Math.max(hold.start, this.ground.now) };
    if (demand.start >= demand.end) return false;
    const isElsewhere: MachineTest = (machine) =>
      machine.id !== hold.rootId && (isEligible?.(machine) ?? true);
    return this.attempt(() => {
      this.remove(hold);
      return this.place(demand, hold.units, isElsewhere) === hold.units;
    });
  }

  /** Puts the hold on its very machine, in place of its holder's earlier one there, by moving what is in the way. */
  seize(hold: Hold): boolean {
    const machine = this.ground.machineOf(hold.rootId);
    return machine !== undefined && (this.#trade(machine, hold) || this.#displace(machine, hold));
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

  /** Idle machines if time is short, GPUs last, and then the tightest fit, which leaves the longest gaps to others. */
  #costsOf({ start, end, each }: Demand, machine: Machine): number[] {
    const { now, leadMs } = this.ground;
    const isLate = start <= now + leadMs && !this.ground.isIdle(machine);
    const gpus = Number(machine.properties.get('gpu_count')) || 0;
    if (each !== null) return [Number(isLate), gpus, this.#roomOn(machine, { start, end, each })];
    const timeline = this.timelineOf(machine.id);
    const before = Math.min(WIDEST_GAP_MS, start - Math.max(now, timeline.lastEndBefore(start)));
    const after = Math.min(
      WIDEST_GAP_MS,
      (timeline.firstAfter(start)?.start ?? Number.POSITIVE_INFINITY) - end,
    );
    return [Number(isLate), gpus, Number(machine.kind === 'host'), before + after];
  }

  #place(demand: Demand, units: number, isEligible: MachineTest | undefined, mayDisplace: boolean): number {
    const suited = this.suitedTo(demand.terms, demand.each);
    const machines = isEligible ? suited.filter(isEligible) : suited;
    let left = units - this.#placeOnFree(demand, units, machines);
    if (left === 0 || this.effort <= 0) return units - left;

    const crowded = this.#leastCrowded(demand, machines);
    const ways = [this.#trade, ...(mayDisplace ? [this.#displace] : [])];
    for (const way of ways) {
      for (const machine of crowded) {
        while (left > 0 && this.effort > 0) {
          const step = this.#stepOn(demand, machine, left);
          if (step === 0 || !way.call(this, machine, this.#holdFor(demand, machine, step))) break;
          left -= step;
        }
      }
    }
    return units - left;
  }

  #placeOnFree(demand: Demand, units: number, machines: readonly Machine[]): number {
    const offers: Offer[] = [];
    for (const machine of machines) {
      const room = this.roomFor(demand, machine, units);
      if (room > 0) offers.push({ machine, room, costs: this.#costsOf(demand, machine) });
    }
    let placed = 0;
    for (const { machine, room } of offers.sort(byCosts)) {
      if (placed === units) break;
      const taken = Math.min(room, units - placed);
      this.put(this.#holdFor(demand, machine, taken));
      placed += taken;
    }
    return placed;
  }

  /** How many units to make room for at a time. */
  #stepOn(demand: Demand, machine: Machine, left: number): number {
    const hasOwn = this.timelineOf(machine.id).heldBy(demand.holderId) !== undefined;
    const { affinity } = wishesOf(demand.terms);
    if (hasOwn && (demand.each === null || affinity === false)) return 0;
    return affinity && demand.each !== null ? left : 1;
  }

  /** Those on which moving something could help, with the least to move first. */
  #leastCrowded({ start, end, each }: Demand, machines: readonly Machine[]): Machine[] {
    const counted: { machine: Machine; count: number }[] = [];
    for (const machine of machines) {
      const blockers = this.timelineOf(machine.id).overlapping(start, end);
      const count = blockers.filter((hold) => this.isMovable(hold)).length;
      if (count > 0 && (each !== null || count === blockers.length)) counted.push({ machine, count });
    }
    this.effort -= machines.length;
    return counted.sort((a, b) => a.count - b.count).map(({ machine }) => machine);
  }

  #trade(machine: Machine, hold: Hold): boolean {
    if (hold.each !== null) return false;
    const from = this.timelineOf(machine.id).heldBy(hold.holderId)?.end ?? hold.start;
    return this.attempt(() => {
      if (!tradeFree(this, machine, from, hold.end)) return false;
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
      this.put({ ...hold, terms: null });
      for (const [blocker, demand] of displaced) {
        this.effort -= this.suitedTo(demand.terms, demand.each).length;
        const isOnTime: MachineTest = (other) => other === machine || this.wouldBeOnTime(blocker, other);
        if (this.effort <= 0 || this.#place(demand, blocker.units, isOnTime, false) < blocker.units)
          return false;
      }
      this.put(hold);
      return true;
    });
  }
}
