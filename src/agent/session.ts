import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import {
  type AgentMessage,
  type Channel,
  type ControlMessage,
  type GuestCommand,
  PROTOCOL_VERSION,
  type Query,
  type StaleGuest,
} from '../protocol/index.ts';
import { AgentSetupError, type Driver } from './driver.ts';
import type { PipeDialer } from './pipes.ts';
import { answerQuery } from './queries.ts';
import { reasonOf, type Supervisor } from './supervisor.ts';

const FIRST_REDIAL_MS = 50;
const LONGEST_REDIAL_MS = 2000;
const REPEAT_IN_FLIGHT_MS = 30_000;
const FIRST_STALE_RETRY_MS = 500;
const LONGEST_STALE_RETRY_MS = 30_000;

export interface SessionOptions {
  /** Throws `AgentSetupError` if there is no point in trying again. */
  readonly dial: () => Promise<Channel<AgentMessage>>;
  readonly dialPipe: PipeDialer;
  readonly driver: Driver;
  readonly supervisor: Supervisor;
  readonly log: Logger;
  readonly onWelcome: () => void;
}

/** An agent's side of the protocol, over whatever transport `dial` gives. */
export class Session {
  readonly #options: SessionOptions;
  #channel: Channel<AgentMessage> | undefined;
  #redialMs = FIRST_REDIAL_MS;
  #lastProblem = '';
  #nextSequence = 0;
  /** What has come on this connection before its stale guests are gone. */
  #heldBack: ControlMessage[] | undefined;
  /** A query is repeated until it is answered, and is done only once. */
  #openQueries = new Set<number>();
  /** By guest. A teardown tries again in the same epoch, so only the request tells that from a late repeat. */
  #failedDestroys = new Map<string, { readonly requestId: number; readonly failure: string }>();

