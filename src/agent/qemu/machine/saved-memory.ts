import { open, rename, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { syncToDisk, unlessMissing } from '../../files.ts';
import type { QmpClient } from '../qmp.ts';
import { migrateIn, migrateOut, untilMigration } from './migration.ts';

/** The memory of a suspended guest. The name of its file tells how far a suspension or a waking has got. */
export class SavedMemory {
  readonly #dir: string;
  readonly #draft: string;
  readonly #saved: string;
  readonly #loaded: string;

  constructor(dir: string) {
    this.#dir = dir;
    this.#draft = path.join(dir, 'memory.new');
    this.#saved = path.join(dir, 'memory');
    this.#loaded = path.join(dir, 'memory.loaded');
  }

  async isSaved(): Promise<boolean> {
    return (await unlessMissing(stat(this.#saved))) !== undefined;
  }

  /** Whether QEMU has it back, and may not have been told to run yet. */
  async isLoaded(): Promise<boolean> {
    return (await unlessMissing(stat(this.#loaded))) !== undefined;
  }

  /** The guest is stopped. */
  async save(monitor: QmpClient, signal: AbortSignal): Promise<void> {
    await this.discard();
    await migrateOut(monitor, await open(this.#draft, 'wx', 0o600), false);
    await untilMigration(monitor, 'completed', signal);
    await syncToDisk(this.#draft);
    await this.#rename(this.#draft, this.#saved);
  }

  /** Once the guest has run, this memory no longer matches its disks, so it can be loaded only once. */
  async load(monitor: QmpClient, signal: AbortSignal): Promise<void> {
    await migrateIn(monitor, await open(this.#saved, 'r'));
    await untilMigration(monitor, 'completed', signal);
    await this.#rename(this.#saved, this.#loaded);
  }

  async discard(): Promise<void> {
    const wasSaved = await this.isSaved();
    for (const file of [this.#draft, this.#saved, this.#loaded]) await rm(file, { force: true });
    if (wasSaved) await syncToDisk(this.#dir);
  }

  async #rename(from: string, to: string): Promise<void> {
    await rename(from, to);
    await syncToDisk(this.#dir);
  }
}
