import { resourceClassOf } from '../../baremetal/index.ts';
import { type Amounts, type Hold, type Terms, Timeline } from '../../placement/index.ts';
import { BoundedCache } from '../../platform/index.ts';
import { type Condition, meets } from '../machines/filter.ts';
import { type Machine, nodeClassOf } from '../machines/machine.ts';

/** Which machines would do for a reservation. As JSON, it is the `terms` of its holds. */
export interface Wishes {
  readonly conditions: readonly Condition[];
  /** Instances are on hosts. */
  readonly kind?: Machine['kind'] | undefined;
  /** As the ledger names it. */
  readonly nodeClass?: string | undefined;
  readonly traits?: Terms | undefined;
  /** What one server must be able to take of a whole host. */
  readonly roomFor?: Amounts | undefined;
  /** True puts all instances on one host, and false each on its own. */
  readonly affinity?: boolean | undefined;
}

/** All that planning knows. It reads this and changes nothing, so it can be run on an imaginary site too. */
export interface Ground {
  readonly now: number;
  /** A hold that starts within this time should be on a machine that is idle already. */
  readonly leadMs: number;
  readonly machines: readonly Machine[];
  machineOf(id: string): Machine | undefined;
  timelineOf(id: string): Timeline;
  heldBy(holderId: string): readonly Hold[];
  capacityOf(id: string): Amounts;
  /** Whether the machine has the traits, and lets one consumer take that much. */
  offers(id: string, each: Amounts | null, traits: Terms | undefined): boolean;
  /** Whether nothing at all is on it now. */
  isIdle(machine: Machine): boolean;
}

/** Makes a ground of the same machines, with nothing booked. */
export const NO_HOLDS = { timelineOf: (): Timeline => Timeline.EMPTY, heldBy: (): Hold[] => [] };

const parsed = new BoundedCache<Wishes>(10_000);

export function wishesOf(terms: string): Wishes {
  const known = parsed.get(terms);
  if (known) return known;
  const wishes: Wishes = JSON.parse(terms);
  parsed.set(terms, wishes);
  return wishes;
}

/** Whether the machine is of the wanted sort, working or not. */
export function matches(ground: Ground, machine: Machine, wishes: Wishes, each: Amounts | null): boolean {
  const { conditions, kind = machine.kind, nodeClass, traits, roomFor = each } = wishes;
  if (machine.kind !== kind) return false;
  if (nodeClass !== undefined && resourceClassOf(nodeClassOf(machine) ?? '') !== nodeClass) return false;
  for (const condition of conditions) {
    if (!meets(machine.properties, condition)) return false;
  }
  return (roomFor === null && traits === undefined) || ground.offers(machine.id, roomFor, traits);
}

/** The part of a machine that so many units take: of the class that they take most of. */
export function weightOf(
  ground: Pick<Ground, 'capacityOf'>,
  id: string,
  each: Amounts | null,
  units: number,
): number {
  if (each === null) return units;
  const capacity = ground.capacityOf(id);
  const parts = Object.entries(each).map(
    ([name, amount]) => (amount * units) / (capacity[name] || amount * units),
  );
  return Math.min(1, Math.max(...parts));
}
