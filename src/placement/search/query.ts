import { fitsUnits, freeOf, type Provider } from '../model.ts';

/** A condition on traits, or on aggregates. */
export interface Terms {
  /** Each entry is met by any one of its names. */
  readonly required: readonly (readonly string[])[];
  readonly forbidden: readonly string[];
}

export const NO_TERMS: Terms = { required: [], forbidden: [] };

export interface Conditions {
  /** Amounts by class. Any provider meets an amount of 0. */
  readonly resources: ReadonlyMap<string, number>;
  readonly traits: Terms;
  readonly aggregates: Terms;
  /** Any provider of the wanted tree. */
  readonly inTree: string | undefined;
}

/** One provider meets a group that has a suffix. The group without one may take each class from another. */
export interface Group extends Conditions {
  readonly suffix: string;
}

export interface Query {
  readonly groups: readonly Group[];
  readonly rootTraits: Terms;
  /** Whether the groups that have a suffix need a provider each. */
  readonly isolate: boolean;
  /** Sets of suffixes. Of the providers that meet a set's groups, one must be above all the others. */
  readonly sameSubtrees: readonly (readonly string[])[];
  /** For clients that know nothing of nested providers. */
  readonly oneProviderPerTree: boolean;
  /** Berth's own servers borrow nothing from sharing providers, and only they may go to reservable trees. */
  readonly isForOwnServer: boolean;
  /** The classes that may come only from providers that Berth made. */
  readonly managedClasses?: ReadonlySet<string> | undefined;
}

export function hasAny(labels: ReadonlySet<string>, names: readonly string[]): boolean {
  for (const name of names) {
    if (labels.has(name)) return true;
  }
  return false;
}

export function hasEach(labels: ReadonlySet<string>, required: Terms['required']): boolean {
  for (const names of required) {
    if (!hasAny(labels, names)) return false;
  }
  return true;
}

export function meetsTerms(labels: ReadonlySet<string>, { required, forbidden }: Terms): boolean {
  return hasEach(labels, required) && !hasAny(labels, forbidden);
}

export function canGive(provider: Provider, resourceClass: string, amount: number): boolean {
  if (amount === 0) return true;
  const stock = provider.stock.get(resourceClass);
  return stock !== undefined && amount <= freeOf(stock) && fitsUnits(amount, stock);
}

export function canGiveAll(provider: Provider, resources: Conditions['resources']): boolean {
  for (const [resourceClass, amount] of resources) {
    if (!canGive(provider, resourceClass, amount)) return false;
  }
  return true;
}

/** Whether one provider meets the conditions by itself, wherever it is. */
export function meetsAlone(provider: Provider, { resources, traits, aggregates }: Conditions): boolean {
  if (!canGiveAll(provider, resources)) return false;
  return meetsTerms(provider.traits, traits) && meetsTerms(provider.aggregates, aggregates);
}
