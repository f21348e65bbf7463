// A queue of preemptible jobs, each for one node, on an imaginary site. It looks at the holds and never changes them.

export class Backfill {
  /** In machine-time. `evicted` is work that was lost. */
  work = { finished: 0, evicted: 0 };
  #site;
  #arrivals;
  #arrived = 0;
  #started = 0;
  /** Evicted jobs, which begin again from nothing, ahead of the others. */
  #retries = [];
  #running = new Map();

  /** `arrivals` are `{ at, length }`, in order. */
  constructor(site, arrivals) {
    this.#site = site;
    this.#arrivals = arrivals;
  }

  isOn(id) {
    return this.#running.has(id);
  }

  /** Brings the jobs up to the site's time, at which the leases have been dealt with. */
  advance() {
    const { now, machines } = this.#site;
    while (this.#arrivals[this.#arrived]?.at <= now) this.#arrived++;
    for (const { id } of machines) {
      const isOpen = this.#isOpen(id);
      this.#settle(id, isOpen);
      if (isOpen && !this.#running.has(id)) this.#startOn(id);
    }
  }

  /** The product's rule for whole holds. Like its scheduler, this knows neither a job's length nor later holds. */
  #isOpen(id) {
    const { now, leadMs } = this.#site;
    return this.#site.timelineOf(id).isFree(now, now + leadMs + 1);
  }

  /** A job on a node that is held now was evicted one margin ago. */
  #settle(id, isOpen) {
    const job = this.#running.get(id);
    if (!job) return;
    const { now, leadMs } = this.#site;
    const ranUntil = isOpen ? now : now - leadMs;
    const isFinished = job.start + job.length <= ranUntil;
    if (!isFinished && isOpen) return;
    this.#running.delete(id);
    if (isFinished) {
      this.work.finished += job.length;
      return;
    }
    this.work.evicted += ranUntil - job.start;
    this.#retries.push(job);
  }

  #startOn(id) {
    const job = this.#retries.shift() ?? (this.#started < this.#arrived && this.#arrivals[this.#started++]);
    if (job) this.#running.set(id, { start: this.#site.now, length: job.length });
  }
}
