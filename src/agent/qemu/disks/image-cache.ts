import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { chmod, link, mkdir, readdir, rename, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { GuestImage } from '../../../protocol/index.ts';
import { abortable } from '../../abortable.ts';
import type { ImageSource } from '../../driver.ts';
import { hasCode, syncToDisk, unlessMissing } from '../../files.ts';

const KEEP_UNUSED_MS = 24 * 3600_000;

// The directory may hold others' files too, and only names of these shapes are the cache's to remove.
const CACHED_NAME = /^[0-9a-f]{128}\.(raw|qcow2)$/;
const PARTIAL_NAME = /^berth-[0-9a-f-]{36}\.partial$/;

/** Throws if the downloaded file must not be booted. */
export type ImageCheck = (file: string, image: GuestImage, signal: AbortSignal) => Promise<unknown>;

interface Download {
  readonly done: Promise<void>;
  readonly controller: AbortController;
  waiters: number;
}

/**
 * Base images, named by their contents. A guest holds a hard link to its base, so the file system counts
 * the users, and nothing that happens to the cache can harm a guest.
 */
export class ImageCache {
  readonly #dir: string;
  readonly #source: ImageSource;
  readonly #check: ImageCheck;
  readonly #downloads = new Map<string, Download>();

  static async open(dir: string, source: ImageSource, check: ImageCheck): Promise<ImageCache> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    for (const name of await readdir(dir)) {
      if (PARTIAL_NAME.test(name)) await rm(path.join(dir, name));
    }
    return new ImageCache(dir, source, check);
  }

  private constructor(dir: string, source: ImageSource, check: ImageCheck) {
    this.#dir = dir;
    this.#source = source;
    this.#check = check;
  }

  /** Makes `target` a link to the image, which is downloaded first if need be. */
  async link(image: GuestImage, target: string, signal: AbortSignal): Promise<void> {
    if (await this.linkIfCached(image, target)) return;
    const file = this.#fileOf(image);
    await this.#awaitDownload(image, file, signal);
    await link(file, target);
  }

  async linkIfCached(image: GuestImage, target: string): Promise<boolean> {
    const linked = link(this.#fileOf(image), target).then(() => true);
    return (await unlessMissing(linked)) ?? false;
  }

  /** Checks a copy that came from elsewhere as a download is checked, and keeps it for other guests. */
  async adopt(image: GuestImage, copy: string, signal: AbortSignal): Promise<void> {
    try {
      for await (const _ of verified(createReadStream(copy, { highWaterMark: 2 ** 20 }), image))
        signal.throwIfAborted();
      await this.#accept(copy, image, signal);
    } catch (cause) {
      throw unusable(image, cause);
    }
    await link(copy, this.#fileOf(image)).catch((error) => {
      if (!hasCode(error, 'EEXIST')) throw error;
    });
  }

  /** Removes the images that no guest has used for a day. */
  async sweep(nowMs: number): Promise<void> {
    for (const name of await readdir(this.#dir)) {
      if (!CACHED_NAME.test(name)) continue;
      const file = path.join(this.#dir, name);
      const status = await unlessMissing(stat(file));
      // The change time moves whenever a link comes or goes.
      if (status?.nlink === 1 && nowMs - status.ctimeMs > KEEP_UNUSED_MS) await rm(file, { force: true });
    }
  }

  /** Guests share one download, which goes on for as long as any of them waits. */
  async #awaitDownload(image: GuestImage, file: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const download = this.#downloads.get(file) ?? this.#beginDownload(image, file);
    download.waiters++;
    try {
      await abortable(download.done, signal);
    } finally {
      if (--download.waiters === 0) {
        this.#downloads.delete(file);
        download.controller.abort();
      }
    }
  }

  #beginDownload(image: GuestImage, file: string): Download {
    const controller = new AbortController();
    const download = { done: this.#download(image, file, controller.signal), controller, waiters: 0 };
    this.#downloads.set(file, download);
    return download;
  }

  async #download(image: GuestImage, file: string, signal: AbortSignal): Promise<void> {
    const partial = path.join(this.#dir, `berth-${randomUUID()}.partial`);
    try {
      await pipeline(
        await this.#source(image.id, signal),
        (chunks: AsyncIterable<Buffer>) => verified(chunks, image),
        createWriteStream(partial, { flags: 'wx', mode: 0o600 }),
        { signal },
      );
      await this.#accept(partial, image, signal);
      await rename(partial, file);
    } catch (cause) {
      await rm(partial, { force: true });
      throw unusable(image, cause);
    }
  }

  async #accept(file: string, image: GuestImage, signal: AbortSignal): Promise<void> {
    await chmod(file, 0o444);
    await syncToDisk(file);
    await this.#check(file, image, signal);
  }

  #fileOf(image: GuestImage): string {
    const name = `${image.sha512}.${image.format}`;
    if (!CACHED_NAME.test(name)) throw new Error(`Image ${image.id} has no usable checksum and format.`);
    return path.join(this.#dir, name);
  }
}

function unusable(image: GuestImage, cause: unknown): Error {
  return new Error(`Image ${image.id} cannot be used: ${(cause as Error).message}`, { cause });
}

async function* verified(chunks: AsyncIterable<Buffer>, image: GuestImage): AsyncIterable<Buffer> {
  const hash = createHash('sha512');
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > image.sizeBytes) throw new Error(`it is longer than its ${image.sizeBytes} bytes`);
    hash.update(chunk);
    yield chunk;
  }
  if (bytes < image.sizeBytes) throw new Error(`only ${bytes} of its ${image.sizeBytes} bytes arrived`);
  if (hash.digest('hex') !== image.sha512) throw new Error('its checksum is wrong');
}
