import { StartupError } from '../../platform/index.ts';
import { descend } from '../descend.ts';
import type { Allocation, Stock } from '../model.ts';

export interface ProviderCopy {
  readonly id: string;
  readonly name: string;
  readonly parentId: string | null;
  readonly generation: number;
  /** By resource class. */
  readonly stock: Map<string, Stock>;
  readonly traits: readonly string[];
  readonly aggregates: readonly string[];
}

export interface ConsumerCopy {
  readonly id: string;
  readonly projectId: string;
  readonly userId: string;
  readonly type: string | null;
  readonly generation: number;
  readonly allocations: readonly Allocation[];
}

/** All that a Placement holds. The classes and traits are those beyond the standard ones that Berth knows. */
export interface Snapshot {
  readonly classes: readonly string[];
  readonly traits: readonly string[];
  readonly providers: ReadonlyMap<string, ProviderCopy>;
  readonly consumers: ReadonlyMap<string, ConsumerCopy>;
}

export function inconsistent(reason: string): StartupError {
  return new StartupError(`The source contradicts itself: ${reason}.`);
}

/** Each provider with the id of its root, and always after its parent. */
export function parentsFirst(providers: Snapshot['providers']): { provider: ProviderCopy; rootId: string }[] {
  const rootIds = new Map<string, string>();
  const ordered = descend([...providers.values()], (provider) => provider).map(
    ({ item: provider, parent }) => {
      const rootId = rootIds.get(parent?.id ?? '') ?? provider.id;
      rootIds.set(provider.id, rootId);
      return { provider, rootId };
    },
  );
  const stray = [...providers.keys()].find((id) => !rootIds.has(id));
  if (stray !== undefined) throw inconsistent(`the parents of the provider ${stray} lead to no root`);
  return ordered;
}
