import type { Reader } from '../../platform/index.ts';
import { EntityTable } from '../entity-table.ts';
import { type Credential, sql } from '../schema.ts';

export const credentials = new EntityTable<Credential>('application_credentials', 'application credential');

export async function roleIdsOf(reader: Reader, credentialId: string): Promise<string[]> {
  const rows = await sql(reader)
    .selectFrom('credential_roles')
    .select('role_id')
    .where('credential_id', '=', credentialId)
    .execute();
  return rows.map((row) => row.role_id);
}
