import {
  BoundedCache,
  flag,
  groupBy,
  insertRows,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import type { Provider, Stock } from '../model.ts';
import { isCustom } from '../names/vocabulary.ts';
import { type InventoryRow, type ProviderRow, sql } from '../schema.ts';

export type Change = readonly [before: Provider, after: Provider];

const SELECT_PROVIDERS = 'select * from providers';
const SELECT_STOCK = 'select * from inventories';
const INSERT_PROVIDERS = `insert into providers
  (id, name, parent_id, root_id, generation, managed, traits, aggregates, created_at, updated_at)`;
const INSERT_STOCK = `insert into inventories
  (provider_id, resource_class, total, reserved, min_unit, max_unit, step_size, allocation_ratio, used)`;
const OR_UPDATE_STOCK = `on conflict (provider_id, resource_class) do update set
  total = excluded.total, reserved = excluded.reserved, min_unit = excluded.min_unit,
  max_unit = excluded.max_unit, step_size = excluded.step_size, allocation_ratio = excluded.allocation_ratio,
  used = excluded.used`;

/** Hosts of one kind have the same traits, and share one set of them in memory. */
const labelSets = new BoundedCache<ReadonlySet<string>>(10_000);

function decodeLabels(text: string): ReadonlySet<string> {
  const known = labelSets.get(text);
  if (known) return known;
  const labels = new Set<string>(JSON.parse(text));
  labelSets.set(text, labels);
  return labels;
}

function encodeLabels(labels: Iterable<string>): string {
  return JSON.stringify([...labels]);
}

/** Aggregates keep the order in which they were given. */
export function labelsOf(names: Iterable<string>): ReadonlySet<string> {
  return decodeLabels(encodeLabels(new Set(names)));
}

/** Sorted, with custom ones last, so that equal sets are stored as equal text. */
export function traitsOf(names: Iterable<string>): ReadonlySet<string> {
  const sorted = [...names].sort();
  return labelsOf([...sorted.filter((name) => !isCustom(name)), ...sorted.filter(isCustom)]);
}

function stockOfRow(row: InventoryRow): Stock {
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

function stockValues(providerId: string, [resourceClass, stock]: [string, Stock]): unknown[] {
  const { total, reserved, minUnit, maxUnit, stepSize, allocationRatio, used } = stock;
  return [providerId, resourceClass, total, reserved, minUnit, maxUnit, stepSize, allocationRatio, used];
}

function assemble(rows: readonly ProviderRow[], stockRows: readonly InventoryRow[]): Map<string, Provider> {
  const providers = new Map<string, Provider & { stock: Map<string, Stock> }>();
  for (const row of rows) {
    providers.set(row.id, {
      id: row.id,
      name: row.name,
      parentId: row.parent_id,
      rootId: row.root_id,
      generation: row.generation,
      managed: row.managed === 1,
      reservable: row.reservable === 1,
      updatedAt: row.updated_at,
      traits: decodeLabels(row.traits),
      aggregates: decodeLabels(row.aggregates),
      stock: new Map(),
    });
  }
  for (const row of stockRows) providers.get(row.provider_id)?.stock.set(row.resource_class, stockOfRow(row));
  return providers;
}

/** Oldest first. */
export async function loadAllProviders(reader: Reader): Promise<Map<string, Provider>> {
  const rows = await reader.run<ProviderRow>(`${SELECT_PROVIDERS} order by created_at, name`, []);
  return assemble(rows, await reader.run<InventoryRow>(SELECT_STOCK, []));
}

export async function loadProviders(reader: Reader, ids: readonly string[]): Promise<Map<string, Provider>> {
  const rows = await runForKeys<ProviderRow>(reader, `${SELECT_PROVIDERS} where id in`, ids);
  return assemble(rows, await runForKeys<InventoryRow>(reader, `${SELECT_STOCK} where provider_id in`, ids));
}

export async function loadProvider(reader: Reader, id: string): Promise<Provider | undefined> {
  return (await loadProviders(reader, [id])).get(id);
}

export async function idOfName(reader: Reader, name: string): Promise<string | undefined> {
  const holder = sql(reader).selectFrom('providers').select('id').where('name', '=', name);
  return (await holder.executeTakeFirst())?.id;
}

export async function childIds(reader: Reader, parentIds: readonly string[]): Promise<string[]> {
  const rows = await runForKeys<{ id: string }>(
    reader,
    'select id from providers where parent_id in',
    parentIds,
  );
  return rows.map((row) => row.id);
}

export async function idsWithClass(reader: Reader, resourceClass: string): Promise<string[]> {
  const holders = sql(reader).selectFrom('inventories').select('provider_id');
  const rows = await holders.where('resource_class', '=', resourceClass).execute();
  return rows.map((row) => row.provider_id);
}

/** Parents must come before their children. */
export async function insertProviders(tx: Transaction, providers: readonly Provider[]): Promise<void> {
  const rows = providers.map((provider) => {
    const { id, name, parentId, rootId, generation, managed, updatedAt } = provider;
    const labels = [encodeLabels(provider.traits), encodeLabels(provider.aggregates)];
    return [id, name, parentId, rootId, generation, flag(managed), ...labels, updatedAt, updatedAt];
  });
  await insertRows(tx, INSERT_PROVIDERS, rows);
  const stockRows = providers.flatMap(({ id, stock }) => [...stock].map((entry) => stockValues(id, entry)));
  await insertRows(tx, INSERT_STOCK, stockRows);
}

export async function deleteProvider(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('inventories').where('provider_id', '=', id).execute();
  await sql(tx).deleteFrom('providers').where('id', '=', id).execute();
}

function changedColumns(before: Provider, after: Provider): Partial<ProviderRow> {
  const change: Partial<ProviderRow> = { generation: after.generation, updated_at: after.updatedAt };
  if (after.name !== before.name) change.name = after.name;
  if (after.parentId !== before.parentId) change.parent_id = after.parentId;
  if (after.rootId !== before.rootId) change.root_id = after.rootId;
  if (after.reservable !== before.reservable) change.reservable = flag(after.reservable);
  if (after.traits !== before.traits) change.traits = encodeLabels(after.traits);
  if (after.aggregates !== before.aggregates) change.aggregates = encodeLabels(after.aggregates);
  return change;
}

function changedStockRows([before, after]: Change): unknown[][] {
  const changed = [...after.stock].filter(
    ([resourceClass, stock]) => before.stock.get(resourceClass) !== stock,
  );
  return changed.map((entry) => stockValues(after.id, entry));
}

/** For changes of usage and generation alone. The number of statements does not grow with the providers. */
export async function saveUsage(tx: Transaction, changes: readonly Change[], now: number): Promise<void> {
  await insertRows(tx, INSERT_STOCK, changes.flatMap(changedStockRows), OR_UPDATE_STOCK);
  const changed = changes.filter(([before, after]) => after !== before);
  for (const [rise, alike] of groupBy(changed, ([before, after]) =>
    String(after.generation - before.generation),
  )) {
    const statement = 'update providers set generation = generation + ?, updated_at = ? where id in';
    const ids = alike.map(([before]) => before.id);
    await runForKeys(tx, statement, ids, [Number(rise), now]);
  }
}

/** Writes what differs between two states of one provider. */
export async function saveProvider(tx: Transaction, before: Provider, after: Provider): Promise<void> {
  const { id } = after;
  for (const resourceClass of before.stock.keys()) {
    if (after.stock.has(resourceClass)) continue;
    await tx.run('delete from inventories where provider_id = ? and resource_class = ?', [id, resourceClass]);
  }
  await insertRows(tx, INSERT_STOCK, changedStockRows([before, after]), OR_UPDATE_STOCK);

  const change = changedColumns(before, after);
  const assignments = Object.keys(change).map((column) => `${column} = ?`);
  await tx.run(`update providers set ${assignments.join()} where id = ?`, [...Object.values(change), id]);
}

/** Allocations refer to inventories, so they move while both names have one. */
export async function renameClass(tx: Transaction, from: string, to: string): Promise<void> {
  const copies = `select provider_id, ?, total, reserved, min_unit, max_unit, step_size, allocation_ratio, used
    from inventories where resource_class = ?`;
  await tx.run(`${INSERT_STOCK} ${copies}`, [to, from]);
  await sql(tx)
    .updateTable('allocations')
    .set({ resource_class: to })
    .where('resource_class', '=', from)
    .execute();
  await sql(tx).deleteFrom('inventories').where('resource_class', '=', from).execute();
}
