import { IMAGES_DIR } from '../../image/index.ts';
import type { Engine, MigrationId } from '../../platform/index.ts';

// A backup is a directory of these. Later releases must still read every format that has been written.

export const FORMAT = 1;

export const MANIFEST = 'manifest.json';
/** Lists every other file, as `sha256sum` does. The manifest comes last, so a list that was cut short shows. */
export const CHECKSUMS = 'SHA256SUMS';
/** One `DumpPage` a line. */
export const DATABASE = 'database.jsonl.gz';
/** Holds the files of the data directory. */
export const DATA = 'data';

export const JOURNAL = 'simulated.jsonl';
/** These are only ever replaced whole. */
export const SMALL_FILES = ['bmc.key', 'clouds.yaml', 'metrics-token', 'openrc', 'origin', 'samples-added'];

const IMAGE_FILE = new RegExp(`^${IMAGES_DIR}/[\\w-]+$`);

export interface Manifest {
  readonly format: number;
  readonly createdAt: string;
  /** Only for people: a backup of either engine restores into both. */
  readonly engine: Engine;
  readonly migrations: readonly MigrationId[];
}

export function isDataFile(name: string): boolean {
  return name === JOURNAL || SMALL_FILES.includes(name) || IMAGE_FILE.test(name);
}
