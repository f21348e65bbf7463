import { setTimeout as delay } from 'node:timers/promises';
import { MINUTE_MS } from '../../platform/index.ts';
import { isOutage } from '../client/http-client.ts';
import { LeaseClient } from './lease-client.ts';
import { remark } from './output.ts';
import { type Connect, POLLING } from './patience.ts';
import { awaitedIn } from './progress.ts';
import type { Progress } from './wire.ts';

const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 2000;
const IDLE_POLL_MS = 15_000;
/** A server that has never answered may be restarting, but after this long its address is more likely wrong. */
const FIRST_CONTACT_MS = 30_000;

export interface Watched {
  /** As it was last seen. Nothing if it is deleted, or was never seen. */
  readonly lease: Progress | undefined;
  /** Why the watch ended before the lease had settled. */
  readonly interruption?: string;
}

/** Logs in and looks the name up once, at the first look that gets through. */
function readerOf(connect: Connect, nameOrId: string): () => Promise<Progress | undefined> {
  let client: LeaseClient | undefined;
  let id: string | undefined;
  return async () => {
    client ??= new LeaseClient((await connect(POLLING)).call);
    id ??= (await client.named(nameOrId)).id;
    return client.progress(id);
  };
}

function longestPollMs(lease: Progress | undefined): number {
  const isFarOff = lease?.status === 'PENDING' && Date.parse(lease.start) - Date.now() > MINUTE_MS;
  return isFarOff ? IDLE_POLL_MS : LONGEST_POLL_MS;
}

/** Polls until there is nothing more to wait for. It looks at least once, and once more as the time runs out. */
export async function watchLease(connect: Connect, nameOrId: string, timeoutMs: number): Promise<Watched> {
  const read = readerOf(connect, nameOrId);
  const startedAt = performance.now();
  const elapsedMs = (): number => performance.now() - startedAt;
  let lease: Progress | undefined;
  let told: string | undefined;

  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(pollMs * 2, longestPollMs(lease))) {
    let awaited: string | undefined;
    try {
      lease = await read();
      if (!lease) return { lease, interruption: `The lease ${nameOrId} was deleted.` };
      awaited = awaitedIn(lease);
      if (awaited === undefined) return { lease };
    } catch (error) {
      if (!isOutage(error) || (!lease && elapsedMs() > FIRST_CONTACT_MS)) throw error;
      awaited = `Berth is not answering. ${error.message}`;
    }

    const leftMs = timeoutMs - elapsedMs();
    if (leftMs <= 0) return { lease, interruption: `Timed out. ${awaited}` };
    if (awaited !== told) remark(`Waiting for the lease ${lease?.name ?? nameOrId}. ${awaited}`);
    told = awaited;
    await delay(Math.min(pollMs, leftMs));
  }
}
