import type { Reader, Transaction } from '../../platform/index.ts';
import { type NameRow, sql } from '../schema.ts';

export type NameKind = NameRow['kind'];

export function loadNames(reader: Reader, kind: NameKind): Promise<NameRow[]> {
  return sql(reader)
    .selectFrom('placement_names')
    .selectAll()
    .where('kind', '=', kind)
    .orderBy('created_at')
    .orderBy('name')
    .execute();
}

export function loadName(reader: Reader, kind: NameKind, name: string): Promise<NameRow | undefined> {
  const rows = sql(reader).selectFrom('placement_names').selectAll();
  return rows.where('kind', '=', kind).where('name', '=', name).executeTakeFirst();
}

export async function insertName(tx: Transaction, row: NameRow): Promise<void> {
  await sql(tx).insertInto('placement_names').values(row).execute();
}

export async function deleteName(tx: Transaction, kind: NameKind, name: string): Promise<void> {
  await sql(tx).deleteFrom('placement_names').where('kind', '=', kind).where('name', '=', name).execute();
}

export async function isInUse(reader: Reader, kind: NameKind, name: string): Promise<boolean> {
  const listed = `%"${name.replaceAll('_', '!_')}"%`;
  const users =
    kind === 'class'
      ? await reader.run('select 1 from inventories where resource_class = ? limit 1', [name])
      : await reader.run("select 1 from providers where traits like ? escape '!' limit 1", [listed]);
  return users.length > 0;
}
