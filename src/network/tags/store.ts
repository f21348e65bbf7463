import type { Clock, Reader, Transaction } from '../../platform/index.ts';
import type { StandardColumns } from '../resource/columns.ts';
import { nextRevision } from '../resource/store.ts';
import { decodeTags, encodeTags } from '../resource/tags.ts';
import { sql } from '../schema.ts';

export type TaggedTable =
  'networks' | 'subnets' | 'subnetpools' | 'ports' | 'routers' | 'floatingips' | 'security_groups';

export type TaggedRow = Pick<StandardColumns, 'project_id' | 'tags'>;

export function findTagged(reader: Reader, table: TaggedTable, id: string): Promise<TaggedRow | undefined> {
  return sql(reader).selectFrom(table).select(['project_id', 'tags']).where('id', '=', id).executeTakeFirst();
}

/** No other decision rests on tags, so the lock of the row is enough. A write that changes nothing takes it. */
export async function lockTags(
  tx: Transaction,
  table: TaggedTable,
  id: string,
): Promise<string[] | undefined> {
  const row = await sql(tx)
    .updateTable(table)
    .set((eb) => ({ tags: eb.ref('tags') }))
    .where('id', '=', id)
    .returning('tags')
    .executeTakeFirst();
  return row && decodeTags(row.tags);
}

export async function saveTags(
  tx: Transaction,
  clock: Clock,
  table: TaggedTable,
  id: string,
  tags: readonly string[],
): Promise<void> {
  await sql(tx)
    .updateTable(table)
    .set({ tags: encodeTags(tags), ...nextRevision(clock) })
    .where('id', '=', id)
    .execute();
}
