import { EventEmitter } from 'node:events';
import { sleep, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { deleteSession, findSession, insertSession, type Session, updateSession } from './session-store.ts';

const DATABASE_RETRY_MS = 1000;

/** The stored sessions, and the waiting for news of them. */
export class Sessions {
  readonly #bm: Baremetal;
  readonly #news = new EventEmitter();

  constructor(bm: Baremetal) {
    this.#bm = bm;
  }

  async begin(tx: Transaction, nodeId: string): Promise<void> {
    await deleteSession(tx, nodeId);
    await insertSession(tx, nodeId);
  }

  async update(tx: Transaction, seen: Session, change: Partial<Session>): Promise<boolean> {
    tx.afterCommit(() => this.wake(seen.node_id));
    return updateSession(tx, seen, change);
  }

  tokenOf({ node_id: nodeId, token }: Session): string | undefined {
    return token === null ? undefined : this.#bm.nodes.secrets.open(nodeId, token);
  }

  wake(nodeId: string): void {
    this.#news.emit(nodeId);
  }

  /**
   * Calls `look` with the session until it returns something: at once, at any news, and after each pause. Throws if
   * the session has failed.
   */
  async watch<Result>(
    nodeId: string,
    signal: AbortSignal,
    pauseMs: (round: number) => number,
    look: (session: Session) => Promise<Result | undefined>,
  ): Promise<Result> {
    for (let round = 0; ; round++) {
      signal.throwIfAborted();
      const pause = new AbortController();
      const cutShort = (): void => pause.abort();
      this.#news.on(nodeId, cutShort);
      signal.addEventListener('abort', cutShort);
      try {
        const result = await look(await this.#usable(nodeId, signal));
        if (result !== undefined) return result;
        await sleep(this.#bm.clock, pauseMs(round), pause.signal);
      } finally {
        this.#news.off(nodeId, cutShort);
        signal.removeEventListener('abort', cutShort);
      }
    }
  }

  async storeStepStart(session: Session, start: number | null, signal: AbortSignal): Promise<void> {
    const { db } = this.#bm;
    await this.#throughOutages(signal, () =>
      db.write((tx) => updateSession(tx, session, { step_start: start })),
    );
  }

  /** The ramdisk works on while the database is away, so that is no reason to fail its step. */
  async #throughOutages<Result>(signal: AbortSignal, query: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await query();
      } catch (error) {
        await sleep(this.#bm.clock, DATABASE_RETRY_MS, signal);
        if (signal.aborted) throw error;
      }
    }
  }

  async #usable(nodeId: string, signal: AbortSignal): Promise<Session> {
    const { db } = this.#bm;
    const session = await this.#throughOutages(signal, () =>
      db.read((reader) => findSession(reader, nodeId)),
    );
    if (!session) throw new Error('The ramdisk is not expected any more.');
    if (session.failure !== null) throw new Error(session.failure);
    return session;
  }
}
