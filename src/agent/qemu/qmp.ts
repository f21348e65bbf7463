import type { Socket } from 'node:net';

/** The part of the QEMU Machine Protocol that is used: each command's arguments and result. */
interface Commands {
  qmp_capabilities(): unknown;
  'query-status'(): { readonly status: string };
  cont(): unknown;
  system_powerdown(): unknown;
  quit(): unknown;
  'ringbuf-read'(args: { device: string; size: number; format: 'base64' }): string;
}

interface Message {
  readonly id?: unknown;
  readonly event?: unknown;
  readonly return?: unknown;
  readonly error?: { readonly desc?: unknown };
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export interface QmpListener {
  event(name: string): void;
  /** Not called if `open` fails. */
  closed(): void;
}

const DEFAULT_TIMEOUT_MS = 20_000;
/** A guest that has taken over its QEMU must not be able to fill the agent's memory. */
const MAX_MESSAGE_LENGTH = 4 * 2 ** 20;

/** A connection to QEMU's monitor. */
export class QmpClient {
  readonly #socket: Socket;
  readonly #listener: QmpListener;
  readonly #timeoutMs: number;
  readonly #pending = new Map<unknown, Pending>();
  #negotiated = false;
  #nextId = 1;
  #unparsed = '';

  /** Takes over a connected socket, and closes it if QEMU does not answer. */
  static async open(
    socket: Socket,
    listener: QmpListener,
    timeoutMs = DEFAULT_TIMEOUT_MS,
  ): Promise<QmpClient> {
    const client = new QmpClient(socket, listener, timeoutMs);
    try {
      await client.execute('qmp_capabilities');
      client.#negotiated = true;
      return client;
    } catch (error) {
      client.close();
      throw error;
    }
  }

  private constructor(socket: Socket, listener: QmpListener, timeoutMs: number) {
    this.#socket = socket;
    this.#listener = listener;
    this.#timeoutMs = timeoutMs;
    let reason = 'QEMU closed its monitor';
    socket.setEncoding('utf8');
    socket.on('data', (text: string) => this.#receive(text));
    socket.on('error', (error) => {
      reason = `QEMU's monitor failed: ${error.message}`;
    });
    socket.on('close', () => {
      for (const pending of this.#pending.values()) pending.reject(new Error(reason));
      if (this.#negotiated) listener.closed();
    });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  async execute<Name extends keyof Commands>(
    name: Name,
    ...[args]: Parameters<Commands[Name]>
  ): Promise<ReturnType<Commands[Name]>> {
    if (!this.isOpen) throw new Error('QEMU closed its monitor');
    const id = this.#nextId++;
    let timer: NodeJS.Timeout | undefined;
    try {
      const result = await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject });
        timer = setTimeout(() => reject(new Error(`QEMU did not answer ${name}`)), this.#timeoutMs);
        this.#socket.write(`${JSON.stringify({ execute: name, arguments: args, id })}\n`);
      });
      return result as ReturnType<Commands[Name]>;
    } finally {
      clearTimeout(timer);
      this.#pending.delete(id);
    }
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#unparsed + lines[0];
    this.#unparsed = lines.pop() ?? '';
    try {
      if (this.#unparsed.length > MAX_MESSAGE_LENGTH) throw new Error('a message is too long');
      for (const line of lines) this.#dispatch(JSON.parse(line));
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
  }

  #dispatch(message: Message): void {
    const pending = this.#pending.get(message.id);
    if (typeof message.event === 'string') this.#listener.event(message.event);
    else if (message.error) pending?.reject(new Error(`QEMU refused: ${message.error.desc}`));
    else pending?.resolve(message.return);
  }
}
