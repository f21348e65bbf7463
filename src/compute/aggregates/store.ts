import type { Selectable } from 'kysely';
import { groupBy, type Reader, type Transaction } from '../../platform/index.ts';
import { type AggregateTable, sql } from './tables.ts';

export type Metadata = Readonly<Record<string, string>>;

export interface Aggregate {
  readonly number: number;
  readonly uuid: string;
  readonly name: string;
  readonly metadata: Metadata;
  readonly hostIds: readonly string[];
  readonly createdAt: number;
  readonly updatedAt: number | null;
}

function aggregateOf(row: Selectable<AggregateTable>, hostIds: readonly string[]): Aggregate {
  const { number, uuid, name, created_at: createdAt, updated_at: updatedAt } = row;
  return { number, uuid, name, metadata: JSON.parse(row.metadata), hostIds, createdAt, updatedAt };
}

/** Oldest first. With a number, that one alone. */
export async function findAggregates(reader: Reader, number?: number): Promise<Aggregate[]> {
  let aggregates = sql(reader).selectFrom('host_aggregates').selectAll().orderBy('number');
  let members = sql(reader).selectFrom('aggregate_hosts').selectAll();
  if (number !== undefined) {
    aggregates = aggregates.where('number', '=', number);
    members = members.where('aggregate_number', '=', number);
  }
  const membersOf = groupBy(await members.execute(), (member) => String(member.aggregate_number));
  return (await aggregates.execute()).map((row) => {
    return aggregateOf(row, membersOf.get(String(row.number))?.map((member) => member.host_id) ?? []);
  });
}

export async function isNameTaken(reader: Reader, name: string): Promise<boolean> {
  const query = sql(reader).selectFrom('host_aggregates').select('number').where('name', '=', name);
  return (await query.executeTakeFirst()) !== undefined;
}

export async function insertAggregate(
  tx: Transaction,
  { uuid, name, metadata, createdAt }: Pick<Aggregate, 'uuid' | 'name' | 'metadata' | 'createdAt'>,
): Promise<Aggregate> {
  const row = await sql(tx)
    .insertInto('host_aggregates')
    .values({ uuid, name, metadata: JSON.stringify(metadata), created_at: createdAt })
    .returningAll()
    .executeTakeFirstOrThrow();
  return aggregateOf(row, []);
}

export async function saveAggregate(tx: Transaction, aggregate: Aggregate): Promise<void> {
  const { name, metadata, updatedAt } = aggregate;
  await sql(tx)
    .updateTable('host_aggregates')
    .set({ name, metadata: JSON.stringify(metadata), updated_at: updatedAt })
    .where('number', '=', aggregate.number)
    .execute();
}

export async function deleteAggregate(tx: Transaction, number: number): Promise<void> {
  await sql(tx).deleteFrom('host_aggregates').where('number', '=', number).execute();
}

export async function insertMember(tx: Transaction, number: number, hostId: string): Promise<void> {
  await sql(tx).insertInto('aggregate_hosts').values({ aggregate_number: number, host_id: hostId }).execute();
}

/** With no number, from every aggregate. */
export async function deleteMember(tx: Transaction, hostId: string, number?: number): Promise<void> {
  const all = sql(tx).deleteFrom('aggregate_hosts').where('host_id', '=', hostId);
  await (number === undefined ? all : all.where('aggregate_number', '=', number)).execute();
}

/** The metadata of each aggregate that a host is in, by host id. */
export async function metadataByHost(reader: Reader): Promise<Map<string, Metadata[]>> {
  const byHost = new Map<string, Metadata[]>();
  const members = sql(reader)
    .selectFrom('aggregate_hosts')
    .innerJoin('host_aggregates', 'number', 'aggregate_number')
    .select(['host_id', 'metadata'])
    .orderBy('number');
  for (const { host_id: id, metadata } of await members.execute()) {
    byHost.set(id, [...(byHost.get(id) ?? []), JSON.parse(metadata)]);
  }
  return byHost;
}
