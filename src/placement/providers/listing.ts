import { batchesOf, type TimeSlices } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import type { Provider } from '../model.ts';
import { type Conditions, meetsAlone } from '../search/query.ts';
import { idOfName, loadProviders } from './store.ts';

export interface ProviderFilter extends Conditions {
  readonly id: string | undefined;
  readonly name: string | undefined;
}

async function proposeIds(
  { db, index }: Context,
  filter: ProviderFilter,
  matches: (provider: Provider) => boolean,
  slices: TimeSlices,
): Promise<string[]> {
  const { id, name, inTree } = filter;
  if (id !== undefined) return [id];
  if (name !== undefined) {
    const holder = await db.read((reader) => idOfName(reader, name));
    return holder === undefined ? [] : [holder];
  }
  const ids: string[] = [];
  let seen = 0;
  for (const provider of inTree === undefined ? index.providers() : (index.treeOf(inTree)?.members ?? [])) {
    if (matches(provider)) ids.push(provider.id);
    if (++seen % 1024 === 0 && slices.isOver()) await slices.next();
  }
  return ids;
}

/** The providers that match, oldest first and in batches. The index proposes, and the database is read. */
export async function* listProviders(
  context: Context,
  filter: ProviderFilter,
  slices: TimeSlices,
): AsyncGenerator<Provider[]> {
  const { name, inTree } = filter;
  const rootId = inTree === undefined ? undefined : context.index.treeOf(inTree)?.root.id;
  const matches = (provider: Provider): boolean => {
    if (name !== undefined && provider.name !== name) return false;
    return (inTree === undefined || provider.rootId === rootId) && meetsAlone(provider, filter);
  };
  for (const ids of batchesOf(await proposeIds(context, filter, matches, slices))) {
    if (slices.isOver()) await slices.next();
    const found = await context.db.read((reader) => loadProviders(reader, ids));
    yield ids.flatMap((id) => found.get(id) ?? []).filter(matches);
  }
}
