import { setTimeout as delay } from 'node:timers/promises';
import { readSnapshot } from '../../dist/platform/index.js';

export const RESUME_LIMIT_MS = 5000;

const POLL_MS = 200;
const RUNNING = "select id, kind, subject, step, state from operations where status = 'running'";

const positionOf = ({ id, step, state }) => `${id} ${step} ${state}`;

/** Times how long each operation that a kill interrupted takes to get past the step that it was in. */
export class Resumption {
  /** The kind of each. */
  interrupted = [];
  /** Of the time in which the service was healthy, so that several kills in a row cannot hide a slow one. */
  waitsMs = [];
  #storage;
  #service;
  #onLate;
  #waiting = new Map();

  constructor(storage, service, onLate) {
    this.#storage = storage;
    this.#service = service;
    this.#onLate = onLate;
  }

  /** Call it after a kill. */
  async noteInterrupted() {
    for (const operation of await this.#review()) {
      if (this.#waiting.has(positionOf(operation))) continue;
      this.interrupted.push(operation.kind);
      this.#waiting.set(positionOf(operation), { ...operation, sinceMs: this.#service.uptimeMs });
    }
  }

  /** Watches until all have gone on, or the process is killed. */
  async follow() {
    const { life } = this.#service;
    while (this.#waiting.size > 0 && this.#service.life === life) {
      await this.#review();
      await delay(POLL_MS);
    }
  }

  async #review() {
    const { dataDir, database } = this.#storage;
    const { uptimeMs } = this.#service;
    const running = await readSnapshot(dataDir, database, (reader) => reader.run(RUNNING, []));
    const positions = new Set(running.map(positionOf));
    for (const [position, { kind, subject, step, sinceMs }] of this.#waiting) {
      const isLate = positions.has(position) && uptimeMs - sinceMs > RESUME_LIMIT_MS;
      if (isLate) this.#onLate(`The ${kind} of ${subject} did not get past ${step} within 5 s of a restart`);
      else if (positions.has(position)) continue;
      this.waitsMs.push(this.#service.uptimeMs - sinceMs);
      this.#waiting.delete(position);
    }
    return running;
  }
}
