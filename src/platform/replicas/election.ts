import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Database } from '../db/database.ts';
import { clientSettings, PostgresDatabase } from '../db/postgres.ts';
import { messageOf, StartupError } from '../errors.ts';
import { type Holder, LeadLock } from './lead-lock.ts';
import type { Following, Leading, LeadRecord, Role } from './replica.ts';
import { Follower } from './revisions.ts';

const LOOK_EVERY_MS = 200;
/** Covers a holder that has just been killed, and one that has not yet said who it is. */
const STRANGER_WAIT_MS = 2000;
/** Loading a large cloud keeps a process from its heartbeat. */
const STARTING_PATIENCE_MS = 60_000;

export interface Candidate {
  readonly url: string;
  /** How long a lead may be silent before it is deposed. */
  readonly patienceMs: number;
  readonly log: Logger;
}

/** Gives the session to `choose`, and closes it unless that succeeds. */
async function inSession<Result>(url: string, choose: (lock: LeadLock) => Promise<Result>): Promise<Result> {
  let lock: LeadLock | undefined;
  try {
    lock = await LeadLock.connect(clientSettings(url));
    return await choose(lock);
  } catch (error) {
    await lock?.close();
    // The URL stays out of the message, because it may hold a password.
    throw new StartupError(`Cannot open the PostgreSQL database: ${messageOf(error)}`);
  }
}

function refuseAfterWait(since: number): void {
  if (performance.now() - since > STRANGER_WAIT_MS) throw new Error('another berth serve is using it');
}

async function deposeIfSilent(lock: LeadLock, holder: Holder, { patienceMs, log }: Candidate): Promise<void> {
  if (holder.silentMs <= Math.max(patienceMs, holder.record ? 0 : STARTING_PATIENCE_MS)) return;
  log.warn({ silentMs: Math.round(holder.silentMs) }, 'The leading replica is silent, and is deposed');
  await lock.evict(holder);
}

function lead(lock: LeadLock, { url, log }: Candidate): Leading {
  const db = new PostgresDatabase(url, lock, 'lead', log);
  return {
    kind: 'lead',
    db,
    ended: lock.lost,
    replica: { leads: true, confirmLead: () => db.confirmLead(), follow: () => undefined },
    localAddress: lock.localAddress,
    announce: (record) => lock.announce(record),
  };
}

function follow(lock: LeadLock, tenure: string, first: LeadRecord, candidate: Candidate): Following {
  let record = first;
  const watch = async (): Promise<void> => {
    while (!lock.lost.aborted) {
      await delay(LOOK_EVERY_MS, undefined, { ref: false });
      const holder = await lock.holder();
      if (holder?.tenure !== tenure) return;
      record = holder.record ?? record;
      await deposeIfSilent(lock, holder, candidate);
    }
  };
  const end = (): void => lock.giveUp('The leading replica has gone.');
  watch().then(end, end);

  const db = new PostgresDatabase(candidate.url, lock, 'follow', candidate.log);
  const replica = new Follower(db);
  return {
    kind: 'follow',
    db,
    ended: lock.lost,
    replica,
    lead: () => record,
    catchUp: () => replica.catchUp(),
  };
}

/** Takes the lead if it is free, and otherwise follows once the lead is ready. */
export function standForElection(candidate: Candidate, signal: AbortSignal): Promise<Role> {
  return inSession(candidate.url, async (lock) => {
    let lastSawReplica = performance.now();
    while (!(await lock.tryTake(true))) {
      const holder = await lock.holder();
      if (holder?.record) return follow(lock, holder.tenure, holder.record, candidate);
      if (holder?.isReplica) {
        lastSawReplica = performance.now();
        await deposeIfSilent(lock, holder, candidate);
      }
      refuseAfterWait(lastSawReplica);
      await delay(LOOK_EVERY_MS / 4, undefined, { signal });
    }
    return lead(lock, candidate);
  });
}

/** For a command that needs the database to itself. Nobody deposes it. */
export function openPostgres(url: string, log: Logger): Promise<Database> {
  return inSession(url, async (lock) => {
    const startedAt = performance.now();
    while (!(await lock.tryTake(false))) {
      refuseAfterWait(startedAt);
      await delay(LOOK_EVERY_MS / 4);
    }
    return new PostgresDatabase(url, lock, 'lead', log);
  });
}
