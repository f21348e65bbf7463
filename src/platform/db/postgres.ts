import { setTimeout as delay } from 'node:timers/promises';
import { CompiledQuery, Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import type { Logger } from 'pino';
import { badRequest, codeOf, messageOf, StartupError } from '../errors.ts';
import type { Database, Reader, Transaction } from './database.ts';
import { AdvisoryLocks, LockContention, LockLessons } from './postgres-locks.ts';
import { PostgresProcessLock } from './postgres-process-lock.ts';
import { Scope } from './scope.ts';

const POOL_SIZE = 16;
const CONNECT_TIMEOUT_MS = 10_000;
/** A burst of requests for one lock goes through one by one, and its last waits for all the others. */
const POOL_WAIT_MS = 120_000;
const MAX_ATTEMPTS = 10;
const DEADLOCK = '40P01';
const INVALID_PATTERN = '2201B';

function readerOn(kysely: Kysely<unknown>): Reader {
  return {
    kysely,
    async run<Row>(statement: string, parameters: readonly unknown[]): Promise<Row[]> {
      let count = 0;
      const numbered = statement.replaceAll('?', () => `$${++count}`);
      return (await kysely.executeQuery<Row>(CompiledQuery.raw(numbered, [...parameters]))).rows;
    },
  };
}

class PostgresDatabase implements Database {
  readonly engine = 'postgres';
  readonly superseded: AbortSignal;
  readonly #kysely: Kysely<unknown>;
  readonly #processLock: PostgresProcessLock;
  readonly #log: Logger;

  constructor(pool: pg.Pool, processLock: PostgresProcessLock, log: Logger) {
    this.#kysely = new Kysely({ dialect: new PostgresDialect({ pool }) });
    this.#processLock = processLock;
    this.superseded = processLock.superseded;
    this.#log = log;
  }

  async read<Result>(body: (reader: Reader) => Promise<Result>): Promise<Result> {
    this.#processLock.assertHeld();
    const snapshot = this.#kysely
      .transaction()
      .setIsolationLevel('repeatable read')
      .setAccessMode('read only');
    try {
      return await snapshot.execute((kysely) => body(readerOn(kysely)));
    } catch (error) {
      throw codeOf(error) === INVALID_PATTERN ? badRequest(`Invalid filter: ${messageOf(error)}`) : error;
    }
  }

  async write<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const lessons = new LockLessons();
    for (let deadlocks = 0; ; ) {
      try {
        return await this.#writeOnce(body, lessons);
      } catch (error) {
        if (error instanceof LockContention) continue;
        if (codeOf(error) !== DEADLOCK || ++deadlocks >= MAX_ATTEMPTS) throw error;
        await delay(Math.random() * 2 ** deadlocks);
      }
    }
  }

  async close(): Promise<void> {
    await this.#kysely.destroy();
    await this.#processLock.release();
  }

  async #writeOnce<Result>(
    body: (tx: Transaction) => Promise<Result>,
    lessons: LockLessons,
  ): Promise<Result> {
    this.#processLock.assertHeld();
    let scope: Scope | undefined;
    try {
      const result = await this.#kysely.transaction().execute(async (kysely) => {
        const locks = new AdvisoryLocks(kysely, lessons);
        await locks.takeAhead();
        scope = new Scope(readerOn(kysely), locks);
        return body(scope);
      });
      scope?.committed(this.#log);
      return result;
    } catch (error) {
      scope?.rolledBack(this.#log);
      throw error;
    } finally {
      scope?.end();
    }
  }
}

/** Counts, sums and instants all fit a JavaScript number; the driver would hand them over as text. */
function numericTypes(): pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  return types;
}

/** The pool has one time limit, for its queue and for new connections alike. This keeps the second short. */
class PooledClient extends pg.Client {
  constructor(settings?: pg.ClientConfig) {
    super({ ...settings, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
  }
}

export async function openPostgres(url: string, log: Logger): Promise<Database> {
  const settings = { connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, keepAlive: true };
  const processLock = new PostgresProcessLock(settings, log);
  try {
    await processLock.take();
  } catch (error) {
    // The URL stays out of the message, because it may hold a password.
    throw new StartupError(`Cannot open the PostgreSQL database: ${messageOf(error)}`);
  }
  const pool = new pg.Pool({
    ...settings,
    max: POOL_SIZE,
    connectionTimeoutMillis: POOL_WAIT_MS,
    Client: PooledClient,
    types: numericTypes(),
  });
  // A lost connection also fails the query on it. Unheard, these events would end the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  return new PostgresDatabase(pool, processLock, log);
}
