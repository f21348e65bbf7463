import { groupBy } from '../platform/index.ts';
import type { Provider } from './model.ts';

/** Each item with its parent, and always after it. One whose parents lead to no root is left out. */
export function descend<Item>(
  items: readonly Item[],
  placeOf: (item: Item) => Pick<Provider, 'id' | 'parentId'>,
): { item: Item; parent: Item | undefined }[] {
  const children = groupBy(items, (item) => placeOf(item).parentId ?? '');
  const ordered = (children.get('') ?? []).map((item) => ({ item, parent: undefined as Item | undefined }));
  // The loop also visits what it appends.
  for (const { item: parent } of ordered) {
    for (const item of children.get(placeOf(parent).id) ?? []) ordered.push({ item, parent });
  }
  return ordered;
}
