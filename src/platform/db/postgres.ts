import { setTimeout as delay } from 'node:timers/promises';
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import type { Logger } from 'pino';
import { badRequest, codeOf, messageOf, StartupError } from '../errors.ts';
import type { Database, Reader, Transaction } from './database.ts';
import { PostgresProcessLock } from './postgres-process-lock.ts';
import { Scope, type TakeLock } from './scope.ts';

const POOL_SIZE = 16;
const CONNECT_TIMEOUT_MS = 10_000;
const MAX_ATTEMPTS = 10;
const DEADLOCK = '40P01';
const INVALID_PATTERN = '2201B';
const SERIALIZATION_FAILURE = '40001';

class PostgresDatabase implements Database {
  readonly engine = 'postgres';
  readonly #kysely: Kysely<unknown>;
  readonly #processLock: PostgresProcessLock;
  readonly #log: Logger;

  constructor(pool: pg.Pool, processLock: PostgresProcessLock, log: Logger) {
    this.#kysely = new Kysely({ dialect: new PostgresDialect({ pool }) });
    this.#processLock = processLock;
    this.#log = log;
  }

  async read<Result>(body: (reader: Reader) => Promise<Result>): Promise<Result> {
    const snapshot = this.#kysely
      .transaction()
      .setIsolationLevel('repeatable read')
      .setAccessMode('read only');
    try {
      return await snapshot.execute((kysely) => body({ kysely }));
    } catch (error) {
      throw codeOf(error) === INVALID_PATTERN ? badRequest(`Invalid filter: ${messageOf(error)}`) : error;
    }
  }

  async write<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#writeOnce(body);
      } catch (error) {
        const lostRace = codeOf(error) === DEADLOCK || codeOf(error) === SERIALIZATION_FAILURE;
        if (!lostRace || attempt === MAX_ATTEMPTS) throw error;
        await delay(Math.random() * 2 ** attempt);
      }
    }
  }

  async close(): Promise<void> {
    await this.#kysely.destroy();
    await this.#processLock.release();
  }

  async #writeOnce<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    this.#processLock.assertHeld();
    let scope: Scope | undefined;
    try {
      const result = await this.#kysely.transaction().execute((kysely) => {
        scope = new Scope(kysely, advisoryLocks(kysely));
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

/** Advisory locks also cover things that have no row, such as a project's count of servers. */
function advisoryLocks(kysely: Kysely<unknown>): TakeLock {
  return async (rank, key, shared) => {
    const take = sql.raw(shared ? 'pg_advisory_xact_lock_shared' : 'pg_advisory_xact_lock');
    await sql`select ${take}(${rank}, hashtext(${key}))`.execute(kysely);
  };
}

/** Counts, sums and instants all fit a JavaScript number; the driver would hand them over as text. */
function numericTypes(): pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  return types;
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
  const pool = new pg.Pool({ ...settings, max: POOL_SIZE, types: numericTypes() });
  // A lost connection also fails the query on it. Unheard, these events would end the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  return new PostgresDatabase(pool, processLock, log);
}
