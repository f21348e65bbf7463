import { ApiError, type Database, detached, PendingChange } from '../../platform/index.ts';
import type { Refusal } from './admission.ts';
import type { Holding } from './exchange.ts';
import type { Ledger } from './ledger.ts';

/** Beyond the first write, which may be of any size. */
const CONSUMERS_IN_A_BATCH = 64;

interface Waiting {
  readonly holdings: readonly Holding[];
  readonly change: PendingChange | undefined;
  readonly resolve: (refusal: Refusal | undefined) => void;
  readonly reject: (error: unknown) => void;
}

/**
 * The API's writes of allocations. Those that arrive together share a transaction and its statements, which on
 * PostgreSQL cost far more than the decisions. Each is still accepted or refused by itself, in order of arrival.
 */
export class ClaimQueue {
  readonly #db: Database;
  readonly #ledger: Ledger;
  readonly #waiting: Waiting[] = [];
  #isDraining = false;

  constructor(db: Database, ledger: Ledger) {
    this.#db = db;
    this.#ledger = ledger;
  }

  /** As `Ledger.replace`. It settles after the commit. */
  replace(holdings: readonly Holding[]): Promise<Refusal | undefined> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ holdings, change: PendingChange.take(), resolve, reject });
      if (!this.#isDraining) void detached(() => this.#drain());
    });
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#waiting.length > 0) await this.#writeBatch();
    this.#isDraining = false;
  }

  async #writeBatch(): Promise<void> {
    let batch: Waiting[] | undefined;
    try {
      const outcomes = await this.#db.write(async (tx) => {
        // Taken as late as can be, so that it is as large as can be, and only once.
        batch ??= this.#takeBatch();
        const writes = batch.map(({ holdings }) => holdings);
        const decided = await this.#ledger.replaceEach(tx, 'api', writes);
        const accepted = batch.filter((_, at) => decided[at] === undefined);
        await PendingChange.store(
          tx,
          accepted.flatMap(({ change }) => change ?? []),
        );
        return decided;
      });
      for (const [at, outcome] of outcomes.entries()) {
        if (outcome instanceof ApiError) batch?.[at]?.reject(outcome);
        else batch?.[at]?.resolve(outcome);
      }
    } catch (error) {
      for (const { reject } of batch ?? this.#waiting.splice(0)) reject(error);
    }
  }

  /** It ends before a consumer would come up twice. */
  #takeBatch(): Waiting[] {
    const consumerIds = new Set<string>();
    let count = 0;
    for (const { holdings } of this.#waiting) {
      const isFull = count > 0 && consumerIds.size + holdings.length > CONSUMERS_IN_A_BATCH;
      if (isFull || holdings.some(({ consumerId }) => consumerIds.has(consumerId))) break;
      for (const { consumerId } of holdings) consumerIds.add(consumerId);
      count++;
    }
    return this.#waiting.splice(0, count);
  }
}
