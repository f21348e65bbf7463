import { existsSync } from 'node:fs';
import {
  checkTarget,
  compareSnapshots,
  type Difference,
  loadSnapshot,
  readSource,
  type Snapshot,
  Source,
  saveSnapshot,
} from '../placement/index.ts';
import {
  type Database,
  migrate,
  openDatabase,
  StartupError,
  sqliteFile,
  systemClock,
} from '../platform/index.ts';
import { cloudOf } from './client/cloud.ts';
import { findCloudEntry } from './client/clouds-file.ts';
import { bodyOf, type Patience } from './client/http-client.ts';
import { expectShape } from './client/reply-shape.ts';
import { Session } from './client/session.ts';
import { prepareDataDir } from './control-plane/data-dir.ts';
import { MIGRATIONS } from './control-plane/modules.ts';
import { openLog, printWhole } from './process.ts';
import { ProgressDisplay } from './progress.ts';
import { checkUsable } from './stored-data/place.ts';
import { counted, printable } from './text.ts';

/** Placement takes minutes to list very many providers. The pauses outlast a restart of its web server. */
const PATIENCE: Patience = { timeoutMs: 300_000, retryDelaysMs: [100, 400, 1500, 4000, 10_000] };

export interface ImportOptions {
  readonly cloud: string;
  readonly dataDir: string;
  readonly database: string | undefined;
  readonly replace: boolean;
  readonly compareOnly: boolean;
  readonly json?: boolean;
}

type Say = (line: string) => void;

async function openSource(cloud: string, say: Say): Promise<Source> {
  const session = new Session(cloudOf(await findCloudEntry(cloud)), PATIENCE);
  const baseUrl = await session.placementUrl();
  const source = await Source.open(async (path, schema, version) => {
    const headers = { ...(version && { 'openstack-api-version': `placement ${version}` }) };
    const request = { method: 'GET', url: baseUrl + path, headers };
    const reply = await session.send(request);
    if (reply.status === 404) return undefined;
    // Inferring this type argument would double the types that the compiler builds.
    return expectShape<typeof schema>(schema, bodyOf(request, reply), `GET ${request.url}`);
  });
  say(`The source is ${baseUrl}, read at microversion ${source.version}.`);
  return source;
}

async function readWithProgress(source: Source, verb: string): Promise<Snapshot> {
  const display = new ProgressDisplay(process.stderr);
  try {
    return await readSource(source, (stage, done, total) => display.show(`${verb} ${stage}`, done, total));
  } finally {
    display.endLine();
  }
}

function contentsOf({ providers, consumers, classes, traits }: Snapshot): string {
  const names = `${counted(classes.length, 'custom class', 'custom classes')} and ${counted(traits.length, 'custom trait')}`;
  return `${counted(providers.size, 'provider')}, ${counted(consumers.size, 'consumer')}, ${names}`;
}

async function copy(source: Source, db: Database, replace: boolean, say: Say): Promise<void> {
  // Asked first so that a refusal need not wait for the reading. The process lock keeps the answer true.
  await db.read((reader) => checkTarget(reader, replace));
  const snapshot = await readWithProgress(source, 'Reading');
  await db.write((tx) => saveSnapshot(tx, snapshot, systemClock.now()));
  say(`Copied ${contentsOf(snapshot)}.`);
}

function listOf(found: readonly Difference[], json = false): string {
  if (!json) return found.map(({ text }) => `${printable(text)}\n`).join('');
  const differences = found.map(({ text, isGeneration }) => ({ text, is_generation: isGeneration }));
  return `${JSON.stringify({ differences }, null, 2)}\n`;
}

function summaryOf(differences: readonly Difference[], compareOnly: boolean): string {
  const count = counted(differences.length, 'difference');
  const onlyGenerations = differences.every(({ isGeneration }) => isGeneration);
  const found = `Found ${count} between the source and Berth${onlyGenerations ? ', in generations only' : ''}.`;
  if (compareOnly) return found;
  return `${found} Berth holds the source as it was first read. Stop what writes to it, and import again with --replace.`;
}

/** Throws, after listing the differences, unless both sides end up equal. */
export async function importPlacement(options: ImportOptions): Promise<void> {
  const file = sqliteFile(options.dataDir);
  if (options.compareOnly && options.database === undefined && !existsSync(file)) {
    throw new StartupError(`There is nothing to compare with: ${file} does not exist.`);
  }
  await checkUsable(options);
  const say: Say = options.json ? console.error : console.log;
  const source = await openSource(options.cloud, say);
  if (!options.compareOnly) prepareDataDir(options.dataDir);
  const db = await openDatabase(options.dataDir, options.database, openLog());
  try {
    await migrate(db, MIGRATIONS);
    if (!options.compareOnly) await copy(source, db, options.replace, say);
    const latest = await readWithProgress(source, 'Comparing');
    const differences = compareSnapshots(latest, await db.read(loadSnapshot));
    await printWhole(listOf(differences, options.json));
    if (differences.length > 0) throw new StartupError(summaryOf(differences, options.compareOnly));
    say(`The source and Berth are equal: ${contentsOf(latest)}.`);
  } finally {
    await db.close();
  }
}
