import { loadavg, uptime } from 'node:os';
import { type Query, SERIAL_CHANNEL, splice } from '../protocol/index.ts';
import { ableTo } from './abilities.ts';
import type { Driver } from './driver.ts';
import type { PipeDialer } from './pipes.ts';

const SERIAL_DIAL_MS = 10_000;

async function openSerial(
  driver: Driver,
  dialPipe: PipeDialer,
  guestId: string,
  pipe: string,
): Promise<void> {
  const port = await ableTo(driver, 'openSerial').openSerial(guestId);
  try {
    splice(port, await dialPipe(pipe, SERIAL_CHANNEL, AbortSignal.timeout(SERIAL_DIAL_MS)));
  } catch (error) {
    port.destroy();
    throw error;
  }
}

/** Gives nothing for a query that only has something done. */
export async function answerQuery(driver: Driver, dialPipe: PipeDialer, query: Query): Promise<unknown> {
  switch (query.kind) {
    case 'uptime':
      return { seconds: Math.floor(uptime()), loads: loadavg() };
    case 'diagnostics':
      return ableTo(driver, 'diagnostics').diagnostics(query.guestId);
    case 'open-serial':
      return openSerial(driver, dialPipe, query.guestId, query.pipe);
    case 'move-progress':
      return ableTo(driver, 'moveProgress').moveProgress(query.guestId);
    case 'finish-move':
      return ableTo(driver, 'finishMove').finishMove(query.guestId);
    case 'clean-device':
      return ableTo(driver, 'cleanDevice').cleanDevice(query.address);
    default:
      throw new Error(`This agent cannot answer ${(query as Query).kind}.`);
  }
}
