import { type Clock, messageOf, UNVERSIONED, validate } from '../platform/index.ts';
import { AGENT_MESSAGES, type AgentMessage, type Channel, type ControlMessage } from '../protocol/index.ts';

const FIRST_RESEND_MS = 2000;
const LONGEST_RESEND_MS = 30_000;

export type Answer = Extract<AgentMessage, { requestId: number }>;
export type Question = (requestId: number) => ControlMessage;

export interface LinkListener {
  /** Every valid message, in order. `awaited` tells whether it is an answer that someone is waiting for. */
  message(message: AgentMessage, awaited: boolean): void;
  closed(fault: string | undefined): void;
}

/** One connection to an agent: checks its messages, and pairs questions with answers. */
export class Link {
  readonly #channel: Channel<ControlMessage>;
  readonly #clock: Clock;
  readonly #waiting = new Map<number, (answer: Answer | undefined) => void>();
  #lastRequestId = 0;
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

  #receive(raw: unknown, listener: LinkListener): void {
    const type = (raw as { type?: unknown } | null)?.type;
    // A newer agent may say things that this release does not know.
    if (!this.#open || typeof type !== 'string' || !Object.hasOwn(AGENT_MESSAGES, type)) return;
    try {
      validate(AGENT_MESSAGES[type as AgentMessage['type']], UNVERSIONED, raw, 'message');
    } catch (error) {
      this.close(messageOf(error));
      return;
    }
    const message = raw as AgentMessage;
    const settle = 'requestId' in message ? this.#waiting.get(message.requestId) : undefined;
    listener.message(message, settle !== undefined);
    settle?.(message as Answer);
  }
}
