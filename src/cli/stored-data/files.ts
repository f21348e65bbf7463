import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';

/** Larger than the usual, for images. */
export const IN_CHUNKS = { highWaterMark: 1024 * 1024 };

type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

export async function sha256Of(chunks: Chunks): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}

/** Writes a private file that must not exist, syncs it, and gives its SHA-256. */
export async function writeNewFile(file: string, read: () => Chunks, signal: AbortSignal): Promise<string> {
  const handle = await open(file, 'wx', 0o600);
  async function* written(): AsyncIterable<Buffer> {
    for await (const chunk of read()) {
      signal.throwIfAborted();
      await handle.writeFile(chunk);
      yield chunk;
    }
  }
  try {
    const sha256 = await sha256Of(written());
    await handle.sync();
    return sha256;
  } finally {
    await handle.close();
  }
}
