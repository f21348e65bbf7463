import {
  type Clock,
  checkStorable,
  MAX_BODY_BYTES,
  MINUTE_MS,
  messageOf,
  UNVERSIONED,
  validate,
} from '../platform/index.ts';
import {
  AGENT_MESSAGES,
  type AgentMessage,
  type Channel,
  type ControlMessage,
  type HostReport,
} from '../protocol/index.ts';

const FIRST_RESEND_MS = 2000;
const LONGEST_RESEND_MS = 30_000;
/** Each is looked up in the database, so they must not come faster than that for long. */
export const MOST_PORT_REPORTS_A_MINUTE = 200_000;

export type Answer = Extract<AgentMessage, { requestId: number }>;
export type Question = (requestId: number) => ControlMessage;

export interface LinkListener {
  /** Every valid message, in order. `awaited` tells whether it is an answer that someone is waiting for. */
  message(message: AgentMessage, awaited: boolean): void;
  closed(fault: string | undefined): void;
}

/** By its type, as any other message may carry a `requestId` that no schema has checked. */
function isAnswer(message: AgentMessage): message is Answer {
  return message.type === 'result' || message.type === 'console' || message.type === 'answer';
}

/** It is stored whole, with the fields that this release does not know. So it must pass what a join's body does. */
function checkHostReport(report: HostReport): void {
  checkStorable(report, 'host');
  if (JSON.stringify(report).length > MAX_BODY_BYTES) throw new Error('Its report of the host is too large.');
}

/** One connection to an agent: checks its messages, and pairs questions with answers. */
export class Link {
  readonly #channel: Channel<ControlMessage>;
  readonly #clock: Clock;
  readonly #waiting = new Map<number, (answer: Answer | undefined) => void>();
  #lastRequestId = 0;
  #minute = { startedAt: Number.NEGATIVE_INFINITY, portReports: 0 };
  #open = true;
  #fault: string | undefined;

  constructor(channel: Channel<ControlMessage>, clock: Clock, listener: LinkListener) {
    this.#channel = channel;
    this.#clock = clock;
    channel.listen({
      message: (raw) => this.#receive(raw, listener),
      closed: () => {
        this.#open = false;
        listener.closed(this.#fault);
        for (const settle of [...this.#waiting.values()]) settle(undefined);
      },
    });
  }

  get open(): boolean {
    return this.#open;
  }

  send(message: ControlMessage): void {
    this.#channel.send(message);
  }

  /** Repeats the question until it is answered. Gives nothing if the link closes or the signal aborts. */
  ask(question: Question, signal: AbortSignal): Promise<Answer | undefined> {
    if (!this.#open || signal.aborted) return Promise.resolve(undefined);
    const requestId = ++this.#lastRequestId;
    return new Promise((resolve) => {
      let cancelResend = (): void => undefined;
      const sendAndWait = (delayMs: number): void => {
        this.send(question(requestId));
        cancelResend = this.#clock.after(delayMs, () =>
          sendAndWait(Math.min(delayMs * 2, LONGEST_RESEND_MS)),
        );
      };
      const giveUp = (): void => settle(undefined);
      const settle = (answer: Answer | undefined): void => {
        cancelResend();
        signal.removeEventListener('abort', giveUp);
        this.#waiting.delete(requestId);
        resolve(answer);
      };
      this.#waiting.set(requestId, settle);
      signal.addEventListener('abort', giveUp);
      sendAndWait(FIRST_RESEND_MS);
    });
  }

  close(fault?: string): void {
    if (!this.#open) return;
    this.#open = false;
    this.#fault = fault;
    this.#channel.close();
  }

  #countPortReports(count: number): void {
    const now = this.#clock.now();
    if (now - this.#minute.startedAt >= MINUTE_MS) this.#minute = { startedAt: now, portReports: 0 };
    this.#minute.portReports += count;
    if (this.#minute.portReports > MOST_PORT_REPORTS_A_MINUTE) {
      throw new Error(`It reported on more than ${MOST_PORT_REPORTS_A_MINUTE} ports within a minute.`);
    }
  }

  #receive(raw: unknown, listener: LinkListener): void {
    const type = (raw as { type?: unknown } | null)?.type;
    // A newer agent may say things that this release does not know.
    if (!this.#open || typeof type !== 'string' || !Object.hasOwn(AGENT_MESSAGES, type)) return;
    const message = raw as AgentMessage;
    try {
      validate(AGENT_MESSAGES[message.type], UNVERSIONED, raw, 'message');
      if (message.type === 'hello') checkHostReport(message.host);
      if (message.type === 'wiring') this.#countPortReports(message.ports.length);
    } catch (error) {
      this.close(messageOf(error));
      return;
    }
    const settle = isAnswer(message) ? this.#waiting.get(message.requestId) : undefined;
    listener.message(message, settle !== undefined);
    settle?.(message as Answer);
  }
}
