import { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { type ControlPlaneClient, Refused } from './control-plane-client.ts';
import type { ImageSource } from './driver.ts';

const RETRY_MS = 1000;

/** Carries on from where a broken download stopped, so that a restart of the control plane fails no build. */
async function* download(
  client: ControlPlaneClient,
  imageId: string,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  let delivered = 0;
  while (true) {
    try {
      let position = 0;
      for await (const chunk of await client.openImage(imageId, signal)) {
        const fresh = (chunk as Buffer).subarray(Math.max(0, delivered - position));
        position += (chunk as Buffer).length;
        delivered += fresh.length;
        if (fresh.length > 0) yield fresh;
      }
      return;
    } catch (error) {
      if (error instanceof Refused || signal.aborted) throw error;
    }
    // The control plane ends this wait: it destroys a guest whose build takes too long.
    await delay(RETRY_MS, undefined, { signal });
  }
}

export function imagesFrom(client: ControlPlaneClient): ImageSource {
  return async (imageId, signal) => Readable.from(download(client, imageId, signal), { objectMode: false });
}
