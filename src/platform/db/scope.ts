import type { Kysely } from 'kysely';
import type { Logger } from 'pino';
import type { Topic } from '../replicas/replica.ts';
import type { Reader, Transaction } from './database.ts';
import { LOCK_ORDER, type LockKind } from './locks.ts';

interface EngineLocks {
  /** The keys are sorted. */
  take(rank: number, keys: readonly string[], shared: boolean): Promise<void>;
}

/** The engine-neutral half of a transaction: its lifetime, its lock order and its callbacks. */
export class Scope implements Transaction {
  readonly outdated = new Set<Topic>();
  readonly #connection: Reader;
  readonly #engineLocks: EngineLocks | undefined;
  readonly #heldLocks = new Map<string, 'exclusive' | 'shared'>();
  readonly #commitCallbacks: (() => void)[] = [];
  readonly #rollbackCallbacks: (() => void)[] = [];
  #highestRank = 0;
  #isOrderRelaxed = false;
  #ended = false;

  constructor(connection: Reader, engineLocks?: EngineLocks) {
    this.#connection = connection;
    this.#engineLocks = engineLocks;
  }

  get kysely(): Kysely<unknown> {
    return this.#whileOpen().kysely;
  }

  run<Row>(statement: string, parameters: readonly unknown[]): Promise<Row[]> {
    return this.#whileOpen().run(statement, parameters);
  }

  async lock(
    kind: LockKind,
    keys: string | readonly string[],
    mode: 'exclusive' | 'shared' = 'exclusive',
  ): Promise<void> {
    const rank = LOCK_ORDER.indexOf(kind);
    const missing: string[] = [];
    for (const key of typeof keys === 'string' ? [keys] : keys.toSorted()) {
      const name = `${kind}/${key}`;
      const held = this.#heldLocks.get(name);
      if (held === 'exclusive' || held === mode) continue;
      if (rank < this.#highestRank && !this.#isOrderRelaxed) {
        throw new Error(`A ${kind} lock was taken after a ${LOCK_ORDER[this.#highestRank]} lock.`);
      }
      this.#highestRank = rank;
      this.#heldLocks.set(name, mode);
      missing.push(key);
    }
    if (missing.length > 0) await this.#engineLocks?.take(rank, missing, mode === 'shared');
  }

  relaxLockOrder(): void {
    this.#isOrderRelaxed = true;
  }

  afterCommit(callback: () => void): void {
    this.#commitCallbacks.push(callback);
  }

  onRollback(callback: () => void): void {
    this.#rollbackCallbacks.push(callback);
  }

  outdate(topic: Topic): void {
    this.outdated.add(topic);
  }

  end(): void {
    this.#ended = true;
  }

  committed(log: Logger): void {
    runAll(this.#commitCallbacks.splice(0), log);
  }

  rolledBack(log: Logger): void {
    runAll(this.#rollbackCallbacks.splice(0).reverse(), log);
  }

  #whileOpen(): Reader {
    if (this.#ended) throw new Error('A transaction was used after its end.');
    return this.#connection;
  }
}

/** The transaction's fate is already settled, so a failing callback must not change the reply. */
function runAll(callbacks: (() => void)[], log: Logger): void {
  for (const callback of callbacks) {
    try {
      callback();
    } catch (error) {
      log.error({ err: error }, 'A transaction callback failed');
    }
  }
}
