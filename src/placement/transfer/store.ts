import { groupBy, type Reader, StartupError, type Transaction } from '../../platform/index.ts';
import { insertConsumers, loadAllocations } from '../allocations/store.ts';
import { insertName, loadNames, type NameKind } from '../names/store.ts';
import { followOverdrafts } from '../providers/cuts.ts';
import { insertProviders, labelsOf, loadAllProviders, traitsOf } from '../providers/store.ts';
import { type ConsumerRow, sql } from '../schema.ts';
import { type ConsumerCopy, type ProviderCopy, parentsFirst, type Snapshot } from './snapshot.ts';

/** Each refers only to those after it. */
const TABLES = ['allocations', 'consumers', 'inventories', 'providers', 'placement_names'] as const;

/** Throws unless a copy may take the place of what the database holds. */
export async function checkTarget(reader: Reader, replace: boolean): Promise<void> {
  const providers = sql(reader).selectFrom('providers').select('id').limit(1);
  if (await providers.where('managed', '=', 1).executeTakeFirst()) {
    throw new StartupError(
      "The database holds Berth's own hosts, which an import would drop. Use another one.",
    );
  }
  if (replace) return;
  const refuse = (what: string): StartupError =>
    new StartupError(`The database already holds ${what}. With --replace, they are dropped.`);
  if (await providers.executeTakeFirst()) throw refuse('providers');
  const names = sql(reader).selectFrom('placement_names').select('name').limit(1);
  if (await names.executeTakeFirst()) throw refuse('custom classes or traits');
}

/**
 * Puts the snapshot in the place of all that Placement holds. It goes past the ledger, whose rules are for new claims,
 * and past the index, so it is only for a process that does not serve.
 */
export async function saveSnapshot(tx: Transaction, snapshot: Snapshot, now: number): Promise<void> {
  for (const table of TABLES) await sql(tx).deleteFrom(table).execute();
  for (const name of snapshot.classes) await insertName(tx, { kind: 'class', name, created_at: now });
  for (const name of snapshot.traits) await insertName(tx, { kind: 'trait', name, created_at: now });

  const providers = parentsFirst(snapshot.providers).map(({ provider, rootId }) => {
    const [traits, aggregates] = [traitsOf(provider.traits), labelsOf(provider.aggregates)];
    return { ...provider, rootId, traits, aggregates, managed: false, reservable: false, updatedAt: now };
  });
  await insertProviders(tx, providers);
  for (const provider of providers) await followOverdrafts(tx, undefined, provider);

  const consumers = [...snapshot.consumers.values()];
  const rows = consumers.map(({ id, projectId, userId, type, generation }): ConsumerRow => {
    return {
      id,
      project_id: projectId,
      user_id: userId,
      type,
      generation,
      managed: 0,
      tenure: null,
      updated_at: now,
    };
  });
  const held = consumers.flatMap(({ id, allocations }) =>
    allocations.map((each) => ({ ...each, consumerId: id })),
  );
  await insertConsumers(tx, rows, held);
}

async function loadConsumerCopies(reader: Reader): Promise<Map<string, ConsumerCopy>> {
  const rows = await sql(reader).selectFrom('consumers').selectAll().execute();
  const ids = rows.map(({ id }) => id);
  const held = groupBy(await loadAllocations(reader, ids), ({ consumerId }) => consumerId);
  const copies = rows.map(({ id, project_id: projectId, user_id: userId, type, generation }) => {
    return { id, projectId, userId, type, generation, allocations: held.get(id) ?? [] };
  });
  return new Map(copies.map((copy) => [copy.id, copy]));
}

async function loadProviderCopies(reader: Reader): Promise<Map<string, ProviderCopy>> {
  const copies = new Map<string, ProviderCopy>();
  for (const [id, provider] of await loadAllProviders(reader)) {
    const { name, parentId, generation, stock, traits, aggregates } = provider;
    const labels = { traits: [...traits], aggregates: [...aggregates] };
    copies.set(id, { id, name, parentId, generation, stock: new Map(stock), ...labels });
  }
  return copies;
}

export async function loadSnapshot(reader: Reader): Promise<Snapshot> {
  const namesOf = async (kind: NameKind): Promise<string[]> =>
    (await loadNames(reader, kind)).map(({ name }) => name);
  return {
    classes: await namesOf('class'),
    traits: await namesOf('trait'),
    providers: await loadProviderCopies(reader),
    consumers: await loadConsumerCopies(reader),
  };
}
