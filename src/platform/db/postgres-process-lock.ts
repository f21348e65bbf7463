import pg from 'pg';
import type { Logger } from 'pino';
import { ApiError, codeOf } from '../errors.ts';

const LOCK_KEY = 0x6265727468; // "berth"
const LOCK_NOT_AVAILABLE = '55P03';
const RETRY_MS = 500;

/** Keeps a second control plane off the database, where it would not see the first one's index or agents. */
export class PostgresProcessLock {
  readonly #settings: pg.ClientConfig;
  readonly #log: Logger;
  readonly #supersession = new AbortController();
  #holder: pg.Client | undefined;
  /** This process's number among all that have held the lock. */
  #tenure: string | undefined;
  #released = false;

  constructor(settings: pg.ClientConfig, log: Logger) {
    this.#settings = settings;
    this.#log = log;
  }

  get superseded(): AbortSignal {
    return this.#supersession.signal;
  }

  async take(): Promise<void> {
    const client = new pg.Client(this.#settings);
    client.on('error', () => this.#lost(client));
    await client.connect();
    try {
      // The wait covers a predecessor that has just been killed; the probes, one whose machine died.
      await client.query(`
        set lock_timeout = '2s';
        set tcp_keepalives_idle = 5; set tcp_keepalives_interval = 2; set tcp_keepalives_count = 3`);
      await this.#checkTenure(client);
      await client.query('select pg_advisory_lock($1)', [LOCK_KEY]);
      await this.#checkTenure(client);
      this.#tenure ??= await beginTenure(client);
    } catch (error) {
      await client.end();
      throw codeOf(error) === LOCK_NOT_AVAILABLE ? new Error('another berth serve is using it') : error;
    }
    if (this.#released) await client.end();
    else this.#holder = client;
  }

  assertHeld(): void {
    if (!this.#holder) throw new ApiError(503, 'The database is not available.');
  }

  async release(): Promise<void> {
    this.#released = true;
    await this.#holder?.end();
  }

  /** If another process has had the database in the meantime, all that this one remembers is stale. */
  async #checkTenure(client: pg.Client): Promise<void> {
    if (this.#tenure === undefined) return;
    const { rows } = await client.query('select number from tenure');
    if (rows[0]?.number !== this.#tenure) this.#supersession.abort();
    this.superseded.throwIfAborted();
  }

  #lost(client: pg.Client): void {
    if (this.#holder !== client) return;
    this.#holder = undefined;
    this.#log.error('Lost the connection to PostgreSQL; refusing requests until it is back');
    this.#retake();
  }

  #retake(): void {
    if (this.#released || this.superseded.aborted) return;
    this.take().catch(() => setTimeout(() => this.#retake(), RETRY_MS).unref());
  }
}

async function beginTenure(client: pg.Client): Promise<string> {
  await client.query('create table if not exists tenure (number) as values (0::bigint)');
  const { rows } = await client.query('update tenure set number = number + 1 returning number');
  return rows[0].number;
}
