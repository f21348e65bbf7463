import { Duplex, duplexPair } from 'node:stream';
import type { WebSocket } from 'ws';
import { HEARTBEAT_MS } from './messages.ts';

export const CHANNEL_NAME = /^[a-z0-9-]{1,32}$/;

/** A WebSocket cannot close in one direction only, so this text message does that. Data is binary. */
const END = 'end';
const LARGEST_FRAME_BYTES = 1024 * 1024;

export const PIPE_SOCKET_OPTIONS = { maxPayload: LARGEST_FRAME_BYTES, perMessageDeflate: false } as const;

function broken(): Error {
  return new Error('The connection for the transfer broke.');
}

/** Whoever uses the stream learns of an error from its reads and writes. */
function quiet(stream: Duplex): Duplex {
  return stream.on('error', () => undefined);
}

/** Closes a stream whose other side has gone, once what had been sent whole is read. */
function closeWhenRead(stream: Duplex, wasSentWhole: boolean): void {
  if (!wasSentWhole) stream.destroy(broken());
  else if (stream.readableEnded) stream.destroy();
  else stream.once('end', () => setImmediate(() => stream.destroy()));
}

/** Two ends inside one process. */
export function streamPair(): [Duplex, Duplex] {
  const [first, second] = duplexPair();
  quiet(first).once('close', () => closeWhenRead(second, first.writableFinished));
  quiet(second).once('close', () => closeWhenRead(first, second.writableFinished));
  return [first, second];
}

/** Passes bytes both ways until either stream closes. */
export function splice(first: Duplex, second: Duplex): void {
  const forward = (from: Duplex, to: Duplex): void => {
    const close = (): void => {
      if (from.readableEnded && !to.writableFinished) to.once('finish', () => to.destroy());
      else to.destroy();
    };
    quiet(from).pipe(to);
    if (from.destroyed) close();
    else from.once('close', close);
  };
  forward(first, second);
  forward(second, first);
}

/** One channel of a pipe, over an open WebSocket. */
export function socketStream(socket: WebSocket): Duplex {
  let hasEnded = false;
  const stream = new Duplex({
    highWaterMark: LARGEST_FRAME_BYTES,
    read: () => socket.resume(),
    write(chunk: Buffer, _encoding, done) {
      let rest = chunk;
      for (; rest.length > LARGEST_FRAME_BYTES; rest = rest.subarray(LARGEST_FRAME_BYTES)) {
        socket.send(rest.subarray(0, LARGEST_FRAME_BYTES));
      }
      socket.send(rest, (error) => done(error && broken()));
    },
    final: (done) => socket.send(END, (error) => done(error && !hasEnded ? broken() : null)),
    destroy(error, done) {
      // An orderly close lets what is still on its way arrive.
      socket.resume();
      if (stream.writableFinished) socket.close();
      else socket.terminate();
      done(error);
    },
  });
  socket.on('message', (data, isBinary) => {
    if (hasEnded || stream.destroyed) return;
    hasEnded = !isBinary;
    if (!stream.push(hasEnded ? null : data) && !hasEnded) socket.pause();
  });
  // A channel can be silent for as long as another one copies, and proxies drop what is idle.
  const keepAlive = setInterval(() => socket.ping(), HEARTBEAT_MS).unref();
  socket.on('error', () => socket.terminate());
  socket.on('close', () => {
    clearInterval(keepAlive);
    closeWhenRead(stream, hasEnded);
  });
  return quiet(stream);
}
