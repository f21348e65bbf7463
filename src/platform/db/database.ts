import type { Kysely } from 'kysely';
import { type ApiError, retryLater } from '../errors.ts';
import type { Topic } from '../replicas/replica.ts';
import type { LockKind } from './locks.ts';

export type Engine = 'sqlite' | 'postgres';

/** One consistent view of the database. */
export interface Reader {
  /** Modules reach this through `tablesOf`, which gives it their own tables' types. */
  readonly kysely: Kysely<unknown>;
  /**
   * Runs SQL that both engines share, with `?` for each parameter. It is for the few paths where building the
   * query would cost more than running it.
   */
  run<Row = never>(statement: string, parameters: readonly unknown[]): Promise<Row[]>;
}

export interface Transaction extends Reader {
  /**
   * Holds the keys until the transaction ends. Take a lock before reading what a decision rests on.
   * Kinds must be taken in the order of `LOCK_ORDER`.
   */
  lock(kind: LockKind, keys: string | readonly string[], mode?: 'exclusive' | 'shared'): Promise<void>;
  /**
   * From here on, kinds may be taken in any order. It is for work that learns what it must lock only as it goes.
   * A lock that is out of order and taken costs a fresh start of the transaction.
   */
  relaxLockOrder(): void;
  /** Runs once the changes are durable, before `write` resolves. */
  afterCommit(callback: () => void): void;
  /** Undoes a change made in memory. These run newest first. */
  onRollback(callback: () => void): void;
  /** Has the following replicas read the topic again before their next answer. */
  outdate(topic: Topic): void;
}

/** A body awaits nothing but its own SQL, and may run more than once. */
export interface Database {
  readonly engine: Engine;
  /** Aborts once another process may have the database. It then refuses everything, and all that was read from it is stale. */
  readonly superseded: AbortSignal;
  read<Result>(body: (reader: Reader) => Promise<Result>): Promise<Result>;
  /** All or nothing. Resolves after the commit has reached the disk. */
  write<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

export function databaseAway(): ApiError {
  return retryLater(503, 'The database is not available.', 2);
}

/** `const sql = tablesOf<ImageTables>()`, then `sql(tx).selectFrom('images')`. */
export function tablesOf<Tables>(): (reader: Reader) => Kysely<Tables> {
  return (reader) => reader.kysely as Kysely<Tables>;
}

/** Booleans are stored as integers, which both engines read back alike. */
export type Flag = 0 | 1;

export function flag(value: boolean): Flag {
  return value ? 1 : 0;
}
