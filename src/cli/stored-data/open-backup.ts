import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { unlessMissing } from '../../agent/index.ts';
import { type Dump, type DumpPage, knownMigrations, StartupError } from '../../platform/index.ts';
import { MIGRATIONS } from '../control-plane/modules.ts';
import { IN_CHUNKS, sha256Of, writeNewFile } from './files.ts';
import { CHECKSUMS, DATA, DATABASE, FORMAT, isDataFile, MANIFEST, type Manifest } from './format.ts';

export interface Backup {
  readonly createdAt: string;
  readonly dump: Dump;
  /** Those of the data directory. */
  readonly files: readonly string[];
  /** Throws if the file turns out to be damaged, and leaves the copy to the caller. */
  copyFile(name: string, target: string): Promise<void>;
}

function damaged(reason: string): Error {
  return new Error(`the backup is damaged: ${reason}`);
}

async function checkIsFile(dir: string, name: string): Promise<void> {
  const found = await unlessMissing(stat(path.join(dir, name)));
  if (!found?.isFile()) throw damaged(`it lacks ${name}`);
}

/** The format is read before anything is checked, as a newer one may be checked in another way. */
async function readManifest(dir: string): Promise<Manifest> {
  const found = await unlessMissing(stat(dir));
  if (!found) throw new Error(`there is no ${dir}`);
  const text = found.isDirectory() && (await unlessMissing(readFile(path.join(dir, MANIFEST), 'utf8')));
  if (typeof text !== 'string')
    throw new Error(`${dir} is not a backup, which is a directory with a ${MANIFEST}`);
  let manifest: Manifest | undefined;
  try {
    manifest = JSON.parse(text);
  } catch {
    throw damaged(`${MANIFEST} is not JSON`);
  }
  if (typeof manifest?.format === 'number' && manifest.format > FORMAT) {
    throw new StartupError(`The backup is from a newer release of Berth (it has format ${manifest.format}).`);
  }
  if (manifest?.format !== FORMAT) throw damaged(`${MANIFEST} names no format`);
  return manifest;
}

async function readChecksums(dir: string): Promise<Map<string, string>> {
  await checkIsFile(dir, CHECKSUMS);
  const lines = (await readFile(path.join(dir, CHECKSUMS), 'utf8')).trimEnd().split(/\r?\n/);
  const checksums = new Map<string, string>();
  for (const [index, line] of lines.entries()) {
    const [, sha256, name] = /^([0-9a-f]{64}) [ *](.+)$/.exec(line) ?? [];
    if (!sha256 || !name) throw damaged(`line ${index + 1} of ${CHECKSUMS} is not a checksum and a name`);
    const isOwn = name.startsWith(`${DATA}/`)
      ? isDataFile(name.slice(DATA.length + 1))
      : name === MANIFEST || name === DATABASE;
    if (!isOwn) throw damaged(`${CHECKSUMS} names ${name}, which no backup has`);
    await checkIsFile(dir, name);
    checksums.set(name, sha256);
  }
  const unlisted = [MANIFEST, DATABASE].find((name) => !checksums.has(name));
  if (unlisted) throw damaged(`${CHECKSUMS} does not list ${unlisted}`);
  return checksums;
}

async function* pagesIn(file: string, signal: AbortSignal): AsyncIterable<DumpPage> {
  // An error reaches the loop through the last stream.
  const text = pipeline(createReadStream(file), createGunzip(), () => undefined).setEncoding('utf8');
  let line = '';
  // Not readline, which in later versions of Node.js also ends a line at a U+2028 in a user's text.
  for await (const chunk of text as AsyncIterable<string>) {
    signal.throwIfAborted();
    const [rest, ...beginnings] = chunk.split('\n');
    line += rest;
    for (const beginning of beginnings) {
      yield JSON.parse(line);
      line = beginning;
    }
  }
}

/** Checks all but the contents of the data directory's files, which are checked as they are copied. */
export async function openBackup(dir: string, signal: AbortSignal): Promise<Backup> {
  const manifest = await readManifest(dir);
  const checksums = await readChecksums(dir);
  const read = (name: string): AsyncIterable<Buffer> => createReadStream(path.join(dir, name), IN_CHUNKS);
  const check = (name: string, sha256: string): void => {
    if (sha256 !== checksums.get(name)) throw damaged(`${name} does not have its checksum`);
  };
  for (const name of [MANIFEST, DATABASE]) check(name, await sha256Of(read(name)));

  const migrations = knownMigrations(manifest.migrations, MIGRATIONS, 'The backup');
  const dataFiles = [...checksums.keys()].filter((name) => name.startsWith(`${DATA}/`));
  return {
    createdAt: manifest.createdAt,
    dump: { migrations, pages: () => pagesIn(path.join(dir, DATABASE), signal) },
    files: dataFiles.map((name) => path.posix.relative(DATA, name)),
    async copyFile(name, target) {
      const stored = `${DATA}/${name}`;
      check(stored, await writeNewFile(target, () => read(stored), signal));
    },
  };
}
