import type { Logger } from 'pino';
import type { Clock } from './clock.ts';
import type { Database, Reader } from './db/database.ts';
import type { Operations } from './operations/operations.ts';
import type { Replica, Topic } from './replicas/replica.ts';

/** What every module is given. */
export interface Platform {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Logger;
  readonly operations: Operations;
  readonly dataDir: string;
  /** Missing if the process has its database to itself. */
  readonly replica?: Replica | undefined;
}

/** Loads a topic into memory. The lead does so now and then keeps it itself; a follower, whenever it has changed. */
export async function remember(
  { db, replica }: Platform,
  topic: Topic,
  load: (reader: Reader) => Promise<void>,
): Promise<void> {
  if (replica?.leads === false) replica.follow(topic, load);
  else await db.read(load);
}
