import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { splice } from '../../../src/protocol/pipe.ts';

const NAME_BYTES = 32;

async function channelOf(socket) {
  for (;;) {
    const name = socket.read(NAME_BYTES);
    if (name) return name.toString().trim();
    await once(socket, 'readable');
  }
}

/** Stands in for the control plane between two `RemoteDriver`s. Pass `pipe` to each in place of its pipe. */
export class PipeRelay {
  #server;
  #sockets = [];

  /** A handler takes the place of the plain joining of its channel, and gets each end as it comes if `alone`. */
  static async open(lab, handlers = {}, { alone = false } = {}) {
    const relay = new PipeRelay();
    relay.pipe = { relay: lab.path(`pipe-${randomBytes(4).toString('hex')}`) };
    const waiting = new Map();
    relay.#server = createServer({ allowHalfOpen: true }, async (socket) => {
      relay.#sockets.push(socket.on('error', () => undefined));
      const channel = await channelOf(socket);
      if (alone) handlers[channel](socket);
      else if (waiting.has(channel)) (handlers[channel] ?? splice)(waiting.get(channel), socket);
      else waiting.set(channel, socket);
    });
    await once(relay.#server.listen(relay.pipe.relay), 'listening');
    return relay;
  }

  close() {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}
