// Holds a QEMU driver inside a network namespace, and takes calls from the test that started it.
import { createReadStream } from 'node:fs';
import path from 'node:path';
import pino from 'pino';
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

function call(method, args, signal) {
  if (method === 'open') return open(...args);
  const [, ofNetwork] = method.split('network.');
  return ofNetwork ? driver.network[ofNetwork](...args) : driver[method](...args, signal);
}

process.on('message', async ({ id, method, args, abortAfterMs }) => {
  const signal = abortAfterMs ? AbortSignal.timeout(abortAfterMs) : new AbortController().signal;
  try {
    process.send({ id, result: await call(method, args, signal) });
  } catch (error) {
    process.send({ id, failure: `${error.constructor.name}: ${error.message}` });
  }
});
