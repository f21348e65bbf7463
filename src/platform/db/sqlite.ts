import { closeSync, openSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import type { Logger } from 'pino';
import { codeOf, messageOf, StartupError } from '../errors.ts';
import type { Database, Reader, Transaction } from './database.ts';
import { sqliteRegexp } from './patterns.ts';
import { Scope } from './scope.ts';
import { requireSqliteBinding } from './sqlite-binding.ts';
import { SqliteConnection } from './sqlite-connection.ts';

/** Bounds how long one batch keeps the event loop from everything else. */
const MAX_BATCH = 128;
const CACHE_KIBIBYTES = 128 * 1024;

interface Job {
  readonly scope: Scope;
  readonly body: (tx: Transaction) => Promise<unknown>;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

type Verdict = { readonly job: Job } & ({ readonly result: unknown } | { readonly error: unknown });

/**
 * One connection, used by one body at a time. Writes that arrive in the same turn of the event loop share
 * a commit, and so a disk sync, each inside its own savepoint.
 */
class SqliteDatabase implements Database {
  readonly engine = 'sqlite';
  /** Never: the lock on the file lasts as long as the process. */
  readonly superseded = new AbortController().signal;
  readonly #sqlite: Sqlite.Database;
  readonly #processLock: Sqlite.Database;
  readonly #connection: SqliteConnection;
  readonly #log: Logger;
  readonly #waitingWrites: Job[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  constructor(sqlite: Sqlite.Database, processLock: Sqlite.Database, log: Logger) {
    this.#sqlite = sqlite;
    this.#processLock = processLock;
    this.#connection = new SqliteConnection(sqlite);
    this.#log = log;
  }

  read<Result>(body: (reader: Reader) => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      this.#connection.control('begin');
      try {
        return await runWithoutYielding(new Scope(this.#connection), body);
      } finally {
        this.#rollBack();
      }
    });
  }

  write<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const scope = new Scope(this.#connection);
      this.#waitingWrites.push({ scope, body, resolve: resolve as Job['resolve'], reject });
      if (this.#waitingWrites.length === 1) this.#scheduleBatch();
    });
  }

  async close(): Promise<void> {
    while (this.#waitingWrites.length > 0) await new Promise(setImmediate);
    await this.#inTurn(async () => {
      this.#sqlite.close();
      this.#processLock.close();
    });
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const turn = this.#queue.then(work);
    this.#queue = turn.catch(() => undefined);
    return turn;
  }

  #scheduleBatch(): void {
    setImmediate(() => {
      const batch = this.#waitingWrites.splice(0, MAX_BATCH);
      if (this.#waitingWrites.length > 0) this.#scheduleBatch();
      void this.#inTurn(() => this.#commitBatch(batch));
    });
  }

  async #commitBatch(batch: Job[]): Promise<void> {
    const verdicts: Verdict[] = [];
    try {
      this.#connection.control('begin immediate');
      for (const job of batch) verdicts.push(await this.#runInSavepoint(job));
      this.#connection.control('commit');
    } catch (error) {
      for (const job of batch.toReversed()) job.scope.rolledBack(this.#log);
      for (const job of batch) job.reject(error);
      this.#rollBack();
      return;
    }
    // Refusals wait for the commit too: they may rest on what an earlier job of the batch wrote.
    for (const verdict of verdicts) {
      if ('error' in verdict) {
        verdict.job.reject(verdict.error);
      } else {
        verdict.job.scope.committed(this.#log);
        verdict.job.resolve(verdict.result);
      }
    }
  }

  async #runInSavepoint(job: Job): Promise<Verdict> {
    this.#connection.control('savepoint job');
    let verdict: Verdict;
    try {
      verdict = { job, result: await runWithoutYielding(job.scope, job.body) };
    } catch (error) {
      if (!this.#sqlite.inTransaction) throw error;
      this.#connection.control('rollback to job');
      job.scope.rolledBack(this.#log);
      verdict = { job, error };
    }
    this.#connection.control('release job');
    return verdict;
  }

  #rollBack(): void {
    if (this.#sqlite.open && this.#sqlite.inTransaction) this.#connection.control('rollback');
  }
}

/**
 * SQLite answers at once, so a body that is still waiting when the event loop turns awaits something
 * else: a file, a socket, or a second transaction, which would wait for this one for ever.
 */
async function runWithoutYielding<Result>(
  scope: Scope,
  body: (tx: Scope) => Promise<Result>,
): Promise<Result> {
  let watchdog: NodeJS.Immediate | undefined;
  const yielded = new Promise<never>((_, reject) => {
    watchdog = setImmediate(() => reject(new Error('A transaction awaited something other than its SQL.')));
  });
  try {
    return await Promise.race([body(scope), yielded]);
  } finally {
    clearImmediate(watchdog);
    scope.end();
  }
}

/** SQLite gives its side files the mode of the main one. */
function openPrivately(path: string, options?: Sqlite.Options): Sqlite.Database {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return new Sqlite(path, options);
}

/** The system drops this lock when the process dies, and it leaves the database open to other readers. */
function takeProcessLock(path: string): Sqlite.Database {
  const lock = openPrivately(`${path}.lock`, { timeout: 1000 });
  try {
    lock.exec('pragma journal_mode = memory; begin exclusive');
    return lock;
  } catch (error) {
    lock.close();
    throw codeOf(error) === 'SQLITE_BUSY' ? new Error('another berth serve is using it') : error;
  }
}

export function openSqlite(path: string, log: Logger): Database {
  requireSqliteBinding();
  let processLock: Sqlite.Database | undefined;
  try {
    processLock = takeProcessLock(path);
    const sqlite = openPrivately(path);
    sqlite.pragma('journal_mode = wal');
    sqlite.pragma('synchronous = full');
    // Four times the usual, so that a page which many commits touch is copied to the database less often.
    sqlite.pragma('wal_autocheckpoint = 4000');
    // A ceiling, reached only by a database that large. Ids are random, so a boot touches a page anywhere in each index.
    sqlite.pragma(`cache_size = -${CACHE_KIBIBYTES}`);
    sqlite.pragma('foreign_keys = on');
    sqlite.pragma('temp_store = memory');
    sqlite.function('regexp', { deterministic: true }, sqliteRegexp());
    return new SqliteDatabase(sqlite, processLock, log);
  } catch (error) {
    processLock?.close();
    throw new StartupError(`Cannot open the database ${path}: ${messageOf(error)}`);
  }
}
