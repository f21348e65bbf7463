import type { Notice } from './notice.ts';

/** A notice on its way through one channel. It is the same at every try. */
export interface Message extends Notice {
  /** When it was stored. */
  readonly time: number;
}

/** Makes one try, and throws if it fails. It must end when the signal aborts. */
export type Channel<Sent extends Message> = (id: string, message: Sent, signal: AbortSignal) => Promise<void>;

/** The receiver said no. The reason is logged and stored, so it quotes nothing but the receiver's codes. */
export class Refusal extends Error {
  /** Another try would get the same answer, whatever an operator mends. */
  readonly permanent: boolean;

  constructor(reason: string, permanent: boolean) {
    super(reason);
    this.permanent = permanent;
  }
}
