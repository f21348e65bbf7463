import { type Expression, sql as rawSql, type SqlBool } from 'kysely';
import { batchesOf, insertRow, marksFor, type Reader, type Transaction } from '../../platform/index.ts';
import { type NetworkTables, sql } from '../schema.ts';
import type { SubnetRow } from '../subnets/store.ts';

export type AddressRow = NetworkTables['port_addresses'];

/** Returns false if another port has the address. */
export async function insertAddress(tx: Transaction, row: AddressRow): Promise<boolean> {
  return (
    (await insertRow(tx, 'port_addresses', row, 'on conflict do nothing returning port_id')).length === 1
  );
}

export async function insertAddresses(tx: Transaction, rows: readonly AddressRow[]): Promise<void> {
  for (const batch of batchesOf(rows)) await sql(tx).insertInto('port_addresses').values(batch).execute();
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
  const statement = `select * from port_addresses join subnets on subnets.id = subnet_id
    where port_id in ${marksFor(portIds.length)} order by position`;
  return reader.run(statement, portIds);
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

/** The id of a router's or floating IP's port that has an address in the subnet, or that has this one. */
export async function findServicePortIn(
  reader: Reader,
  subnetId: string,
  address?: string,
): Promise<string | undefined> {
  let query = sql(reader)
    .selectFrom('port_addresses')
    .innerJoin('ports', 'ports.id', 'port_id')
    .select('port_id')
    .where('subnet_id', '=', subnetId)
    .where('role', '!=', 'guest');
  if (address !== undefined) query = query.where('address', '=', address);
  return (await query.limit(1).executeTakeFirst())?.port_id;
}

export function guestPortsOn(
  reader: Reader,
  networkId: string,
): Promise<{ id: string; mac_address: string; last_position: number | null }[]> {
  return sql(reader)
    .selectFrom('ports')
    .leftJoin('port_addresses', 'port_id', 'ports.id')
    .select((eb) => ['id', 'mac_address', eb.fn.max('position').as('last_position')])
    .where('network_id', '=', networkId)
    .where('role', '=', 'guest')
    .groupBy(['id', 'mac_address'])
    .execute();
}

/** Returns the ids of the ports that had them. */
export async function deleteAddressesIn(tx: Transaction, subnetId: string): Promise<string[]> {
  const rows = await sql(tx)
    .deleteFrom('port_addresses')
    .where('subnet_id', '=', subnetId)
    .returning('port_id')
    .execute();
  return rows.map((row) => row.port_id);
}

export async function deleteAddress(tx: Transaction, subnetId: string, address: string): Promise<void> {
  await sql(tx)
    .deleteFrom('port_addresses')
    .where('subnet_id', '=', subnetId)
    .where('address', '=', address)
    .execute();
}

export async function deleteAddresses(tx: Transaction, portIds: readonly string[]): Promise<void> {
  await sql(tx).deleteFrom('port_addresses').where('port_id', 'in', portIds).execute();
}

export function addressContains(text: string): Expression<SqlBool> {
  const literal = text.toLowerCase().replace(/[%_!]/g, '!$&');
  return rawSql`address like ${`%${literal}%`} escape '!'`;
}
