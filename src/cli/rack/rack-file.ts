import path from 'node:path';
import type { WantedNode } from '../../baremetal/index.ts';
import { StartupError } from '../../platform/index.ts';
import { type Problem, reading } from '../tables/problems.ts';
import { readTextFile, textOf } from '../tables/text-file.ts';
import { csvEntries } from './csv-entries.ts';
import type { Entry } from './entry.ts';
import { EntryReader } from './entry-reader.ts';
import { wantedNodeOf } from './wanted-node.ts';
import { yamlEntries } from './yaml-entries.ts';

const YAML_EXTENSIONS = ['.yaml', '.yml', '.json'];
const TABLE_EXTENSIONS = ['.csv', '.tsv'];
const YAML_START = /^(---\s*$|-\s+[\w "]+:|(nodes|defaults):\s*$)/m;

export interface Rack {
  readonly file: string;
  readonly nodes: readonly WantedNode[];
  /** The keys that the columns which Berth does not know were given. */
  readonly extraProperties: readonly string[];
  readonly problems: readonly Problem[];
}

function entriesIn(file: string, bytes: Buffer | undefined, problems: Problem[]): Entry[] {
  const text = bytes ? textOf(bytes) : readTextFile(file);
  const extension = path.extname(file).toLowerCase();
  const isYaml =
    YAML_EXTENSIONS.includes(extension) || (!TABLE_EXTENSIONS.includes(extension) && YAML_START.test(text));
  return isYaml ? yamlEntries(text, problems) : csvEntries(text, problems);
}

/** Throws only if nothing can be made of the file. Given its bytes, it takes `file` as a mere name. */
export function readRackFile(file: string, bytes?: Buffer): Rack {
  const problems: Problem[] = [];
  const entries = reading(file, () => entriesIn(file, bytes, problems));
  if (entries.length === 0 && problems.length === 0) throw new StartupError(`${file} lists no nodes.`);
  const nodes = entries.flatMap((entry) => wantedNodeOf(new EntryReader(entry, problems)) ?? []);
  const keys = entries
    .flatMap(({ settings }) => settings)
    .flatMap(({ column, text }) => (column.meaning === 'property' && text !== '' ? [column.key] : []));
  return { file, nodes, extraProperties: [...new Set(keys)], problems };
}
