import { createHash } from 'node:crypto';
import { chmod, type FileHandle, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { codeOf, type Platform, type Replica } from '../../platform/index.ts';
import { HEAD_BYTES, type Sample, TAIL_BYTES } from '../formats/detect.ts';
import type { ByteRange } from './range.ts';

export const IMAGES_DIR = 'images';

const PARTIAL_SUFFIX = '.part';
const READ_CHUNK_BYTES = 256 * 1024;

interface Received {
  readonly md5: string;
  readonly sha512: string;
  readonly sample: Sample;
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

async function sampleOf(file: FileHandle): Promise<Sample> {
  const { size } = await file.stat();
  const head = await readAt(file, 0, Math.min(size, HEAD_BYTES));
  const tail = await readAt(file, Math.max(0, size - TAIL_BYTES), TAIL_BYTES);
  return { sizeBytes: size, head, tail };
}

async function syncDirectory(directory: string): Promise<void> {
  const handle = await open(directory, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** One file for each image, named by its id. Ids must come from the database, never from a request. */
export class ImageFiles {
  readonly #directory: string;
  /** Asked before each change: a lead that was paused must leave the next one's files alone. */
  readonly #replica: Replica | undefined;

  constructor({ dataDir, replica }: Pick<Platform, 'dataDir' | 'replica'>) {
    this.#replica = replica;
    this.#directory = path.join(dataDir, IMAGES_DIR);
  }

  async prepare(): Promise<void> {
    const made = await mkdir(this.#directory, { recursive: true, mode: 0o700 });
    if (made === undefined) await chmod(this.#directory, 0o700);
    else await syncDirectory(path.dirname(this.#directory));
  }

  /** The ids that have a file, whole or partial. */
  async ids(): Promise<string[]> {
    const names = await readdir(this.#directory);
    return names.map((name) => path.basename(name, PARTIAL_SUFFIX));
  }

  /** Writes a partial file, which nothing reads until `publish`. */
  async receive(id: string, chunks: AsyncIterable<Buffer>): Promise<Received> {
    const md5 = createHash('md5');
    const sha512 = createHash('sha512');
    await this.#replica?.confirmLead();
    const file = await open(this.#partialPath(id), 'w+', 0o600);
    try {
      for await (const chunk of chunks) {
        // The disk takes the chunk while it is hashed. Unlike write, writeFile goes on after a short write.
        const written = file.writeFile(chunk);
        md5.update(chunk);
        sha512.update(chunk);
        await written;
      }
      await file.sync();
      return { md5: md5.digest('hex'), sha512: sha512.digest('hex'), sample: await sampleOf(file) };
    } finally {
      await file.close();
    }
  }

  async publish(id: string): Promise<void> {
    await this.#replica?.confirmLead();
    await rename(this.#partialPath(id), this.#path(id));
    await syncDirectory(this.#directory);
  }

  /** The file is open on return, so a deletion cannot cut the stream short. */
  async read(id: string, range?: ByteRange): Promise<Readable | undefined> {
    try {
      const file = await open(this.#path(id), 'r');
      return file.createReadStream({ ...range, highWaterMark: READ_CHUNK_BYTES });
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  async removePartial(id: string): Promise<void> {
    await this.#replica?.confirmLead();
    await rm(this.#partialPath(id), { force: true });
  }

  async remove(id: string): Promise<void> {
    await this.removePartial(id);
    await this.#replica?.confirmLead();
    await rm(this.#path(id), { force: true });
  }

  #path(id: string): string {
    return path.join(this.#directory, id);
  }

  #partialPath(id: string): string {
    return this.#path(id) + PARTIAL_SUFFIX;
  }
}
