import type { Logger } from 'pino';
import type { Clock } from './clock.ts';
import type { Database } from './db/database.ts';
import type { Operations } from './operations/operations.ts';

/** What every module is given. */
export interface Platform {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Logger;
  readonly operations: Operations;
  readonly dataDir: string;
}
