import type { Reader, Transaction } from '../../platform/index.ts';
import type { Provider, Stock } from '../model.ts';
import { type InventoryRow, type ProviderRow, sql } from '../schema.ts';

export interface ProviderFilter {
  readonly ids?: readonly string[] | undefined;
  readonly name?: string | undefined;
}

function stockOf(row: InventoryRow): Stock {
  return {
    total: row.total,
    reserved: row.reserved,
    minUnit: row.min_unit,
    maxUnit: row.max_unit,
    stepSize: row.step_size,
    allocationRatio: row.allocation_ratio,
    used: row.used,
  };
}

/** Providers with their inventories, by id, oldest first. */
export async function loadProviders(reader: Reader, filter: ProviderFilter): Promise<Map<string, Provider>> {
  const providers = new Map<string, Provider & { stock: Map<string, Stock> }>();
  if (filter.ids?.length === 0) return providers;

  let query = sql(reader)
    .selectFrom('providers')
    .leftJoin('inventories', 'provider_id', 'id')
    .select(['id', 'name', 'root_id', 'generation', 'managed'])
    .selectAll('inventories')
    .orderBy('created_at')
    .orderBy('name');
  if (filter.ids) query = query.where('id', 'in', filter.ids);
  if (filter.name !== undefined) query = query.where('name', '=', filter.name);

  for (const row of await query.execute()) {
    const { id, name, root_id: rootId, generation } = row;
    const provider = providers.get(id) ?? {
      id,
      name,
      rootId,
      generation,
      managed: row.managed === 1,
      stock: new Map(),
    };
    providers.set(id, provider);
    if (row.resource_class !== null) provider.stock.set(row.resource_class, stockOf(row as InventoryRow));
  }
  return providers;
}

export async function loadProvider(reader: Reader, id: string): Promise<Provider | undefined> {
  return (await loadProviders(reader, { ids: [id] })).get(id);
}

export async function hasChildren(reader: Reader, id: string): Promise<boolean> {
  const child = sql(reader).selectFrom('providers').select('id').where('parent_id', '=', id).limit(1);
  return (await child.executeTakeFirst()) !== undefined;
}

export async function insertProvider(tx: Transaction, row: ProviderRow): Promise<void> {
  await sql(tx).insertInto('providers').values(row).execute();
}

export async function updateProvider(
  tx: Transaction,
  id: string,
  change: Partial<ProviderRow>,
): Promise<void> {
  await sql(tx).updateTable('providers').set(change).where('id', '=', id).execute();
}

export async function deleteProvider(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('inventories').where('provider_id', '=', id).execute();
  await sql(tx).deleteFrom('providers').where('id', '=', id).execute();
}

/** Writes what differs between two states of one provider's inventories, and its new generation. */
export async function saveStock(
  tx: Transaction,
  before: Provider,
  after: Provider,
  now: number,
): Promise<void> {
  const dropped = [...before.stock.keys()].filter((resourceClass) => !after.stock.has(resourceClass));
  if (dropped.length > 0) {
    await sql(tx)
      .deleteFrom('inventories')
      .where('provider_id', '=', after.id)
      .where('resource_class', 'in', dropped)
      .execute();
  }

  const changed = [...after.stock].filter(
    ([resourceClass, stock]) => before.stock.get(resourceClass) !== stock,
  );
  const rows = changed.map(([resourceClass, stock]) => ({
    provider_id: after.id,
    resource_class: resourceClass,
    total: stock.total,
    reserved: stock.reserved,
    min_unit: stock.minUnit,
    max_unit: stock.maxUnit,
    step_size: stock.stepSize,
    allocation_ratio: stock.allocationRatio,
    used: stock.used,
  }));
  if (rows.length > 0) {
    await sql(tx)
      .insertInto('inventories')
      .values(rows)
      .onConflict((clash) =>
        clash.columns(['provider_id', 'resource_class']).doUpdateSet(({ ref }) => ({
          total: ref('excluded.total'),
          reserved: ref('excluded.reserved'),
          min_unit: ref('excluded.min_unit'),
          max_unit: ref('excluded.max_unit'),
          step_size: ref('excluded.step_size'),
          allocation_ratio: ref('excluded.allocation_ratio'),
          used: ref('excluded.used'),
        })),
      )
      .execute();
  }
  await updateProvider(tx, after.id, { generation: after.generation, updated_at: now });
}
