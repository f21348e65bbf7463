import { badRequest, type Reader } from '../../platform/index.ts';
import type { Provider } from '../model.ts';
import { childIds, loadProvider } from './store.ts';

/** `refusal` is how the 400 for a missing parent begins. */
export async function loadParent(
  reader: Reader,
  id: string | null,
  refusal: string,
): Promise<Provider | undefined> {
  if (id === null) return undefined;
  const parent = await loadProvider(reader, id);
  if (!parent) throw badRequest(`${refusal}: parent provider UUID does not exist.`);
  return parent;
}

export async function descendantIds(reader: Reader, id: string): Promise<string[]> {
  const levels: string[][] = [];
  let level = await childIds(reader, [id]);
  while (level.length > 0) {
    levels.push(level);
    level = await childIds(reader, level);
  }
  return levels.flat();
}

export interface Move {
  readonly parentId: string | null;
  readonly belowIds: readonly string[];
  readonly mayLeaveParent: boolean;
}

/** The root that the provider would have after the move, or a 400. */
export async function rootAfterMove(reader: Reader, provider: Provider, move: Move): Promise<string> {
  if (move.parentId === provider.parentId) return provider.rootId;
  const refusal = `Unable to save resource provider ${provider.id}`;
  const parent = await loadParent(reader, move.parentId, refusal);
  if (provider.parentId !== null && !move.mayLeaveParent) {
    throw badRequest(`${refusal}: ${parent ? 're' : 'un'}-parenting a provider is not currently allowed.`);
  }
  if (!parent) return provider.id;
  if (parent.id === provider.id || move.belowIds.includes(parent.id)) {
    throw badRequest(`${refusal}: creating loop in the provider tree is not allowed.`);
  }
  return parent.rootId;
}
