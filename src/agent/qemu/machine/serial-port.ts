import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { connectTo } from './sockets.ts';

/** Output beyond this is dropped, as a slow reader must not stall the guest. The log still gets it. */
const MAX_UNREAD_BYTES = 256 * 1024;

function sessionOn(socket: Socket): Duplex {
  const session = new Duplex({
    read: () => undefined,
    write: (chunk, _encoding, done) => void socket.write(chunk, done),
    final: (done) => void socket.end(done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on('data', (chunk) => {
    if (session.readableLength < MAX_UNREAD_BYTES) session.push(chunk);
  });
  socket.on('close', () => session.push(null));
  return session.on('end', () => session.destroy()).on('error', () => undefined);
}

/** A guest's serial port. QEMU serves one session at a time, so a new one ends the last. */
export class SerialPort {
  readonly #dir: string;
  #socket: Socket | undefined;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Call while the guest is in memory. */
  async open(): Promise<Duplex> {
    const socket = await connectTo(this.#dir, 'serial.sock');
    if (!socket) throw new Error('The guest needs a hard reboot before it has a serial console.');
    this.close();
    this.#socket = socket;
    return sessionOn(socket);
  }

  close(): void {
    this.#socket?.destroy();
  }
}
