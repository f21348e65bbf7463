import { StartupError } from '../../platform/index.ts';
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
  const children = new Map<string | null, ProviderCopy[]>();
  for (const provider of providers.values()) {
    const siblings = children.get(provider.parentId) ?? [];
    siblings.push(provider);
    children.set(provider.parentId, siblings);
  }
  const ordered = (children.get(null) ?? []).map((provider) => ({ provider, rootId: provider.id }));
  // The loop also visits what it appends.
  for (const { provider, rootId } of ordered) {
    for (const child of children.get(provider.id) ?? []) ordered.push({ provider: child, rootId });
  }
  if (ordered.length === providers.size) return ordered;

  const reached = new Set(ordered.map(({ provider }) => provider.id));
  const stray = [...providers.keys()].find((id) => !reached.has(id));
  throw inconsistent(`the parents of the provider ${stray} lead to no root`);
}
