import path from 'node:path';
import type { Reader } from '../platform/index.ts';
import { IMAGES_DIR } from './data/files.ts';
import { idsWithData } from './data/store.ts';

/** The files that the database counts on, from the data directory. A file never changes, and no name is used twice. */
export async function imageFileNames(reader: Reader): Promise<string[]> {
  return [...(await idsWithData(reader))].map((id) => path.posix.join(IMAGES_DIR, id));
}
