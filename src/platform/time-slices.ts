import type { IncomingMessage } from 'node:http';
import { badRequest } from './errors.ts';

const SLICE_MS = 8;

/** Long jobs take turns, one for each turn of the event loop, so many of them delay others no more than one. */
const waiting: (() => void)[] = [];

function wakeNext(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(wakeNext);
}

/** Lets the long work of one request share the event loop: `if (slices.isOver()) await slices.next()`. */
export class TimeSlices {
  readonly #request: IncomingMessage;
  #endsAt = performance.now() + SLICE_MS;

  constructor(request: IncomingMessage) {
    this.#request = request;
  }

  isOver(): boolean {
    return performance.now() >= this.#endsAt;
  }

  /** Throws once the client has gone, so that its retries do not pile up. */
  async next(): Promise<void> {
    await new Promise<void>((resolve) => {
      if (waiting.push(resolve) === 1) setImmediate(wakeNext);
    });
    if (this.#request.socket.destroyed) throw badRequest('The client has gone.');
    this.#endsAt = performance.now() + SLICE_MS;
  }
}
