import { setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import type { PipeId } from '../protocol/index.ts';
import type { Pipe } from './driver.ts';

/** Opens this host's end of a channel. The signal ends the wait for the other end. */
export type PipeDialer = (id: PipeId, channel: string, signal: AbortSignal) => Promise<Duplex>;

/** Lends the work a pipe, whose channels are destroyed when it ends or the signal aborts. */
export async function withPipe(
  dial: PipeDialer,
  id: PipeId,
  signal: AbortSignal,
  work: (pipe: Pipe) => Promise<void>,
): Promise<void> {
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const end = (): void => over.abort();
  signal.throwIfAborted();
  signal.addEventListener('abort', end);
  try {
    await work(async (channel) => {
      over.signal.throwIfAborted();
      const stream = await dial(id, channel, over.signal);
      if (over.signal.aborted) stream.destroy();
      else over.signal.addEventListener('abort', () => stream.destroy());
      return stream;
    });
  } finally {
    signal.removeEventListener('abort', end);
    end();
  }
}
