import { setTimeout as delay } from 'node:timers/promises';
import { Kysely, PostgresDialect, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import type { Logger } from 'pino';
import { badRequest, codeOf, messageOf } from '../errors.ts';
import type { LeadLock } from '../replicas/lead-lock.ts';
import { NeedsLead, outcomeUnknown } from '../replicas/replica.ts';
import { raiseRevisions } from '../replicas/revisions.ts';
import { type Database, databaseAway, type Reader, type Transaction } from './database.ts';
import { AdvisoryLocks, LockContention, LockLessons } from './postgres-locks.ts';
import { numericTypes, readerOn } from './postgres-reader.ts';
import { preparing } from './postgres-statements.ts';
import { Scope } from './scope.ts';

const POOL_SIZE = 16;
const CONNECT_TIMEOUT_MS = 10_000;
/** A burst of requests for one lock goes through one by one, and its last waits for all the others. */
const POOL_WAIT_MS = 120_000;
const MAX_ATTEMPTS = 10;
const DEADLOCK = '40P01';
const INVALID_PATTERN = '2201B';
/** A broken connection, a server that stops, starts or is full, and the system's own errors of a socket. */
const AWAY_CODES = /^(08|57P0|53300|ECONN|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH)/;
/** The driver gives these no code. */
const AWAY_MESSAGES = /^(Connection terminated|Client (has encountered a connection error|was closed))/;
/** A follower that is paused in a read would otherwise hold up vacuums and migrations for ever. */
const FOLLOWER_SETTINGS = "set idle_in_transaction_session_timeout = '60s'";

export function clientSettings(url: string): pg.ClientConfig {
  return { connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, keepAlive: true };
}

/** The pool has one time limit, for its queue and for new connections alike. This keeps the second short. */
class PooledClient extends pg.Client {
  constructor(settings?: pg.ClientConfig) {
    super({ ...settings, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
  }
}

function isConnectionLoss(error: unknown): boolean {
  return AWAY_CODES.test(codeOf(error) ?? '') || AWAY_MESSAGES.test(messageOf(error));
}

/** It lasts as long as the session of its lock. After that it refuses everything, and another must be opened. */
export class PostgresDatabase implements Database {
  readonly engine = 'postgres';
  readonly superseded: AbortSignal;
  readonly #pool: pg.Pool;
  readonly #kysely: Kysely<unknown>;
  readonly #lock: LeadLock;
  readonly #leads: boolean;
  readonly #log: Logger;
  readonly #clients = new Set<pg.Client>();
  readonly #unanswered = new Set<() => void>();

  constructor(url: string, lock: LeadLock, role: 'lead' | 'follow', log: Logger) {
    this.#lock = lock;
    this.#leads = role === 'lead';
    this.#log = log;
    this.superseded = lock.lost;
    this.#pool = new pg.Pool({
      ...clientSettings(url),
      max: POOL_SIZE,
      connectionTimeoutMillis: POOL_WAIT_MS,
      Client: PooledClient,
      types: numericTypes(),
      onConnect: (client) => this.#admit(client as pg.Client),
    });
    // A lost connection also fails the query on it. Unheard, this event would end the process.
    this.#pool.on('error', () => undefined);
    // A follower prepares nothing, as a newer lead's migrations would break what it had prepared.
    const connect = (): Promise<PostgresPoolClient> =>
      this.#leads ? this.#connect().then(preparing) : this.#connect();
    this.#kysely = new Kysely({
      dialect: new PostgresDialect({ pool: { connect, end: () => this.#pool.end() } }),
    });
    lock.lost.addEventListener('abort', () => this.#cutOff());
  }

  async read<Result>(body: (reader: Reader) => Promise<Result>): Promise<Result> {
    const snapshot = this.#kysely
      .transaction()
      .setIsolationLevel('repeatable read')
      .setAccessMode('read only');
    try {
      return await this.#whileOpen(() => snapshot.execute((kysely) => body(readerOn(kysely))));
    } catch (error) {
      throw codeOf(error) === INVALID_PATTERN ? badRequest(`Invalid filter: ${messageOf(error)}`) : error;
    }
  }

  async write<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    if (!this.#leads) throw new NeedsLead();
    const lessons = new LockLessons();
    for (let deadlocks = 0; ; ) {
      try {
        const progress = { isCommitting: false };
        const refusal = (): Error =>
          progress.isCommitting ? outcomeUnknown('The database') : databaseAway();
        return await this.#whileOpen(() => this.#writeOnce(body, lessons, progress), refusal);
      } catch (error) {
        if (error instanceof LockContention) continue;
        if (codeOf(error) !== DEADLOCK || ++deadlocks >= MAX_ATTEMPTS) throw error;
        await delay(Math.random() * 2 ** deadlocks);
      }
    }
  }

  confirmLead(): Promise<void> {
    return this.#whileOpen(() => this.#lock.confirm());
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await Promise.race([this.#pool.end(), this.#untilLost()]);
    await this.#lock.close();
  }

  async #writeOnce<Result>(
    body: (tx: Transaction) => Promise<Result>,
    lessons: LockLessons,
    progress: { isCommitting: boolean },
  ): Promise<Result> {
    let scope: Scope | undefined;
    try {
      const result = await this.#kysely.transaction().execute(async (kysely) => {
        const locks = new AdvisoryLocks(kysely, lessons);
        await locks.takeAhead();
        scope = new Scope(readerOn(kysely), locks);
        const result = await body(scope);
        await raiseRevisions(scope, scope.outdated);
        progress.isCommitting = true;
        return result;
      });
      scope?.committed(this.#log);
      return result;
    } catch (error) {
      scope?.rolledBack(this.#log);
      // It may have happened, and then memory is wrong. The next lead reads everything anew.
      if (progress.isCommitting && isConnectionLoss(error))
        this.#lock.giveUp('The answer to a commit was lost.');
      throw error;
    } finally {
      scope?.end();
    }
  }

  async #connect(): Promise<pg.PoolClient> {
    try {
      return await this.#pool.connect();
    } catch (error) {
      if (!this.superseded.aborted)
        this.#log.warn({ reason: messageOf(error) }, 'Cannot connect to PostgreSQL');
      throw this.#refusal();
    }
  }

  async #admit(client: pg.Client): Promise<void> {
    client.on('error', () => undefined);
    this.#clients.add(client);
    client.once('end', () => this.#clients.delete(client));
    await (this.#leads ? this.#lock.admit(client) : client.query(FOLLOWER_SETTINGS));
  }

  /** When the session ends, nobody is kept waiting for a server that may never answer. */
  #whileOpen<Result>(work: () => Promise<Result>, refusal = (): Error => this.#refusal()): Promise<Result> {
    if (this.superseded.aborted) return Promise.reject(refusal());
    return new Promise((resolve, reject) => {
      const refuse = (): void => reject(refusal());
      this.#unanswered.add(refuse);
      work()
        .then(resolve, (error) => (isConnectionLoss(error) ? refuse() : reject(error)))
        .finally(() => this.#unanswered.delete(refuse));
    });
  }

  /** What a follower cannot read, the next lead may answer. */
  #refusal(): Error {
    return this.#leads ? databaseAway() : new NeedsLead();
  }

  #untilLost(): Promise<void> {
    return new Promise((resolve) => this.superseded.addEventListener('abort', () => resolve()));
  }

  #cutOff(): void {
    for (const refuse of this.#unanswered) refuse();
    if (!this.#pool.ending) void this.#pool.end();
    for (const client of this.#clients) client.connection.stream.destroy();
  }
}
