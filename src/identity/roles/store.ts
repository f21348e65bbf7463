import type { Reader, Transaction } from '../../platform/index.ts';
import { NamedTable } from '../entity-table.ts';
import { type Role, sql } from '../schema.ts';
import { RoleGraph } from './role-graph.ts';

export const roles = new NamedTable<Role>('roles', 'role');

export async function loadRoleGraph(reader: Reader): Promise<RoleGraph> {
  const rules = await sql(reader).selectFrom('implied_roles').selectAll().orderBy('implied_id').execute();
  return new RoleGraph(await roles.list(reader), rules);
}

export async function insertImplication(tx: Transaction, prior: Role, implied: Role): Promise<void> {
  await sql(tx)
    .insertInto('implied_roles')
    .values({ prior_id: prior.id, implied_id: implied.id })
    .onConflict((existing) => existing.doNothing())
    .execute();
}

export async function deleteImplication(tx: Transaction, prior: Role, implied: Role): Promise<void> {
  await sql(tx)
    .deleteFrom('implied_roles')
    .where('prior_id', '=', prior.id)
    .where('implied_id', '=', implied.id)
    .execute();
}
