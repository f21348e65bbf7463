// Holds a QEMU driver inside a network namespace, and takes calls from the test that started it.
import { createReadStream } from 'node:fs';
import path from 'node:path';
import pino from 'pino';
import { openQemuDriver } from '../../../dist/agent/qemu/index.js';

let driver;

async function open({ imageDir, ...options }) {
  const images = async (imageId) => createReadStream(path.join(imageDir, imageId));
  driver = await openQemuDriver({ ...options, images, log: pino() });
  driver.watch((guestId) => process.send({ changed: guestId }));
}

process.on('message', async ({ id, method, args, abortAfterMs }) => {
  const signal = abortAfterMs ? AbortSignal.timeout(abortAfterMs) : new AbortController().signal;
  try {
    process.send({ id, result: await (method === 'open' ? open(...args) : driver[method](...args, signal)) });
  } catch (error) {
    process.send({ id, failure: `${error.constructor.name}: ${error.message}` });
  }
});
