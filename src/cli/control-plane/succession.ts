import { setTimeout as delay } from 'node:timers/promises';
import {
  ApiError,
  databaseAway,
  fullDiskError,
  messageOf,
  nextRole,
  type Role,
} from '../../platform/index.ts';
import { startFollowing } from './following.ts';
import { startLeading } from './leading.ts';
import { CleanUps, type Premises, type Term } from './term.ts';

const RETRY_MS = 250;
/** How long a stop waits for the requests under way. */
const DRAIN_MS = 10_000;

/**
 * Takes the process from one role to the next, until it stops. Nothing in memory outlives a role: whenever the
 * lead changes or the database has been away, the modules are built anew.
 */
export class Succession {
  readonly #premises: Premises;
  readonly #stopping = new AbortController();
  readonly #failure = new AbortController();
  #term: Term | undefined;
  #ended: Promise<void> | undefined;
  #hasServed = false;

  constructor(premises: Premises) {
    this.#premises = premises;
  }

  /** Missing between two roles. */
  get term(): Term | undefined {
    return this.#term;
  }

  /** Aborts, with the error as its reason, if a later role cannot be started. */
  get failed(): AbortSignal {
    return this.#failure.signal;
  }

  /** Resolves once the first role is served, and rejects if it stops or fails before that. */
  start(): Promise<Term> {
    return new Promise((resolve, reject) => {
      const fail = (error: unknown): void => {
        reject(error);
        this.#failure.abort(error);
      };
      this.#ended = this.#run(resolve).then(() => reject(stopping()), fail);
    });
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#ended;
  }

  async #run(onServing: (term: Term) => void): Promise<void> {
    // A database that cannot be opened at the start is a wrong setting, and later an outage.
    let role: Role | undefined = await nextRole(this.#premises.options, this.#stopping.signal);
    while (role) {
      await this.#serve(role, onServing);
      role = await this.#awaitRole();
    }
  }

  async #awaitRole(): Promise<Role | undefined> {
    const { options, switchboard } = this.#premises;
    const { signal } = this.#stopping;
    let lastReason: string | undefined;
    while (!signal.aborted) {
      try {
        return await nextRole(options, signal);
      } catch (error) {
        if (signal.aborted) break;
        switchboard.disconnect(databaseAway());
        const reason = messageOf(error);
        if (reason !== lastReason)
          options.log.error({ reason }, 'Refusing requests until the database is back');
        lastReason = reason;
        await delay(RETRY_MS);
      }
    }
    switchboard.disconnect(stopping());
    return undefined;
  }

  /** To lead from the start is the usual case, and no news. */
  #announce({ kind }: Role): void {
    const { log } = this.#premises.options;
    if (kind !== 'lead') log.info('This replica follows');
    else if (this.#hasServed) log.info('This replica leads');
    this.#hasServed = true;
  }

  async #serve(role: Role, onServing: (term: Term) => void): Promise<void> {
    const { options, switchboard } = this.#premises;
    const { log } = options;
    const cleanUps = new CleanUps();
    cleanUps.add(() => role.db.close());
    try {
      switchboard.disconnect();
      const term = await (role.kind === 'lead'
        ? startLeading(role, this.#premises, cleanUps)
        : startFollowing(role, this.#premises, cleanUps));
      this.#term = term;
      switchboard.formats = term.apis.map(({ prefix, renderError }) => ({ prefix, renderError }));
      this.#announce(role);
      onServing(term);
      await untilEither(role.ended, this.#stopping.signal);
      if (role.ended.aborted) log.warn({ reason: role.ended.reason }, 'This replica has lost its role');
    } catch (error) {
      const isPassing = role.ended.aborted || (error instanceof ApiError && error.status === 503);
      const fullDisk = fullDiskError(error);
      if (!(isPassing || fullDisk) || !role.replica) throw error;
      log.warn({ reason: messageOf(fullDisk ?? error) }, 'This replica cannot take up its role yet');
      await delay(RETRY_MS);
    } finally {
      this.#term = undefined;
      const isStopping = this.#stopping.signal.aborted;
      // A lead that has lost its database must stop at once, as another may already be doing its work.
      if (isStopping) await switchboard.drain(stopping(), DRAIN_MS, role.ended);
      switchboard.disconnect(isStopping ? stopping() : undefined);
      await cleanUps.run((error) => log.error({ err: error }, 'Something did not stop cleanly'));
      if (role.kind === 'lead') await switchboard.cut();
    }
  }
}

function stopping(): ApiError {
  return new ApiError(503, 'Berth is stopping.', undefined, { 'retry-after': '2', connection: 'close' });
}

function untilEither(...signals: AbortSignal[]): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      for (const signal of signals) signal.removeEventListener('abort', end);
      resolve();
    };
    for (const signal of signals) signal.addEventListener('abort', end);
    if (signals.some(({ aborted }) => aborted)) end();
  });
}
