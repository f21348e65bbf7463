import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { Ajv } from 'ajv';
import { splice } from '../../../protocol/index.ts';
import { abortable } from '../../abortable.ts';
import type { Pipe } from '../../driver.ts';
import { reasonOf } from '../../supervisor.ts';
import {
  type Body,
  CHUNK_BYTES,
  CONTROL_CHANNEL,
  MESSAGES,
  type Message,
  type MessageKind,
} from './messages.ts';

/** A frame is the lengths of its two parts, then a message as JSON, then that message's data. */
const HEADER_BYTES = 8;
const MAX_JSON_BYTES = 128 * 1024;
const FAREWELL_MS = 2000;

let ajv: Ajv | undefined;

function fits<Kind extends MessageKind>(kind: Kind, body: unknown): body is Body<Kind> {
  ajv ??= new Ajv();
  return ajv.validate(MESSAGES[kind], body);
}

export const nonsense = (): Error => new Error('The other host sent something that makes no sense.');
const cutOff = (): Error => new Error('The connection to the other host broke.');

function frame(kind: MessageKind, body: object, data: Buffer = Buffer.alloc(0)): Buffer {
  const json = Buffer.from(JSON.stringify({ kind, body }));
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32BE(json.length);
  header.writeUInt32BE(data.length, 4);
  return Buffer.concat([header, json, data]);
}

function parse(json: Buffer): { kind?: unknown; body?: unknown } {
  try {
    return JSON.parse(json.toString()) ?? {};
  } catch {
    throw nonsense();
  }
}

/** The other host of a move, which is trusted with this one guest and nothing else. */
export class Peer {
  readonly #pipe: Pipe;
  readonly #control: Duplex;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #failed = new AbortController();
  readonly #relayed: Duplex[] = [];
  #unread: Buffer = Buffer.alloc(0);

  /** Runs one side of a move, and tells the other side if that fails. */
  static async meet(pipe: Pipe, signal: AbortSignal, work: (peer: Peer) => Promise<void>): Promise<void> {
    const peer = new Peer(pipe, await abortable(pipe(CONTROL_CHANNEL), signal));
    const abort = (): void => peer.#failed.abort(signal.reason);
    signal.addEventListener('abort', abort);
    try {
      signal.throwIfAborted();
      await work(peer);
      await peer.#leave();
    } catch (error) {
      await peer.#leave(frame('failure', { reason: reasonOf(error).slice(0, 2000) }));
      throw error;
    } finally {
      signal.removeEventListener('abort', abort);
      for (const stream of [peer.#control, ...peer.#relayed]) stream.destroy();
    }
  }

  private constructor(pipe: Pipe, control: Duplex) {
    this.#pipe = pipe;
    this.#control = control.on('error', () => undefined);
    this.#chunks = control.iterator({ destroyOnReturn: false });
    setMaxListeners(0, this.signal);
  }

  /** Aborts when the move is called off, or when something expected of the other host will not come. */
  get signal(): AbortSignal {
    return this.#failed.signal;
  }

  tell<Kind extends MessageKind>(kind: Kind, body: Body<Kind>, data?: Buffer): Promise<void> {
    const written = new Promise<void>((resolve, reject) => {
      this.#control.write(frame(kind, body, data), (error) => (error ? reject(cutOff()) : resolve()));
    });
    return abortable(written, this.signal);
  }

  /** The next message, which must be of one of these kinds. It may be awaited later, after other work. */
  expect<Kind extends MessageKind>(...kinds: Kind[]): Promise<Message<Kind>> {
    const message = abortable(this.#next(kinds), this.signal);
    message.catch((error) => this.#failed.abort(error));
    return message;
  }

  /** Joins one of QEMU's sockets to a channel, until the move ends. */
  async relay(channel: string, socket: Socket): Promise<void> {
    this.#relayed.push(socket);
    const stream = await abortable(this.#pipe(channel), this.signal);
    this.#relayed.push(stream);
    splice(socket, stream);
  }

  async #next<Kind extends MessageKind>(kinds: readonly Kind[]): Promise<Message<Kind>> {
    const header = await this.#read(HEADER_BYTES);
    const [jsonBytes, dataBytes] = [header.readUInt32BE(), header.readUInt32BE(4)];
    if (jsonBytes > MAX_JSON_BYTES || dataBytes > CHUNK_BYTES) throw nonsense();
    const { kind, body } = parse(await this.#read(jsonBytes));
    if (kind === 'failure' && fits(kind, body)) throw new Error(`The other host failed: ${body.reason}`);
    const expected = kinds.find((candidate) => candidate === kind);
    if (!expected || !fits(expected, body)) throw nonsense();
    return { kind: expected, body, data: await this.#read(dataBytes) } as Message<Kind>;
  }

  async #read(bytes: number): Promise<Buffer> {
    const chunks = [this.#unread];
    for (let length = this.#unread.length; length < bytes; ) {
      const next = await this.#chunks.next().catch(() => undefined);
      if (!next || next.done) throw cutOff();
      chunks.push(next.value);
      length += next.value.length;
    }
    const all = chunks.length === 1 ? this.#unread : Buffer.concat(chunks);
    this.#unread = all.subarray(bytes);
    return all.subarray(0, bytes);
  }

  /** Waits a moment for the other side to leave too, as closing could lose the last words. */
  async #leave(lastWords?: Buffer): Promise<void> {
    const patience = AbortSignal.timeout(FAREWELL_MS);
    const drain = async (): Promise<void> => {
      while (!(await this.#chunks.next()).done);
    };
    const ended = finished(this.#control.end(lastWords), { readable: false });
    await abortable(Promise.all([ended, drain()]), patience).catch(() => undefined);
  }
}