  constructor(options: SessionOptions) {
    this.#options = options;
    options.supervisor.onReport = (guest) => this.#channel?.send({ type: 'report', guest });
    options.driver.network?.watch((ports) => this.#channel?.send({ type: 'wiring', ports }));
  }

  /** Stays connected until the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await this.#converse(signal);
        if (!signal.aborted) this.#complain('The connection closed.');
      } catch (error) {
        if (error instanceof AgentSetupError) throw error;
        this.#complain(reasonOf(error));
      }
      // The jitter keeps a whole fleet from dialling at the same instant.
      await delay(this.#redialMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => undefined);
      this.#redialMs = Math.min(this.#redialMs * 2, LONGEST_REDIAL_MS);
    }
  }

  #complain(problem: string): void {
    if (problem !== this.#lastProblem) this.#options.log.warn({ problem }, 'No control plane; trying again');
    this.#lastProblem = problem;
  }

  async #converse(signal: AbortSignal): Promise<void> {
    const { dial, driver, supervisor } = this.#options;
    const host = await driver.describeHost();
    const channel = await dial();
    const hangUp = (): void => {
      // Nothing more is sent, not even the failures of the commands that stopping interrupts.
      this.#channel = undefined;
      channel.close();
    };
    await new Promise<void>((closed) => {
      channel.listen({ message: (message) => void this.#answer(channel, message as ControlMessage), closed });
      this.#channel = channel;
      this.#nextSequence = 0;
      this.#heldBack = [];
      this.#openQueries = new Set();
      this.#failedDestroys = new Map();
      const held = { guests: supervisor.reports(), ports: driver.network?.reports() };
      channel.send({ type: 'hello', protocol: PROTOCOL_VERSION, host, ...held });
      if (signal.aborted) hangUp();
      else signal.addEventListener('abort', hangUp);
    });
    signal.removeEventListener('abort', hangUp);
    this.#channel = undefined;
  }

  /** Their servers are elsewhere, with the same addresses, so nothing is plugged or started until they are gone. */
  async #clearStale(channel: Channel<AgentMessage>, stale: readonly StaleGuest[]): Promise<void> {
    const { driver, supervisor } = this.#options;
    await Promise.all(stale.map((guest) => this.#destroyStale(channel, guest, FIRST_STALE_RETRY_MS)));
    if (this.#channel !== channel) return;
    const messages = this.#heldBack ?? [];
    this.#heldBack = undefined;
    if (!driver.network) void supervisor.resumeGuests();
    for (const message of messages) void this.#answer(channel, message);
  }

  /** If it fails it is tried again, as nobody else will ask for a guest from before the host's service was deleted. */
  async #destroyStale(channel: Channel<AgentMessage>, stale: StaleGuest, retryMs: number): Promise<void> {
    const { guest } = await this.#options.supervisor.execute({ ...stale, action: { kind: 'destroy' } });
    if (this.#channel !== channel) return;
    channel.send({ type: 'report', guest });
    if (guest.power === 'absent' || guest.epoch > stale.epoch) return;
    const retry = (): void => {
      if (this.#channel !== channel) return;
      void this.#destroyStale(channel, stale, Math.min(retryMs * 2, LONGEST_STALE_RETRY_MS));
    };
    setTimeout(retry, retryMs).unref();
  }

  async #answerQuery(channel: Channel<AgentMessage>, requestId: number, query: Query): Promise<void> {
    const { driver, dialPipe } = this.#options;
    const open = this.#openQueries;
    if (open.has(requestId)) return;
    open.add(requestId);
    try {
      channel.send({ type: 'answer', requestId, value: (await answerQuery(driver, dialPipe, query)) ?? {} });
    } catch (error) {
      channel.send({ type: 'answer', requestId, value: null, failure: reasonOf(error) });
    }
    // A repeat may already be on its way.
    setTimeout(() => open.delete(requestId), REPEAT_IN_FLIGHT_MS).unref();
  }

  /** Gives the failure, if any. A guest that was said to have survived a destroy must not vanish at its repeat. */
  async #obey(command: GuestCommand, requestId: number): Promise<string | undefined> {
    const { supervisor } = this.#options;
    if (command.action.kind !== 'destroy') return (await supervisor.execute(command)).failure;
    const failed = this.#failedDestroys;
    const earlier = failed.get(command.guestId);
    if (earlier && requestId <= earlier.requestId) return earlier.failure;
    const { failure } = await supervisor.execute(command);
    if (failure === undefined) failed.delete(command.guestId);
    else failed.set(command.guestId, { requestId, failure });
    return failure;
  }

  async #answer(channel: Channel<AgentMessage>, message: ControlMessage): Promise<void> {
    const { driver, supervisor, onWelcome } = this.#options;
    if (this.#channel !== channel) return;
    if (message.type === 'welcome') {
      this.#redialMs = FIRST_REDIAL_MS;
      this.#lastProblem = '';
      await this.#clearStale(channel, message.stale ?? []);
      onWelcome();
    } else if (this.#heldBack) {
      this.#heldBack.push(message);
    } else if (message.type === 'network') {
      // After a gap the state would be wrong for good. A new connection brings a snapshot.
      if (message.sequence !== this.#nextSequence++) return channel.close();
      driver.network?.update(message);
      if (message.sequence === 0) void supervisor.resumeGuests();
    } else if (message.type === 'query') {
      await this.#answerQuery(channel, message.requestId, message.query);
    } else if (message.type === 'command') {
      const failure = await this.#obey(message, message.requestId);
      const guest = supervisor.reportOf(message.guestId);
      const { requestId } = message;
      // A newer connection knows nothing of the request, but must still learn what became of the guest.
      if (this.#channel === channel) channel.send({ type: 'result', requestId, guest, failure });
      else this.#channel?.send({ type: 'report', guest });
    } else if (message.type === 'read-console') {
      const { requestId, guestId } = message;
      try {
        channel.send({ type: 'console', requestId, text: await driver.consoleLog(guestId) });
      } catch (error) {
        channel.send({ type: 'console', requestId, text: '', failure: reasonOf(error) });
      }
    }
  }
}
