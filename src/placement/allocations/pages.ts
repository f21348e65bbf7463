import type { Database, Reader, TimeSlices } from '../../platform/index.ts';
import type { ConsumerPage } from './store.ts';

/** Reads page after page, each in a transaction of its own, and lets other requests in between. */
export async function* readPages<Content>(
  db: Database,
  slices: TimeSlices,
  load: (reader: Reader, after: string) => Promise<ConsumerPage<Content>>,
): AsyncGenerator<Content> {
  let next: string | undefined = '';
  while (next !== undefined) {
    const after: string = next;
    const page = await db.read((reader) => load(reader, after));
    yield page.content;
    next = page.lastId;
    if (next !== undefined) await slices.next();
  }
}
