import { insertRows, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import type { Allocation } from '../model.ts';
import { type ConsumerRow, sql } from '../schema.ts';

export interface HeldAllocation extends Allocation {
  readonly consumerId: string;
}

export interface Holder {
  readonly providerId: string;
  readonly consumerId: string;
  readonly type: string | null;
}

/** By consumer type, which is null for those that have none. */
export interface ProjectUsage {
  readonly amounts: readonly { type: string | null; resourceClass: string; amount: number }[];
  readonly consumers: readonly { type: string | null; count: number }[];
}

export interface ConsumerPage<Content> {
  readonly content: Content;
  /** Where the next page begins. The last page has none. */
  readonly lastId: string | undefined;
}

/** More would keep SQLite, and so the event loop, for too long. */
const PAGE_SIZE = 2000;

const SELECT_ALLOCATIONS = `select consumer_id as "consumerId", provider_id as "providerId",
  resource_class as "resourceClass", amount from allocations`;
const INSERT_CONSUMERS =
  'insert into consumers (id, project_id, user_id, type, generation, managed, tenure, updated_at)';
const INSERT_ALLOCATIONS = 'insert into allocations (consumer_id, provider_id, resource_class, amount)';

export async function loadConsumers(
  reader: Reader,
  ids: readonly string[],
): Promise<Map<string, ConsumerRow>> {
  const rows = await runForKeys<ConsumerRow>(reader, 'select * from consumers where id in', ids);
  return new Map(rows.map((row) => [row.id, row]));
}

export function loadAllocations(reader: Reader, consumerIds: readonly string[]): Promise<HeldAllocation[]> {
  return runForKeys(reader, `${SELECT_ALLOCATIONS} where consumer_id in`, consumerIds);
}

export function loadProvidersHeld(
  reader: Reader,
  consumerIds: readonly string[],
): Promise<{ providerId: string }[]> {
  const statement = 'select distinct provider_id as "providerId" from allocations where consumer_id in';
  return runForKeys(reader, statement, consumerIds);
}

export function loadHolders(reader: Reader, providerIds: readonly string[]): Promise<Holder[]> {
  const statement = `select provider_id as "providerId", consumer_id as "consumerId", type
    from allocations join consumers on id = consumer_id where provider_id in`;
  return runForKeys(reader, statement, providerIds);
}

/** Of the project's consumers whose ids come after `after`, as many as one read should take. */
export async function loadProjectUsage(
  reader: Reader,
  { projectId, userId }: { projectId: string; userId: string | undefined },
  after: string,
): Promise<ConsumerPage<ProjectUsage>> {
  let owned = sql(reader).selectFrom('consumers').where('project_id', '=', projectId).where('id', '>', after);
  const last = await owned
    .select('id')
    .orderBy('id')
    .limit(1)
    .offset(PAGE_SIZE - 1)
    .executeTakeFirst();
  if (last) owned = owned.where('id', '<=', last.id);
  if (userId !== undefined) owned = owned.where('user_id', '=', userId);
  const amounts = await owned
    .innerJoin('allocations', 'consumer_id', 'id')
    .select(({ fn }) => ['type', 'resource_class as resourceClass', fn.sum<number>('amount').as('amount')])
    .groupBy(['type', 'resource_class'])
    .execute();
  const consumers = await owned
    .select(({ fn }) => ['type', fn.countAll<number>().as('count')])
    .groupBy('type')
    .execute();
  return { content: { amounts, consumers }, lastId: last?.id };
}

/** The same, for the consumers of one provider. Each allocation comes with its consumer's generation. */
export async function loadProviderAllocations(
  reader: Reader,
  providerId: string,
  after: string,
): Promise<ConsumerPage<(HeldAllocation & { generation: number })[]>> {
  let held = sql(reader)
    .selectFrom('allocations')
    .where('provider_id', '=', providerId)
    .where('consumer_id', '>', after);
  const last = await held
    .select('consumer_id as id')
    .orderBy('consumer_id')
    .limit(1)
    .offset(PAGE_SIZE - 1)
    .executeTakeFirst();
  if (last) held = held.where('consumer_id', '<=', last.id);
  const content = await held
    .innerJoin('consumers', 'id', 'consumer_id')
    .select(['consumer_id as consumerId', 'provider_id as providerId', 'resource_class as resourceClass'])
    .select(['amount', 'generation'])
    .execute();
  return { content, lastId: last?.id };
}

export async function deleteConsumers(tx: Transaction, ids: readonly string[]): Promise<void> {
  await runForKeys(tx, 'delete from allocations where consumer_id in', ids);
  await runForKeys(tx, 'delete from consumers where id in', ids);
}

export async function insertConsumers(
  tx: Transaction,
  consumers: readonly ConsumerRow[],
  allocations: readonly HeldAllocation[],
): Promise<void> {
  const consumerRows = consumers.map((row) => {
    return [
      row.id,
      row.project_id,
      row.user_id,
      row.type,
      row.generation,
      row.managed,
      row.tenure,
      row.updated_at,
    ];
  });
  await insertRows(tx, INSERT_CONSUMERS, consumerRows);
  const rows = allocations.map((each) => [each.consumerId, each.providerId, each.resourceClass, each.amount]);
  await insertRows(tx, INSERT_ALLOCATIONS, rows);
}

/** The allocations follow by their foreign key. */
export async function renameConsumer(
  tx: Transaction,
  id: string,
  change: Partial<ConsumerRow>,
): Promise<void> {
  await sql(tx).updateTable('consumers').set(change).where('id', '=', id).execute();
}
