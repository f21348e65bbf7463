const REPAIR_INTERVAL_MS = 30_000;
const FIRST_RETRY_MS = 500;

/** Does one round of work, and tells whether all went well. It never throws. */
type Round = (thorough: boolean) => Promise<boolean>;

/** Runs rounds one at a time: when asked, again soon after a fault, and thoroughly on a slow timer. */
export class Rounds {
  readonly #round: Round;
  readonly #repairTimer: NodeJS.Timeout;
  #retryTimer: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;
  #last: Promise<void> = Promise.resolve();
  /** The round that has not begun. All who ask meanwhile share it. */
  #next: Promise<void> | undefined;
  #thorough = false;
  #closed = false;

  constructor(round: Round) {
    this.#round = round;
    this.#repairTimer = setInterval(() => void this.request(true), REPAIR_INTERVAL_MS).unref();
  }

  /** Resolves at the end of a round that began after the call. */
  request(thorough = false): Promise<void> {
    this.#thorough ||= thorough;
    this.#next ??= this.#last.then(() => this.#run());
    this.#last = this.#next;
    return this.#next;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#last;
    clearInterval(this.#repairTimer);
    clearTimeout(this.#retryTimer);
  }

  async #run(): Promise<void> {
    const thorough = this.#thorough;
    this.#next = undefined;
    this.#thorough = false;
    if (this.#closed) return;
    clearTimeout(this.#retryTimer);
    if (await this.#round(thorough)) {
      this.#retryMs = FIRST_RETRY_MS;
    } else {
      this.#retryTimer = setTimeout(() => void this.request(), this.#retryMs).unref();
      this.#retryMs = Math.min(this.#retryMs * 2, REPAIR_INTERVAL_MS);
    }
  }
}
