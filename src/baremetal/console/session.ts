import { Duplex } from 'node:stream';
import { ApiError, conflict } from '../../platform/index.ts';

const MOST_VIEWERS = 8;
/** A serial line does not wait, so a viewer that falls this far behind is dropped. */
const LARGEST_BACKLOG_BYTES = 1024 * 1024;

/** The one session that a BMC has, shared by all who watch the node. It ends when the last of them leaves. */
export class ConsoleSession {
  /** Resolves once the BMC is free for another. */
  readonly closed: Promise<void>;
  readonly #ending = new AbortController();
  readonly #port: Promise<Duplex>;
  readonly #viewers = new Set<Duplex>();

  constructor(open: (signal: AbortSignal) => Promise<Duplex>) {
    this.#port = open(this.#ending.signal);
    this.closed = this.#port.then(
      (port) => this.#broadcast(port),
      () => this.end(),
    );
  }

  get hasEnded(): boolean {
    return this.#ending.signal.aborted;
  }

  /** Gives the viewer's own end of the serial port. Destroying it leaves the session. */
  async join(): Promise<Duplex> {
    if (this.#viewers.size >= MOST_VIEWERS) throw new ApiError(429, 'The node has too many open consoles.');
    const viewer = new Duplex({
      read: () => undefined,
      write: (chunk, _encoding, done) => {
        this.#port.then((port) => port.write(chunk, () => done()), done);
      },
    });
    this.#viewers.add(viewer);
    viewer.once('close', () => {
      this.#viewers.delete(viewer);
      if (this.#viewers.size === 0) this.end();
    });
    await this.#port;
    return viewer;
  }

  end(): void {
    this.#ending.abort(conflict('The console was closed.'));
    for (const viewer of this.#viewers) viewer.destroy();
  }

  async #broadcast(port: Duplex): Promise<void> {
    const closed = new Promise((resolve) => port.once('close', resolve));
    port.on('error', () => this.end());
    port.on('data', (chunk: Buffer) => {
      for (const viewer of this.#viewers) {
        if (viewer.readableLength > LARGEST_BACKLOG_BYTES) viewer.destroy();
        else viewer.push(chunk);
      }
    });
    this.#ending.signal.addEventListener('abort', () => port.destroy());
    if (this.hasEnded) port.destroy();
    await closed;
    this.end();
  }
}
