import type { Reader, Transaction } from '../../platform/index.ts';
import { EntityTable } from '../entity-table.ts';
import { type Credential, sql } from '../schema.ts';

export const credentials = new EntityTable<Credential>('application_credentials', 'application credential');

export interface DelegatedRole {
  readonly credential_id: string;
  readonly id: string;
  readonly name: string;
}

/** The roles of each of a user's credentials. */
export function delegatedRoles(reader: Reader, userId: string): Promise<DelegatedRole[]> {
  return sql(reader)
    .selectFrom('application_credentials as credential')
    .innerJoin('credential_roles', 'credential_id', 'credential.id')
    .innerJoin('roles', 'roles.id', 'role_id')
    .select(['credential_id', 'roles.id', 'roles.name'])
    .where('credential.user_id', '=', userId)
    .orderBy('roles.id')
    .execute();
}

export async function roleIdsOf(reader: Reader, credentialId: string): Promise<string[]> {
  const rows = await sql(reader)
    .selectFrom('credential_roles')
    .select('role_id')
    .where('credential_id', '=', credentialId)
    .execute();
  return rows.map((row) => row.role_id);
}

export async function insertCredentialRoles(
  tx: Transaction,
  credentialId: string,
  roleIds: readonly string[],
): Promise<void> {
  const rows = roleIds.map((roleId) => ({ credential_id: credentialId, role_id: roleId }));
  await sql(tx).insertInto('credential_roles').values(rows).execute();
}

export async function deleteCredentialsOfUser(tx: Transaction, userId: string): Promise<void> {
  await sql(tx).deleteFrom('application_credentials').where('user_id', '=', userId).execute();
}
