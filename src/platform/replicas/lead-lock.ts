import { setTimeout as delay } from 'node:timers/promises';
import pg from 'pg';
import { codeOf, messageOf } from '../errors.ts';
import type { LeadRecord } from './replica.ts';

/** "berth". The lead's session holds it. */
const LEAD_KEY = 0x6265727468;
/** Every connection of the lead's shares it, which is how the next lead finds them. */
const WRITER_KEY = LEAD_KEY + 1;
const UNDEFINED_TABLE = '42P01';
const ANSWER_TIMEOUT_MS = 10_000;
const HEARTBEAT_MS = 500;
/** An answer that took longer may have lain unread through a pause, and so proves nothing. */
const FRESH_ANSWER_MS = 1000;

/** These belong to the running processes, and not to the stored data. */
const BOOKKEEPING = `
  create table if not exists tenure (number) as values (0::bigint);
  create table if not exists lead_replica (tenure bigint not null, backend integer not null, record text);
  create table if not exists revisions (topic text primary key, number bigint not null)`;

function holdersOf(key: number): string {
  return `
    select pid from pg_locks
    where locktype = 'advisory' and granted and objsubid = 1 and (classid::bigint << 32) + objid::bigint = ${key}
      and database = (select oid from pg_database where datname = current_database())`;
}

export interface Holder {
  readonly tenure: string;
  readonly backend: number;
  /** Missing while it starts, or if it is a command that has the database to itself. */
  readonly record: LeadRecord | undefined;
  readonly isReplica: boolean;
  /** By PostgreSQL's clock, so that no two machines need agree on the time. */
  readonly silentMs: number;
}

/** One session on PostgreSQL, in which a process holds the lead or watches who does. */
export class LeadLock {
  readonly #client: pg.Client;
  readonly #loss = new AbortController();
  #queue: Promise<unknown> = Promise.resolve();
  #nextPing: Promise<number> | undefined;
  /** This lead's number among all that there have been. */
  #tenure: string | undefined;

  private constructor(client: pg.Client) {
    this.#client = client;
    client.on('error', (error) => this.giveUp(`The connection to PostgreSQL was lost: ${messageOf(error)}`));
  }

  static async connect(settings: pg.ClientConfig): Promise<LeadLock> {
    const lock = new LeadLock(new pg.Client({ ...settings, query_timeout: ANSWER_TIMEOUT_MS }));
    await lock.#client.connect();
    // The probes free the lock of a process whose machine has died.
    await lock.#query(
      'set tcp_keepalives_idle = 5; set tcp_keepalives_interval = 2; set tcp_keepalives_count = 3',
    );
    return lock;
  }

  /** Aborts when the session has ended, with a text that says why. */
  get lost(): AbortSignal {
    return this.#loss.signal;
  }

  get localAddress(): string | undefined {
    return (this.#client.connection.stream as { localAddress?: string }).localAddress;
  }

  /** If it succeeds, no earlier lead can read or write any more. A replica's lead is taken from it if it falls silent. */
  async tryTake(isReplica: boolean): Promise<boolean> {
    const [lock] = await this.#query(`select pg_try_advisory_lock(${LEAD_KEY}) as taken`);
    if (!lock?.taken) return false;
    // First, as a transaction of theirs may hold what the next statements need.
    await this.#cutOffWriters();
    await this.#query(BOOKKEEPING);
    await this.#query(`
      update tenure set number = number + 1;
      delete from lead_replica;
      insert into lead_replica select number, pg_backend_pid(), ${isReplica ? "'null'" : 'null'} from tenure`);
    this.#tenure = (await this.#query('select number from tenure'))[0]?.number;
    // Again, for those that were made before the tenure rose.
    await this.#cutOffWriters();
    void this.#beat();
    return true;
  }

  /** For each connection of the lead's, before its first use. The lock comes first, so that the next lead cannot miss it. */
  async admit(client: pg.ClientBase): Promise<void> {
    await client.query(`select pg_advisory_lock_shared(${WRITER_KEY})`);
    const { rows } = await client.query('select number::text from tenure');
    if (rows[0]?.number !== this.#tenure) this.giveUp('Another replica has taken the lead.');
    this.lost.throwIfAborted();
  }

  async announce(record: LeadRecord): Promise<void> {
    await this.#query('update lead_replica set record = $1', [JSON.stringify(record)]);
  }

  /** Resolves if the session was alive, and so had its lock, a moment ago. */
  async confirm(): Promise<void> {
    while (performance.now() - (await this.#ping()) > FRESH_ANSWER_MS);
  }

  /** Nothing if the lead has gone, or has not said who it is. */
  async holder(): Promise<Holder | undefined> {
    const [row] = await this.#query(
      `select tenure, backend, record, extract(epoch from clock_timestamp() - state_change) * 1000 as silent_ms
       from lead_replica left join pg_stat_activity on pid = backend
       where backend in (${holdersOf(LEAD_KEY)})`,
    );
    if (!row) return undefined;
    const { tenure, backend, record, silent_ms: silentMs } = row;
    const isReplica = record !== null;
    return {
      tenure,
      backend,
      record: JSON.parse(record) ?? undefined,
      isReplica,
      silentMs: Number(silentMs),
    };
  }

  async evict({ backend }: Holder): Promise<void> {
    await this.#query(
      `select pg_terminate_backend(pid) from (${holdersOf(LEAD_KEY)}) as lead where pid = $1`,
      [backend],
    );
  }

  giveUp(reason: string): void {
    if (this.lost.aborted) return;
    this.#loss.abort(reason);
    this.#client.connection.stream.destroy();
  }

  /** The lock is free on return, unless PostgreSQL does not answer. */
  async close(): Promise<void> {
    await this.#query('select pg_advisory_unlock_all()').catch(() => undefined);
    if (this.lost.aborted) return;
    this.#loss.abort('The database was closed.');
    await this.#client.end();
  }

  async #cutOffWriters(): Promise<void> {
    const cut = `select pg_terminate_backend(pid) from (${holdersOf(WRITER_KEY)}) as writers`;
    while ((await this.#query(cut)).length > 0) await delay(10);
  }

  async #beat(): Promise<void> {
    while (!this.lost.aborted) {
      await this.#ping().catch(() => undefined);
      await delay(HEARTBEAT_MS, undefined, { ref: false });
    }
  }

  /** Gives the time at which it was sent. Callers share one that has not been sent yet. */
  #ping(): Promise<number> {
    this.#nextPing ??= this.#queue.then(async () => {
      this.#nextPing = undefined;
      const sentAt = performance.now();
      await this.#query('select');
      return sentAt;
    });
    return this.#nextPing;
  }

  /** After any failure the session's state is unknown, so it ends. */
  #query(statement: string, values?: unknown[]): Promise<pg.QueryResultRow[]> {
    const rows = this.#queue.then(async () => {
      try {
        return (await this.#client.query(statement, values)).rows ?? [];
      } catch (error) {
        // The first lead of all has not made its tables yet.
        if (codeOf(error) === UNDEFINED_TABLE && this.#tenure === undefined) return [];
        this.giveUp(`PostgreSQL did not answer: ${messageOf(error)}`);
        throw error;
      }
    });
    this.#queue = rows.catch(() => undefined);
    return rows;
  }
}
