import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { abortable } from '../abortable.ts';
import { FIRST_INHERITED_FD, run } from '../programs.ts';
import { type Descriptor, descriptorOf } from './machine/sockets.ts';
import type { Commands } from './qmp-commands.ts';

type Arguments<Name extends keyof Commands> = Parameters<Commands[Name]>;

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

const POLL_MS = 200;

/** Node.js cannot send a descriptor, so Perl makes this one call on the socket that it shares with the agent. */
const SEND_WITH_DESCRIPTOR = `
  my ($SENDMSG, $SOL_SOCKET, $SCM_RIGHTS, $text) = (46, 1, 1, $ARGV[0]);
  my $vector = pack('P Q', $text, length $text);
  my $control = pack('Q i i i x4', 20, $SOL_SOCKET, $SCM_RIGHTS, ${FIRST_INHERITED_FD + 1});
  my $message = pack('x16 P Q P Q x8', $vector, 1, $control, length $control);
  syscall($SENDMSG, ${FIRST_INHERITED_FD}, $message, 0) == length $text or die "cannot pass a descriptor: $!\\n";
`;

/** QEMU understood a command, and did not carry it out. */
class Refusal extends Error {}

/** A connection to QEMU's monitor. */
export class QmpClient {
  readonly #socket: Socket;
  readonly #timeoutMs: number;
  readonly #pending = new Map<unknown, Pending>();
  readonly #events = new EventEmitter().setMaxListeners(0);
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
    this.#events.on('event', (name) => listener.event(name));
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

  execute<Name extends keyof Commands>(
    name: Name,
    ...[args]: Arguments<Name>
  ): Promise<ReturnType<Commands[Name]>> {
    const reply = this.#request(name, args, async (line) => this.#socket.write(line));
    return reply as Promise<ReturnType<Commands[Name]>>;
  }

  /** Gives undefined for a refusal, as when the work is already done or its object has just gone. */
  attempt<Name extends keyof Commands>(
    name: Name,
    ...args: Arguments<Name>
  ): Promise<ReturnType<Commands[Name]> | undefined> {
    return this.execute(name, ...args).catch((error) => {
      if (error instanceof Refusal) return undefined;
      throw error;
    });
  }

  /** Gives QEMU a descriptor, and closes the agent's copy. Calls must not overlap. */
  async handOver<Name extends 'getfd' | 'add-fd'>(
    descriptor: Descriptor,
    name: Name,
    ...[args]: Arguments<Name>
  ): Promise<void> {
    try {
      await this.#request(name, args, (line) => {
        const fds = [descriptorOf(this.#socket), descriptor.fd];
        return run('perl', ['-e', SEND_WITH_DESCRIPTOR, '--', line], { fds });
      });
    } finally {
      await descriptor.close();
    }
  }

  /** Repeats the check until it passes: at each event, and now and then for what has none. */
  async until(signal: AbortSignal, check: () => Promise<boolean>): Promise<void> {
    for (;;) {
      signal.throwIfAborted();
      const woken = this.#nextEvent();
      if (await abortable(check(), signal)) return;
      await woken;
    }
  }

  close(): void {
    this.#socket.destroy();
  }

  async #request(name: string, args: unknown, send: (line: string) => Promise<unknown>): Promise<unknown> {
    if (!this.isOpen) throw new Error('QEMU closed its monitor');
    const id = this.#nextId++;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject });
        timer = setTimeout(() => reject(new Error(`QEMU did not answer ${name}`)), this.#timeoutMs);
        send(`${JSON.stringify({ execute: name, arguments: args, id })}\n`).catch(reject);
      });
    } finally {
      clearTimeout(timer);
      this.#pending.delete(id);
    }
  }

  #nextEvent(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#events.off('event', wake);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MS);
      this.#events.on('event', wake);
    });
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
    if (typeof message.event === 'string') this.#events.emit('event', message.event);
    else if (message.error) pending?.reject(new Refusal(`QEMU refused: ${message.error.desc}`));
    else pending?.resolve(message.return);
  }
}
