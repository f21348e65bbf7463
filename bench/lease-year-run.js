// One year of one site, half an hour at a time.
import { Backfill } from './lease-backfill.js';
import { DAY, Dice, drawRequest, HOUR, LONGEST_LEAD, meanWork, STEP } from './lease-demand.js';
import { Site } from './lease-site.js';
import { check, range } from './tasks.js';

export const YEAR = 365 * DAY;
/** Leases of more nodes than this are also counted apart. */
export const LARGE = 16;

const [SHORTEST_JOB, LONGEST_JOB] = [STEP, 12 * HOUR];

const toSteps = (time) => Math.ceil(time / STEP) * STEP;

/**
 * Leases that start evenly over the year and ask for `demand` of the nodes' time, and jobs that ask for `jobs` of it.
 * The share `extending` of the leases ask for half of their length more, when three quarters of it are over.
 * The site's clock starts earlier, so that the first leases can be booked as far ahead as the others.
 */
export function drawYear({ nodes, demand, jobs, extending, seed }) {
  const dice = new Dice(seed);
  const drawTime = () => LONGEST_LEAD + dice.between(0, YEAR - STEP, STEP);
  const countOf = (share, work) => Math.round((share * nodes * YEAR) / work);
  const requests = range(countOf(demand, meanWork(nodes))).map((index) => {
    const [request, start] = [drawRequest(dice, nodes), drawTime()];
    const isExtending = dice.fraction() < extending;
    return { ...request, id: `lease ${index}`, start, end: start + request.length, isExtending };
  });
  const arrivals = range(countOf(jobs, (SHORTEST_JOB + LONGEST_JOB) / 2)).map(() => {
    return { at: drawTime(), length: dice.between(SHORTEST_JOB, LONGEST_JOB, STEP) };
  });
  return { nodes, requests, arrivals: arrivals.sort((a, b) => a.at - b.at) };
}

/** What is due, by its time. */
class Agenda {
  #due = new Map();

  add(instant, lease) {
    this.#due.set(instant, [...this.at(instant), lease]);
  }

  at(instant) {
    return this.#due.get(instant) ?? [];
  }
}

class Year {
  totals = { admitted: 0, largeAsked: 0, largeAdmitted: 0, extensionsAsked: 0, extended: 0, leased: 0 };
  #asking = new Agenda();
  #starting = new Agenda();
  #extending = new Agenda();
  #ending = new Agenda();
  /** Kept apart from the planner's holds, in order to check them. */
  #tenantOf = new Map();

  constructor({ nodes, requests, arrivals }, effort) {
    this.site = new Site(nodes, effort);
    this.backfill = new Backfill(this.site, arrivals);
    for (const request of requests) this.#asking.add(request.start - request.lead, { ...request });
  }

  step(now) {
    this.site.now = now;
    for (const lease of this.#ending.at(now)) this.#end(lease);
    const starting = this.#starting.at(now);
    for (const lease of starting) this.#start(lease);
    for (const lease of this.#extending.at(now)) this.#extend(lease);
    for (const lease of this.#asking.at(now)) this.#book(lease);
    if (now >= LONGEST_LEAD) this.backfill.advance();
    for (const { id } of starting.flatMap(({ machines }) => machines)) {
      check(!this.backfill.isOn(id), `A job is still on ${id}, which is leased`);
    }
    this.totals.leased += this.#tenantOf.size * STEP;
  }

  #book(lease) {
    const isLarge = lease.count > LARGE;
    if (isLarge) this.totals.largeAsked++;
    if (!this.site.book(lease)) return;
    if (isLarge) this.totals.largeAdmitted++;
    this.totals.admitted++;
    this.#starting.add(lease.start, lease);
    this.#ending.add(lease.end, lease);
    const askAt = lease.end - toSteps(lease.length / 4);
    if (lease.isExtending) this.#extending.add(askAt, lease);
  }

  #start(lease) {
    lease.machines = this.site.start(lease);
    check(lease.machines.length === lease.count, `${lease.id} lacks machines`);
    for (const { id, properties } of lease.machines) {
      check(!this.#tenantOf.has(id), `${id} is overbooked`);
      check(!lease.type || lease.type === properties.get('node_type'), `${id} does not suit ${lease.id}`);
      this.#tenantOf.set(id, lease);
    }
  }

  #extend(lease) {
    const end = lease.end + toSteps(lease.length / 2);
    this.totals.extensionsAsked++;
    if (!this.site.extend(lease, end)) return;
    this.totals.extended++;
    lease.end = end;
    this.#ending.add(end, lease);
  }

  #end(lease) {
    // It has been extended.
    if (lease.end !== this.site.now) return;
    for (const { rootId, end } of this.site.heldBy(lease.id)) {
      check(this.#tenantOf.get(rootId) === lease && end === lease.end, `${lease.id} was moved while it ran`);
    }
    for (const { id } of lease.machines) this.#tenantOf.delete(id);
    this.site.end(lease);
  }
}

/** Machine-time counts up to the end of the year, and a job only once it is finished or evicted. */
export function runYear(demand, effort) {
  const year = new Year(demand, effort);
  for (let now = 0; now < LONGEST_LEAD + YEAR; now += STEP) year.step(now);
  const { totals, site, backfill } = year;
  return { ...totals, ...backfill.work, moves: site.moves, requests: demand.requests.length };
}
