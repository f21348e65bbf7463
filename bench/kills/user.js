import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { check } from '../tasks.js';

const LONGEST_PAUSE_MS = 100;

export function checkEqual(actual, expected, what) {
  check(
    isDeepStrictEqual(actual, expected),
    `${what} is ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`,
  );
}

/**
 * Does one thing after another to a resource that nobody else touches. No request of a user can rightly fail, so
 * one that was acknowledged must have its effect, and one that was not must have all of it or none.
 *
 * A subject has `name`, `settled()`, which gives its state once no work is pending, `compareHardware(state)`, and
 * `moves(state)`. A move has `name`, `send()` and `isDone(after, reply)`, and `clears` if it leads to no resource at all.
 */
export class User {
  #subject;
  #random;
  #tally;
  #state;

  constructor(subject, random, tally) {
    this.#subject = subject;
    this.#random = random;
    this.#tally = tally;
  }

  /** Then it removes what it has, so that the trial can look for leftovers. */
  async workUntil(signal) {
    this.#state = await this.#subject.settled();
    while (!signal.aborted) {
      await this.#make(this.#random.pick(this.#subject.moves(this.#state)));
      await delay(this.#random.integer(0, LONGEST_PAUSE_MS));
    }
    const last = this.#subject.moves(this.#state).find((move) => move.clears);
    if (last) await this.#make(last);
  }

  async #make(move) {
    const subject = this.#subject;
    const before = this.#state;
    try {
      const reply = await move.send();
      this.#tally(move.name, reply !== undefined);
      const after = await subject.settled();
      const isRight = move.isDone(after, reply) || (!reply && isDeepStrictEqual(after, before));
      check(isRight, `it was ${reply ? 'acknowledged' : 'unanswered'}, and led to ${JSON.stringify(after)}`);
      await subject.compareHardware(after);
      this.#state = after;
    } catch (error) {
      error.message = `${subject.name}, ${move.name} from ${JSON.stringify(before)}: ${error.message}`;
      throw error;
    }
  }
}
