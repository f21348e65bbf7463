import type { Transaction } from '../../platform/index.ts';
import { sql } from '../schema.ts';

export async function replaceTags(tx: Transaction, serverId: string, tags: readonly string[]): Promise<void> {
  await sql(tx).deleteFrom('server_tags').where('server_id', '=', serverId).execute();
  const rows = tags.map((tag) => ({ server_id: serverId, tag }));
  if (rows.length > 0) await sql(tx).insertInto('server_tags').values(rows).execute();
}
