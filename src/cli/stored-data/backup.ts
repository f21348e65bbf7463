import { existsSync, type Stats } from 'node:fs';
import { type FileHandle, open, stat } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import { unlessMissing } from '../../agent/index.ts';
import { imageFileNames } from '../../image/index.ts';
import { type Dump, dumpOf, type Engine, type Reader, readSnapshot } from '../../platform/index.ts';
import { MIGRATIONS } from '../control-plane/modules.ts';
import { BackupDraft } from './backup-draft.ts';
import { IN_CHUNKS } from './files.ts';
import { DATA, DATABASE, FORMAT, JOURNAL, type Manifest, SMALL_FILES } from './format.ts';
import { checkNoRestoreBegun, type Place } from './place.ts';

const TRIES_FOR_A_STILL_JOURNAL = 10;

export interface BackupContents {
  readonly manifest: Manifest;
  readonly rows: number;
  /** Those of the data directory. */
  readonly files: ReadonlySet<string>;
}

/** Copies a cloud that may be changing, so that the files are those of one snapshot of the database. */
class Copier {
  readonly #place: Place;
  readonly #draft: BackupDraft;
  readonly #files = new Set<string>();
  /** Images whose file was not there when it was looked for. */
  readonly #missed = new Set<string>();
  #rows = 0;

  constructor(place: Place, draft: BackupDraft) {
    this.#place = place;
    this.#draft = draft;
  }

  /** Images come first, as they may take hours, and an open snapshot keeps a database from tidying itself. */
  async copyAll(knownImages: readonly string[]): Promise<BackupContents> {
    const { dataDir, database } = this.#place;
    for (const name of knownImages) await this.#copyImage(name);
    for (let tries = 1; ; tries++) {
      const journalBefore = await unlessMissing(stat(path.join(dataDir, JOURNAL)));
      const manifest = await readSnapshot(dataDir, database, async (reader, engine) => {
        const journal = await this.#open(JOURNAL);
        try {
          const journalAfter = await journal?.stat();
          // Simulated hardware is not in the database's transactions. If it stood still, the two agree exactly.
          if (!isSame(journalBefore, journalAfter) && tries < TRIES_FOR_A_STILL_JOURNAL) return undefined;
          if (!(await this.#matchImages(reader))) return undefined;
          if (journal) await this.#copyOpened(JOURNAL, journal, journalAfter?.size);
          return await this.#copyDatabase(reader, engine);
        } finally {
          await journal?.close();
        }
      });
      if (!manifest) continue;
      // After the snapshot, as a key is made before the first row that needs it.
      for (const name of SMALL_FILES) await this.#copy(name);
      return { manifest, rows: this.#rows, files: this.#files };
    }
  }

  /** False if an image of this snapshot has been deleted since, so that a later snapshot is needed. */
  async #matchImages(reader: Reader): Promise<boolean> {
    const needed = new Set(await imageFileNames(reader));
    const lost = [...this.#missed].find((name) => needed.has(name));
    if (lost) {
      throw new Error(
        `the database has an image whose file ${path.join(this.#place.dataDir, lost)} is missing. ` +
          'Check --data-dir, or delete that image',
      );
    }
    const files = this.#files;
    for (const name of [...files].filter((copied) => !needed.has(copied))) {
      files.delete(name);
      await this.#draft.remove(`${DATA}/${name}`);
    }
    for (const name of needed) {
      if (!files.has(name)) await this.#copyImage(name);
    }
    return files.size === needed.size;
  }

  async #copyDatabase(reader: Reader, engine: Engine): Promise<Manifest> {
    const createdAt = new Date().toISOString();
    const dump = await dumpOf(reader, engine, MIGRATIONS);
    await this.#draft.add(DATABASE, () => this.#compressed(dump));
    const migrations = dump.migrations.map(({ module, number }) => ({ module, number }));
    return { format: FORMAT, createdAt, engine, migrations };
  }

  /** A gzip file may be many, end to end. */
  async *#compressed(dump: Dump): AsyncIterable<Buffer> {
    for await (const page of dump.pages()) {
      this.#rows += page.rows.length;
      yield await promisify(gzip)(`${JSON.stringify(page)}\n`, { level: constants.Z_BEST_SPEED });
    }
  }

  async #copyImage(name: string): Promise<void> {
    await this.#copy(name);
    if (!this.#files.has(name)) this.#missed.add(name);
  }

  async #copy(name: string): Promise<void> {
    const file = await this.#open(name);
    if (file) await this.#copyOpened(name, file).finally(() => file.close());
  }

  async #copyOpened(name: string, file: FileHandle, bytes = Number.POSITIVE_INFINITY): Promise<void> {
    const range = { ...IN_CHUNKS, start: 0, end: bytes - 1 };
    await this.#draft.add(`${DATA}/${name}`, () => (bytes === 0 ? [] : file.createReadStream(range)));
    this.#files.add(name);
  }

  #open(name: string): Promise<FileHandle | undefined> {
    return unlessMissing(open(path.join(this.#place.dataDir, name), 'r'));
  }
}

/** For a file that is only appended to, or replaced. */
function isSame(before: Stats | undefined, after: Stats | undefined): boolean {
  return before?.ino === after?.ino && before?.size === after?.size;
}

export async function backUp(place: Place, target: string, signal: AbortSignal): Promise<BackupContents> {
  const { dataDir, database } = place;
  if (existsSync(target)) throw new Error(`${target} exists already`);
  if (!existsSync(path.dirname(target))) throw new Error(`there is no directory ${path.dirname(target)}`);
  // With PostgreSQL, a wrong one would give a backup without the keys.
  if (!existsSync(dataDir)) throw new Error(`there is no data directory ${dataDir}`);
  checkNoRestoreBegun(dataDir);
  const images = await readSnapshot(dataDir, database, async (reader, engine) => {
    // This refuses a database that is not Berth's, or is a newer release's.
    await dumpOf(reader, engine, MIGRATIONS);
    return imageFileNames(reader);
  });

  return BackupDraft.write(target, signal, (draft) => new Copier(place, draft).copyAll(images));
}
