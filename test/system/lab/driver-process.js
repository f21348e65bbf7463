// Holds a QEMU driver inside a network namespace, and takes calls from the test that started it.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import pino from 'pino';
import { withPipe } from '../../../dist/agent/pipes.js';
import { openQemuDriver } from '../../../dist/agent/qemu/index.js';

let driver;

const mapOf = (object) => new Map(Object.entries(object));

async function open({ imageDir, bridges = {}, ovsBridges = {}, tunnelAddress, gateway = false, ...options }) {
  const images = async (imageId) => createReadStream(path.join(imageDir, imageId));
  const network = { bridges: mapOf(bridges), ovsBridges: mapOf(ovsBridges), tunnelAddress, gateway };
  driver = await openQemuDriver({ ...options, network, images, log: pino() });
  driver.watch((guestId) => process.send({ changed: guestId }));
  driver.network.watch((reports) => process.send({ reports }));
}

async function dialRelay(socketFile, channel) {
  const socket = connect({ path: socketFile, allowHalfOpen: true }).on('error', () => undefined);
  socket.write(channel.padEnd(32));
  return socket;
}

/** Types a key on the serial port, and returns the first thing that the guest says to it. */
async function press(guestId) {
  const port = await driver.openSerial(guestId);
  port.write('.');
  const [answer] = await once(port, 'data');
  port.destroy();
  return answer.toString();
}

function call(method, args, signal) {
  if (method === 'open') return open(...args);
  if (method === 'press') return press(...args);
  const relay = args.at(-1)?.relay;
  if (relay)
    return withPipe(dialRelay, relay, signal, (pipe) => driver[method](...args.slice(0, -1), pipe, signal));
  const [, ofNetwork] = method.split('network.');
  return ofNetwork ? driver.network[ofNetwork](...args) : driver[method](...args, signal);
}

let calls = new AbortController();

process.on('message', async ({ id, method, args, abortAfterMs }) => {
  if (method === 'abort') {
    calls.abort();
    calls = new AbortController();
    return process.send({ id });
  }
  const signal = abortAfterMs ? AbortSignal.timeout(abortAfterMs) : calls.signal;
  try {
    process.send({ id, result: await call(method, args, signal) });
  } catch (error) {
    process.send({ id, failure: `${error.constructor.name}: ${error.message}` });
  }
});
