import { AsyncLocalStorage } from 'node:async_hooks';
import type { Transaction } from '../db/database.ts';
import { insertChanges, type NewChange } from './store.ts';

const current = new AsyncLocalStorage<PendingChange | null>();
let seekers = 0;

/**
 * On Node.js 20 and 22, every await in the process costs two or three times as much while the storage is in use.
 * So it is in use only while some request is on its way to a transaction, which most reach without awaiting anything.
 */
function switchOffIfIdle(): void {
  if (seekers === 0) current.disable();
}

/** Runs work, and all that it starts, on behalf of no request. */
export function detached<Result>(work: () => Result): Result {
  return current.getStore() ? current.run(null, work) : work();
}

/** A request's entry in the log of changes, until a transaction has stored it. */
export class PendingChange {
  readonly entry: NewChange;
  #isSeeking = false;
  #hasEnded = false;
  #isStored = false;
  #isDropped = false;

  constructor(entry: NewChange) {
    this.entry = entry;
  }

  /** The change of the request that is running, if it has none stored yet. It is the caller's to store. */
  static take(): PendingChange | undefined {
    const change = current.getStore();
    if (!change?.isSeeking) return undefined;
    change.#stopSeeking();
    return change;
  }

  static store(tx: Transaction, changes: readonly PendingChange[]): Promise<void> {
    tx.afterCommit(() => {
      for (const change of changes) change.#isStored = true;
    });
    const entries = changes.map((change) => change.entry);
    return insertChanges(tx, entries);
  }

  /** Keeps the request out of the log, as it has turned out to change nothing. */
  drop(): void {
    this.#isDropped = true;
  }

  get isDropped(): boolean {
    return this.#isDropped;
  }

  get isSeeking(): boolean {
    return this.#isSeeking;
  }

  get isStored(): boolean {
    return this.#isStored;
  }

  /** Runs the request's handler, within which `take` finds this change. */
  async during<Result>(handle: () => Promise<Result>): Promise<Result> {
    this.seek();
    try {
      return await current.run(this, handle);
    } finally {
      this.#hasEnded = true;
      this.#stopSeeking();
    }
  }

  /** Offers the change to the request's next transaction. */
  seek(): void {
    if (this.#isSeeking || this.#hasEnded) return;
    this.#isSeeking = true;
    // Any use of the storage switches it on.
    if (++seekers === 1) current.run(null, () => undefined);
  }

  #stopSeeking(): void {
    if (!this.#isSeeking) return;
    this.#isSeeking = false;
    seekers--;
    // Not at once: the handler has yet to await its transaction, and needs its change again if that one fails.
    detached(() => queueMicrotask(switchOffIfIdle));
  }
}
