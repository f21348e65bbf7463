import { type Expression, sql as rawSql, type SqlBool } from 'kysely';
import type { Reader, Transaction } from '../../platform/index.ts';
import { type NetworkTables, sql } from '../schema.ts';
import type { SubnetRow } from '../subnets/store.ts';

export type AddressRow = NetworkTables['port_addresses'];

/** Returns false if another port has the address. */
export async function insertAddress(tx: Transaction, row: AddressRow): Promise<boolean> {
  const result = await sql(tx)
    .insertInto('port_addresses')
    .values(row)
    .onConflict((clash) => clash.doNothing())
    .executeTakeFirstOrThrow();
  return result.numInsertedOrUpdatedRows === 1n;
}

export async function addressesOf(reader: Reader, portIds: readonly string[]): Promise<AddressRow[]> {
  if (portIds.length === 0) return [];
  return sql(reader)
    .selectFrom('port_addresses')
    .selectAll()
    .where('port_id', 'in', portIds)
    .orderBy('position')
    .execute();
}

export function addressesWithSubnets(
  reader: Reader,
  portIds: readonly string[],
): Promise<(AddressRow & SubnetRow)[]> {
  return sql(reader)
    .selectFrom('port_addresses')
    .innerJoin('subnets', 'subnets.id', 'subnet_id')
    .selectAll()
    .where('port_id', 'in', portIds)
    .orderBy('position')
    .execute();
}

export async function addressesIn(reader: Reader, subnetId: string): Promise<string[]> {
  const rows = await sql(reader)
    .selectFrom('port_addresses')
    .select('address')
    .where('subnet_id', '=', subnetId)
    .execute();
  return rows.map((row) => row.address);
}

export async function hasAddressesIn(reader: Reader, subnetId: string): Promise<boolean> {
  const one = sql(reader).selectFrom('port_addresses').select('address').where('subnet_id', '=', subnetId);
  return (await one.limit(1).executeTakeFirst()) !== undefined;
}

export async function deleteAddresses(tx: Transaction, portIds: readonly string[]): Promise<void> {
  await sql(tx).deleteFrom('port_addresses').where('port_id', 'in', portIds).execute();
}

export function addressContains(text: string): Expression<SqlBool> {
  const literal = text.toLowerCase().replace(/[%_!]/g, '!$&');
  return rawSql`address like ${`%${literal}%`} escape '!'`;
}
