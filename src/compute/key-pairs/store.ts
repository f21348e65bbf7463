import type { Insertable, Selectable } from 'kysely';
import {
  fetchPage,
  type Page,
  type PageRequest,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { type KeyPairTable, sql } from './tables.ts';

export type KeyPair = Selectable<KeyPairTable>;
export type Paging = Omit<PageRequest, 'sort'>;

export function findKeyPair(reader: Reader, userId: string, name: string): Promise<KeyPair | undefined> {
  return sql(reader)
    .selectFrom('key_pairs')
    .selectAll()
    .where('user_id', '=', userId)
    .where('name', '=', name)
    .executeTakeFirst();
}

/** In order of name. With no paging, all of them. */
export async function selectKeyPairs(
  reader: Reader,
  userId: string,
  paging: Paging | undefined,
): Promise<Page<KeyPair>> {
  const query = sql(reader).selectFrom('key_pairs').selectAll().where('user_id', '=', userId);
  if (!paging) return { items: await query.orderBy('name').execute(), hasMore: false };
  return fetchPage(query, { ...paging, sort: [] }, (name) => findKeyPair(reader, userId, name), 'name');
}

export async function countKeyPairs(reader: Reader, userId: string): Promise<number> {
  const { count } = await sql(reader)
    .selectFrom('key_pairs')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('user_id', '=', userId)
    .executeTakeFirstOrThrow();
  return count;
}

export function insertKeyPair(tx: Transaction, keyPair: Insertable<KeyPairTable>): Promise<KeyPair> {
  return sql(tx).insertInto('key_pairs').values(keyPair).returningAll().executeTakeFirstOrThrow();
}

export async function removeKeyPair(tx: Transaction, id: number): Promise<void> {
  await sql(tx).deleteFrom('key_pairs').where('id', '=', id).execute();
}
