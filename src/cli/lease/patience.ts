import type { Connection } from '../client/berth-client.ts';
import type { Patience } from '../client/http-client.ts';

export type Connect = (patience: Patience) => Promise<Connection>;

/** For requests that are safe to repeat. The pauses outlast a restart. */
export const RETRYING: Patience = { timeoutMs: 30_000, retryDelaysMs: [100, 500, 1000, 2000, 4000, 8000] };

export const ONE_TRY: Patience = { timeoutMs: 30_000, retryDelaysMs: [] };

/** The next poll is the retry, and a silent server must not hold a wait long past its timeout. */
export const POLLING: Patience = { timeoutMs: 10_000, retryDelaysMs: [] };
