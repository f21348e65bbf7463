import type { Reader, Transaction } from '../../platform/index.ts';
import type { Allocation } from '../model.ts';
import { type ConsumerRow, sql } from '../schema.ts';

export interface HeldAllocation extends Allocation {
  readonly consumerId: string;
}

export function loadConsumers(reader: Reader, ids: readonly string[]): Promise<ConsumerRow[]> {
  return sql(reader).selectFrom('consumers').selectAll().where('id', 'in', ids).execute();
}

export function loadAllocations(
  reader: Reader,
  by: 'consumer_id' | 'provider_id',
  ids: readonly string[],
): Promise<HeldAllocation[]> {
  return sql(reader)
    .selectFrom('allocations')
    .select([
      'consumer_id as consumerId',
      'provider_id as providerId',
      'resource_class as resourceClass',
      'amount',
    ])
    .where(by, 'in', ids)
    .execute();
}

export async function deleteConsumers(tx: Transaction, ids: readonly string[]): Promise<void> {
  await sql(tx).deleteFrom('allocations').where('consumer_id', 'in', ids).execute();
  await sql(tx).deleteFrom('consumers').where('id', 'in', ids).execute();
}

export async function insertConsumer(
  tx: Transaction,
  consumer: ConsumerRow,
  allocations: readonly Allocation[],
): Promise<void> {
  const rows = allocations.map(({ providerId, resourceClass, amount }) => {
    return { consumer_id: consumer.id, provider_id: providerId, resource_class: resourceClass, amount };
  });
  await sql(tx).insertInto('consumers').values(consumer).execute();
  await sql(tx).insertInto('allocations').values(rows).execute();
}

/** The allocations follow by their foreign key. */
export async function renameConsumer(
  tx: Transaction,
  id: string,
  change: Partial<ConsumerRow>,
): Promise<void> {
  await sql(tx).updateTable('consumers').set(change).where('id', '=', id).execute();
}
