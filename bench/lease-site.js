// An imaginary site for the real planner: its `Ground`, in memory, with a clock that the caller sets.
import { Timeline, USUAL_BACKFILL_LEAD_MS } from '../dist/placement/index.js';
import { placeMinimums } from '../dist/reservation/planning/admission.js';
import { holdOn } from '../dist/reservation/planning/draft.js';
import { Plan } from '../dist/reservation/planning/plan.js';
import { classesOf, propertiesOf } from './lease-demand.js';

export const termsOf = (type) => JSON.stringify({ conditions: type ? [['==', 'node_type', type]] : [] });

export function needOf({ id, type, count, start, end }) {
  const demand = { holderId: id, start, end, each: null, terms: termsOf(type), isFixed: false };
  return { demand, min: count, max: count };
}

function machineOf(hardware, index) {
  const id = `n${index + 1}`;
  const properties = new Map(Object.entries(propertiesOf(hardware)));
  return { id, name: id, kind: 'node', row: { number: index + 1 }, properties, isReady: true };
}

export class Site {
  now = 0;
  leadMs = USUAL_BACKFILL_LEAD_MS;
  /** How many times a hold has gone to another machine. */
  moves = 0;
  #effort;
  #byId;
  #timelines = new Map();
  #byHolder = new Map();

  /** With an effort of 0 the planner chooses machines in the same way, and never moves a hold. */
  constructor(nodes, effort) {
    this.machines = classesOf(nodes).map(machineOf);
    this.#byId = new Map(this.machines.map((machine) => [machine.id, machine]));
    this.#effort = effort;
  }

  machineOf = (id) => this.#byId.get(id);
  timelineOf = (id) => this.#timelines.get(id) ?? Timeline.EMPTY;
  heldBy = (holderId) => [...(this.#byHolder.get(holderId) ?? [])];
  capacityOf = () => ({});
  offers = () => true;
  /** Backfill does not count, so that it has no bearing on the leases. */
  isIdle = ({ id }) => this.timelineOf(id).isFree(this.now, this.now + 1);

  book(lease) {
    const plan = new Plan(this, this.#effort);
    if (placeMinimums(plan, [needOf(lease)])) return false;
    this.#commit(plan, lease);
    return true;
  }

  /** As in the product, a running lease keeps its machines, and those that are clear are taken first. */
  extend(lease, end) {
    const plan = new Plan(this, this.#effort);
    const blocked = [];
    for (const hold of this.heldBy(lease.id)) {
      const longer = holdOn(hold.rootId, { ...hold, end });
      if (this.timelineOf(hold.rootId).isFree(hold.end, end)) plan.put(longer);
      else blocked.push(longer);
    }
    if (blocked.length > 0 && this.#effort === 0) return false;
    if (!blocked.every((longer) => plan.seize(longer))) return false;
    this.#commit(plan, lease);
    return true;
  }

  /** Fixes the lease's holds, and gives its machines. */
  start({ id }) {
    const holds = this.heldBy(id);
    const fixed = holds.map((hold) => holdOn(hold.rootId, { ...hold, terms: null }));
    this.#replace(holds, fixed);
    return holds.map(({ rootId }) => this.machineOf(rootId));
  }

  end({ id }) {
    this.#replace(this.heldBy(id), []);
    this.#byHolder.delete(id);
  }

  #commit(plan, { id }) {
    const [removed, added] = plan.changes();
    this.moves += added.filter(({ holderId }) => holderId !== id).length;
    this.#replace(removed, added);
  }

  #replace(removed, added) {
    for (const hold of removed) {
      this.#timelines.set(hold.rootId, this.timelineOf(hold.rootId).with([hold], []));
      this.#byHolder.get(hold.holderId).delete(hold);
    }
    for (const hold of added) {
      this.#timelines.set(hold.rootId, this.timelineOf(hold.rootId).with([], [hold]));
      this.#byHolder.set(hold.holderId, (this.#byHolder.get(hold.holderId) ?? new Set()).add(hold));
    }
  }
}
