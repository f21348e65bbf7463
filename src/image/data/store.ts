import type { Reader, Transaction } from '../../platform/index.ts';
import { sql } from '../schema.ts';

/** Puts one image back from `saving` to `queued`, or with no id, all of them. */
export async function requeue(tx: Transaction, now: number, id?: string): Promise<void> {
  const saving = sql(tx)
    .updateTable('images')
    .set({ status: 'queued', updated_at: now })
    .where('status', '=', 'saving');
  await (id === undefined ? saving : saving.where('id', '=', id)).execute();
}

export async function idsWithData(reader: Reader): Promise<Set<string>> {
  const rows = await sql(reader).selectFrom('images').select('id').where('sha512', 'is not', null).execute();
  return new Set(rows.map((row) => row.id));
}

export async function wasEverUsed(reader: Reader, id: string): Promise<boolean> {
  const used = sql(reader).selectFrom('used_image_ids').select('id').where('id', '=', id.toLowerCase());
  return (await used.executeTakeFirst()) !== undefined;
}

export async function isOfServer(reader: Reader, id: string): Promise<boolean> {
  const row = await sql(reader)
    .selectFrom('server_images')
    .selectAll()
    .where('image_id', '=', id)
    .executeTakeFirst();
  return row !== undefined;
}
