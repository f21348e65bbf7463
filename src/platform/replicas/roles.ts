import type { Logger } from 'pino';
import { openDatabase } from '../db/open.ts';
import type { Role } from './replica.ts';

export const USUAL_TAKEOVER_MS = 5000;

export interface Storage {
  readonly dataDir: string;
  readonly database: string | undefined;
  /** How long a lead may be silent before another replica takes over. */
  readonly takeoverMs?: number | undefined;
  readonly log: Logger;
}

/** What this process is to do next. On SQLite it is alone, and leads for good. */
export async function nextRole(storage: Storage, signal: AbortSignal): Promise<Role> {
  const { dataDir, database: url, takeoverMs = USUAL_TAKEOVER_MS, log } = storage;
  if (url !== undefined) {
    const { standForElection } = await import('./election.ts');
    return standForElection({ url, patienceMs: takeoverMs, log }, signal);
  }
  const db = await openDatabase(dataDir, undefined, log);
  const announce = (): Promise<void> => Promise.resolve();
  return { kind: 'lead', db, ended: db.superseded, replica: undefined, localAddress: undefined, announce };
}
