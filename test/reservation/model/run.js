import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { Random } from '../../support/random.js';
import { iso, MINUTE } from '../support.js';
import { checkCalendar, checkNotOverbooked } from './check-calendar.js';
import { checkLeases } from './check-leases.js';
import { checkTenants, checkUsage } from './check-tenants.js';
import { learn } from './learn.js';
import { Model } from './model.js';
import { look } from './sight.js';

const PATIENCE_MS = 20_000;
/** The clock also runs by itself. No step begins this near to a turning point, which it might cross halfway. */
const LONGEST_STEP_MS = 30_000;
const LOGIN_LIFE_MS = 50 * MINUTE;

/** One seed's cloud and model, and the means by which steps keep the two together. */
export class Run {
  story = [];
  reached = new Set();
  /** The leases that this step's requests are about. */
  touched = new Set();
  /** Whether this step has only one request. */
  isAlone = true;
  /** The last look that passed every check. */
  seen;
  /** The last look, whether it passed or not. */
  latest;
  #leaseCount = 0;
  #loggedInAt;

  constructor(world, seed) {
    Object.assign(this, {
      world,
      seed,
      random: new Random(seed),
      clock: world.site.clock,
      model: new Model(world),
    });
    this.#loggedInAt = this.clock.now();
  }

  nextName() {
    return `L${++this.#leaseCount}`;
  }

  timeOf(instant) {
    return iso(instant).slice(8, 19);
  }

  note(text) {
    this.story.push(text);
  }

  /** Notes a request with its answer, which must have one of these statuses. */
  async tell(text, request, statuses) {
    const reply = await request;
    const reason = reply.status < 300 ? '' : ` ${reply.body.error_message ?? JSON.stringify(reply.body)}`;
    this.note(`${text} -> ${reply.status}${reason}`);
    assert(statuses.includes(reply.status), `The answer should have been ${statuses.join(' or ')}`);
    return reply;
  }

  /** Looks until Berth has done all that follows from a step. Overbooking is not given time to pass. */
  async untilChecked() {
    const { world, model } = this;
    const deadline = Date.now() + PATIENCE_MS;
    for (let pauseMs = 2; ; pauseMs = Math.min(2 * pauseMs, 100)) {
      this.latest = await look(world);
      assert.deepEqual(world.errors, [], 'The server logged an error');
      checkNotOverbooked(model, this.latest);
      try {
        for (const check of [checkCalendar, checkLeases, checkTenants]) {
          check(model, this.seen, this.latest);
        }
        await checkUsage(world, model, this.latest);
        return this.latest;
      } catch (error) {
        if (!(error instanceof assert.AssertionError) || Date.now() > deadline) throw error;
      }
      await delay(pauseMs);
    }
  }

  accept(seen) {
    learn(this, seen);
    this.seen = seen;
    this.touched.clear();
  }

  async settle() {
    this.accept(await this.untilChecked());
  }

  #turnsBetween(from, to) {
    return this.model.turningPoints().filter((instant) => instant > from && instant <= to);
  }

  hasTurnedSince(instant) {
    return this.#turnsBetween(instant, this.clock.now()).length > 0;
  }

  async passNearTurns() {
    for (;;) {
      const near = this.#turnsBetween(this.seen.now, this.clock.now() + LONGEST_STEP_MS);
      if (near.length === 0) return;
      await this.travelTo(Math.max(...near));
      await this.settle();
    }
  }

  #setClock(instant) {
    this.note(`clock to ${this.timeOf(instant)}`);
    this.clock.advance(Math.max(0, instant - this.clock.now()));
  }

  async #stayLoggedIn() {
    if (this.clock.now() < this.#loggedInAt + LOGIN_LIFE_MS) return;
    this.#loggedInAt = this.clock.now();
    await this.world.site.logInAgain();
  }

  async travelTo(instant) {
    this.#setClock(instant);
    await this.#stayLoggedIn();
  }

  stageDeploys({ name, failsDeploys }) {
    return this.world.admin.rack.stage(name, { failing: failsDeploys ? ['write'] : [] });
  }

  async restart(instant) {
    this.note('stop');
    await this.world.site.cloud.restart(() => instant && this.#setClock(instant));
    this.note('start');
    this.reached.add(instant ? 'downtime' : 'restart');
    await this.#stayLoggedIn();
    // Simulated hardware forgets its staged faults.
    for (const machine of this.model.machines) {
      if (machine.failsDeploys) await this.stageDeploys(machine);
    }
  }
}
