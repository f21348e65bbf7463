import { EventEmitter } from 'node:events';
import {
  BoundedCache,
  type Clock,
  type Database,
  type Reader,
  type Replica,
  type Transaction,
} from '../platform/index.ts';
import { hashToken } from './secrets.ts';
import { loadSession, type Session } from './tokens/session.ts';

const CACHED_SESSIONS = 10_000;
const LOCK_KEY = 'directory';

/** Told after the commit. */
export interface IdentityEvents {
  /** Or a domain, with all of its projects. */
  projectDeleted: [];
}

/**
 * Identity's only way to the database. Changes are rare, so they share one lock, and each of them drops
 * every cached session, on every replica.
 */
export class Directory {
  readonly clock: Clock;
  readonly events = new EventEmitter<IdentityEvents>();
  readonly #db: Database;
  #sessions = new BoundedCache<Session>(CACHED_SESSIONS);

  constructor(db: Database, clock: Clock, replica?: Replica) {
    this.#db = db;
    this.clock = clock;
    replica?.follow('identity', async () => this.#forgetSessions());
  }

  read<Result>(body: (reader: Reader) => Promise<Result>): Promise<Result> {
    return this.#db.read(body);
  }

  async change<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    try {
      return await this.#write('exclusive', (tx) => {
        tx.outdate('identity');
        return body(tx);
      });
    } finally {
      // After a failure too: a commit whose answer was lost may have happened.
      this.#forgetSessions();
    }
  }

  /** For adding a token, which alters no other. Logins run side by side, but never beside a change. */
  issue<Result>(body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#write('shared', body);
  }

  /** What a token stands for now, or nothing if it is not valid. */
  async sessionFor(token: string): Promise<Session | undefined> {
    const hash = hashToken(token);
    // If a change overtakes the read, its stale result lands in the cache that the change threw away.
    const cache = this.#sessions;
    let session = cache.get(hash);
    if (!session) {
      session = await this.read((reader) => loadSession(reader, hash));
      if (session) cache.set(hash, session);
    }
    return session?.isLiveAt(this.clock.now()) ? session : undefined;
  }

  #forgetSessions(): void {
    this.#sessions = new BoundedCache(CACHED_SESSIONS);
  }

  #write<Result>(mode: 'exclusive' | 'shared', body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#db.write(async (tx) => {
      await tx.lock('identity', LOCK_KEY, mode);
      return body(tx);
    });
  }
}
