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
  #holder: pg.Client | undefined;
  #released = false;

  constructor(settings: pg.ClientConfig, log: Logger) {
    this.#settings = settings;
    this.#log = log;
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
      await client.query('select pg_advisory_lock($1)', [LOCK_KEY]);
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

  #lost(client: pg.Client): void {
    if (this.#holder !== client) return;
    this.#holder = undefined;
    this.#log.error('Lost the connection to PostgreSQL; refusing writes until it is back');
    this.#retake();
  }

  #retake(): void {
    if (this.#released) return;
    this.take().catch(() => setTimeout(() => this.#retake(), RETRY_MS).unref());
  }
}
