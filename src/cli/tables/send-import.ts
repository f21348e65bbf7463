import { MAX_BODY_BYTES, StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';

/** A route that takes all of a file or none of it, and answers 422 with the problems. */
export interface ImportRoute {
  readonly path: string;
  /** What the file lists, in the plural. */
  readonly items: string;
  explainIfNotServed(error: unknown): never;
}

export interface ImportAnswer {
  readonly isRefused: boolean;
  readonly body: unknown;
}

function checkSize(request: object, count: number, items: string): void {
  const bytes = Buffer.byteLength(JSON.stringify(request));
  if (bytes <= MAX_BODY_BYTES) return;
  const fitting = Math.max(1, Math.floor((0.9 * count * MAX_BODY_BYTES) / bytes));
  throw new StartupError(
    `The file is too much for one import: its ${items} take ${bytes} bytes, and the limit is ${MAX_BODY_BYTES}. ` +
      `Split it into files of up to ${fitting} ${items}. Nothing was imported.`,
  );
}

/** `count` is how many items the request has. */
export async function sendImport(
  call: AdminCall,
  route: ImportRoute,
  request: object,
  count: number,
): Promise<ImportAnswer> {
  checkSize(request, count, route.items);
  try {
    return { isRefused: false, body: await call('POST', route.path, request) };
  } catch (error) {
    if (!isRefusal(error, 422)) return route.explainIfNotServed(error);
    return { isRefused: true, body: JSON.parse(error.reply.text) };
  }
}
