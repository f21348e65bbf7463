import { policy } from '../../identity/index.ts';
import {
  ApiError,
  badRequest,
  type Caller,
  conflict,
  fullDiskError,
  type Platform,
} from '../../platform/index.ts';
import { inspect } from '../formats/inspect.ts';
import { imageToChange } from '../images/access.ts';
import type { Image, ImageData } from '../images/image.ts';
import { findImage, updateImage } from '../images/store.ts';
import type { ImageFiles } from './files.ts';
import { idsWithData, isOfServer, requeue, wasEverUsed } from './store.ts';

const MAX_IMAGE_BYTES = 2 ** 40;

export interface Upload {
  readonly chunks: AsyncIterable<Buffer>;
  /** What the client said that it would send. */
  readonly declaredBytes: number | undefined;
}

function checkSize(sizeBytes: number): void {
  if (sizeBytes > MAX_IMAGE_BYTES) throw new ApiError(413, 'An image may be at most 1 TiB.');
}

function isOfSystemCall(error: unknown): boolean {
  return error instanceof Error && 'syscall' in error;
}

function deletedMeanwhile(id: string): ApiError {
  return new ApiError(410, `Image ${id} was deleted during the upload.`);
}

async function* checkedChunks({ chunks, declaredBytes }: Upload, signal: AbortSignal): AsyncIterable<Buffer> {
  let sizeBytes = 0;
  for await (const chunk of chunks) {
    signal.throwIfAborted();
    sizeBytes += chunk.length;
    checkSize(sizeBytes);
    if (sizeBytes > (declaredBytes ?? sizeBytes)) break;
    yield chunk;
  }
  if (declaredBytes !== undefined && sizeBytes !== declaredBytes) {
    throw badRequest(`The data is not the ${declaredBytes} bytes that the request declared.`);
  }
}

/**
 * An upload marks the image `saving`, makes the file durable, and only then marks it `active`. A deletion
 * removes the row and then the file. So a crash can leave a file too many, and never one too few.
 */
export class Uploads {
  readonly #platform: Platform;
  readonly #files: ImageFiles;
  readonly #running = new Map<string, AbortController>();

  constructor(platform: Platform, files: ImageFiles) {
    this.#platform = platform;
    this.#files = files;
  }

  /** Undoes what a crash left half done. */
  async recover(): Promise<void> {
    const { db, clock, log } = this.#platform;
    await this.#files.prepare();
    await db.write((tx) => requeue(tx, clock.now()));
    const whole = await db.read(idsWithData);
    for (const id of await this.#files.ids()) {
      if (whole.has(id)) continue;
      // A start with the wrong database must not destroy the right one's images.
      if (await db.read((reader) => wasEverUsed(reader, id))) await this.#files.remove(id);
      else log.warn({ file: id }, 'The images directory has a file that this database never knew');
    }
  }

  /** With no caller, the bytes are a snapshot that Berth itself has asked for. */
  async upload(caller: Caller | undefined, id: string, upload: Upload): Promise<void> {
    checkSize(upload.declaredBytes ?? 0);
    const run = new AbortController();
    const image = await this.#begin(caller, id, run);
    try {
      const { md5, sha512, sample } = await this.#files.receive(id, checkedChunks(upload, run.signal));
      const data = { md5, sha512, sizeBytes: sample.sizeBytes, ...inspect(image, sample) };
      await this.#files.publish(id);
      await this.#activate(id, data);
    } catch (error) {
      await this.#undo(id);
      if (run.signal.aborted) throw deletedMeanwhile(id);
      // Glance has a status of its own for this. A database that is full gets the usual one.
      if (!(fullDiskError(error) && isOfSystemCall(error))) throw error;
      this.#platform.log.error({ err: error, imageId: id }, 'An upload ran out of disk space');
      throw new ApiError(413, 'Image storage media is full.');
    } finally {
      this.#end(id, run);
    }
  }

  /** Stops any upload to an image that has been deleted, and removes its bytes. */
  async discard(id: string): Promise<void> {
    this.#running.get(id)?.abort();
    await this.#files.remove(id);
  }

  #begin(caller: Caller | undefined, id: string, run: AbortController): Promise<Image> {
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      await tx.lock('image', id);
      const image = await (caller ? imageToChange(tx, caller, id, policy.image.write) : findImage(tx, id));
      if (!image) throw deletedMeanwhile(id);
      if (image.data) throw conflict(`Image ${id} is ${image.status}, and its data cannot be replaced.`);
      if (caller && (await isOfServer(tx, id))) throw conflict(`Image ${id} is being made from a server.`);
      // `saving` with no upload behind it means that the database was away when the last one failed.
      if (image.status === 'saving' && this.#running.has(id)) {
        throw conflict(`Another upload to image ${id} is under way.`);
      }
      if (image.diskFormat === null || image.containerFormat === null) {
        throw badRequest('Properties disk_format, container_format must be set prior to saving data.');
      }
      await updateImage(tx, image, { ...image, status: 'saving', updatedAt: clock.now() });
      this.#running.set(id, run);
      tx.onRollback(() => this.#end(id, run));
      return image;
    });
  }

  #activate(id: string, data: ImageData): Promise<void> {
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      await tx.lock('image', id);
      const image = await findImage(tx, id);
      if (!image) throw deletedMeanwhile(id);
      await updateImage(tx, image, { ...image, status: 'active', data, updatedAt: clock.now() });
    });
  }

  async #undo(id: string): Promise<void> {
    const { db, clock } = this.#platform;
    // This goes first: on a full disk, the database needs the room.
    await this.#files.removePartial(id);
    // A commit whose reply was lost has made the image active all the same. The lock waits for its fate.
    const image = await db.write(async (tx) => {
      await tx.lock('image', id);
      return findImage(tx, id);
    });
    if (image?.data) return;
    await this.#files.remove(id);
    await db.write(async (tx) => {
      await tx.lock('image', id);
      await requeue(tx, clock.now(), id);
    });
  }

  #end(id: string, run: AbortController): void {
    if (this.#running.get(id) === run) this.#running.delete(id);
  }
}
