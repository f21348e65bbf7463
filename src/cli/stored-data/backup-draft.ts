import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { syncToDisk } from '../../agent/index.ts';
import { IMAGES_DIR } from '../../image/index.ts';
import { writeNewFile } from './files.ts';
import { CHECKSUMS, DATA, MANIFEST, type Manifest } from './format.ts';

/** A backup that is being written, under another name than the one it will have. */
export class BackupDraft {
  readonly #target: string;
  readonly #dir: string;
  readonly #signal: AbortSignal;
  readonly #checksums = new Map<string, string>();

  private constructor(target: string, dir: string, signal: AbortSignal) {
    this.#target = target;
    this.#dir = dir;
    this.#signal = signal;
  }

  /** The backup exists once this resolves. If it throws, nothing is left. */
  static async write<Result extends { readonly manifest: Manifest }>(
    target: string,
    signal: AbortSignal,
    fill: (draft: BackupDraft) => Promise<Result>,
  ): Promise<Result> {
    const dir = await mkdtemp(`${target}.partial-`);
    try {
      await mkdir(path.join(dir, DATA, IMAGES_DIR), { recursive: true, mode: 0o700 });
      const draft = new BackupDraft(target, dir, signal);
      const result = await fill(draft);
      await draft.#publish(result.manifest);
      return result;
    } catch (error) {
      await rm(dir, { recursive: true, force: true });
      throw error;
    }
  }

  async add(name: string, read: () => AsyncIterable<Buffer> | Buffer[]): Promise<void> {
    this.#checksums.set(name, await writeNewFile(path.join(this.#dir, name), read, this.#signal));
  }

  async remove(name: string): Promise<void> {
    this.#checksums.delete(name);
    await rm(path.join(this.#dir, name));
  }

  async #publish(manifest: Manifest): Promise<void> {
    await this.add(MANIFEST, () => [Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`)]);
    const lines = [...this.#checksums].map(([name, sha256]) => `${sha256}  ${name}\n`);
    await this.add(CHECKSUMS, () => [Buffer.from(lines.join(''))]);
    for (const dir of [path.join(DATA, IMAGES_DIR), DATA, '.']) await syncToDisk(path.join(this.#dir, dir));
    await rename(this.#dir, this.#target);
    await syncToDisk(path.dirname(this.#target));
  }
}
