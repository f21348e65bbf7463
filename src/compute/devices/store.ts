import { type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { type CleaningRow, sql } from './tables.ts';

export async function loadCleanings(
  reader: Reader,
  providerIds: readonly string[],
): Promise<Map<string, CleaningRow>> {
  const statement = 'select * from device_cleanings where provider_id in';
  const rows = await runForKeys<CleaningRow>(reader, statement, providerIds);
  return new Map(rows.map((row) => [row.provider_id, row]));
}

export async function saveCleaning(
  tx: Transaction,
  providerId: string,
  failure: string | null,
): Promise<void> {
  await sql(tx)
    .insertInto('device_cleanings')
    .values({ provider_id: providerId, failure })
    .onConflict((conflict) => conflict.column('provider_id').doUpdateSet({ failure }))
    .execute();
}

/** Tells whether there was one. */
export async function deleteCleaning(tx: Transaction, providerId: string): Promise<boolean> {
  const cleaning = sql(tx).deleteFrom('device_cleanings').where('provider_id', '=', providerId);
  return (await cleaning.returning('provider_id').execute()).length > 0;
}

/** The server behind each of the consumers that is a server, a migration or a teardown. */
export async function loadServerIds(
  reader: Reader,
  consumerIds: readonly string[],
): Promise<Map<string, string>> {
  const serverIds = new Map<string, string>();
  for (const statement of [
    'select id, id as server_id from servers where id in',
    'select id, server_id from server_migrations where id in',
    'select id, server_id from teardowns where id in',
  ]) {
    const rows = await runForKeys<{ id: string; server_id: string }>(reader, statement, consumerIds);
    for (const row of rows) serverIds.set(row.id, row.server_id);
  }
  return serverIds;
}
