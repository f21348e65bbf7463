import { freeOf, type Inventory, type Provider, roomOf, type Stock } from '../model.ts';
import type { Tree } from './forest.ts';
import type { Plan, Role } from './plan.ts';
import { canGive, type Group, hasAny, type Terms } from './query.ts';

/** The first thing that keeps a tree from giving a claim. */
export type Shortfall =
  | { readonly kind: 'missing-trait'; readonly names: readonly string[] }
  | { readonly kind: 'forbidden-trait'; readonly name: string }
  | {
      readonly kind: 'room';
      readonly resourceClass: string;
      readonly amount: number;
      readonly free: number;
      /** The first of the like groups that ask for the amount together. None if unlike groups do. */
      readonly group?: Group;
    }
  | {
      readonly kind: 'units';
      readonly resourceClass: string;
      readonly amount: number;
      readonly limits: Inventory;
    }
  /** Each group fits by itself, but not all at once. */
  | { readonly kind: 'combination' };

function stocksOf(providers: readonly Provider[], resourceClass: string): Stock[] {
  return providers.flatMap((provider) => provider.stock.get(resourceClass) ?? []);
}

function sum(amounts: readonly number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

function suppliersOf({ members }: Tree, { query }: Plan, resourceClass: string): Provider[] {
  const needsManaged = query.managedClasses?.has(resourceClass) ?? false;
  return members.filter((member) => member.stock.has(resourceClass) && (member.managed || !needsManaged));
}

/** Narrows the providers term by term, and names the term that leaves none. */
function withTraits(providers: readonly Provider[], terms: Terms): Provider[] | Shortfall {
  let left = [...providers];
  for (const names of terms.required) {
    left = left.filter((provider) => hasAny(provider.traits, names));
    if (left.length === 0) return { kind: 'missing-trait', names };
  }
  for (const name of terms.forbidden) {
    left = left.filter((provider) => !provider.traits.has(name));
    if (left.length === 0) return { kind: 'forbidden-trait', name };
  }
  return left;
}

/** In the group without a suffix, any provider that supplies it may have a required trait. */
function sharedTraitShortfall(tree: Tree, plan: Plan): Shortfall | undefined {
  const onRoot = withTraits([tree.root], plan.query.rootTraits);
  if (!Array.isArray(onRoot)) return onRoot;
  const group = plan.query.groups.find(({ suffix }) => suffix === '');
  if (!group) return undefined;
  const suppliers = [...group.resources.keys()].flatMap((name) => suppliersOf(tree, plan, name));
  const names = group.traits.required.find((each) => !suppliers.some(({ traits }) => hasAny(traits, each)));
  return names && { kind: 'missing-trait', names };
}

function roleShortfall(tree: Tree, plan: Plan, role: Role): Shortfall | undefined {
  const { group } = role;
  const count = plan.slots.filter((slot) => slot.role === role).length;
  let providers = tree.members;
  for (const [resourceClass, amount] of group.resources) {
    providers = suppliersOf({ ...tree, members: providers }, plan, resourceClass);
    if (providers.length === 0)
      return { kind: 'room', resourceClass, amount: amount * count, free: 0, group };
  }
  const suited = withTraits(
    providers,
    group.suffix === '' ? { ...group.traits, required: [] } : group.traits,
  );
  if (!Array.isArray(suited)) return suited;

  for (const [resourceClass, amount] of group.resources) {
    const stocks = stocksOf(suited, resourceClass);
    const frees = stocks.map((stock) => Math.max(0, freeOf(stock)));
    const free = count === 1 ? Math.max(...frees) : sum(frees);
    if (free < amount * count) return { kind: 'room', resourceClass, amount: amount * count, free, group };
    const limits = stocks.find((stock) => freeOf(stock) >= amount);
    if (limits && !suited.some((provider) => canGive(provider, resourceClass, amount))) {
      return { kind: 'units', resourceClass, amount, limits };
    }
  }
  return undefined;
}

/** Of a class that several groups take. */
function totalShortfall(tree: Tree, plan: Plan, resourceClass: string): Shortfall | undefined {
  const amount = sum(plan.slots.map(({ role }) => role.group.resources.get(resourceClass) ?? 0));
  const stocks = stocksOf(suppliersOf(tree, plan, resourceClass), resourceClass);
  const free = sum(stocks.map((stock) => Math.max(0, freeOf(stock))));
  if (free < amount) return { kind: 'room', resourceClass, amount, free };
  const limits = stocks.find((stock) => freeOf(stock) > stock.maxUnit);
  const room = sum(stocks.map((stock) => Math.max(0, roomOf(stock))));
  return limits && room < amount ? { kind: 'units', resourceClass, amount, limits } : undefined;
}

/** For a tree in which the search found nothing. Traits come before amounts, as freeing room would not help. */
export function shortfallOf(tree: Tree, plan: Plan): Shortfall {
  const found = [
    sharedTraitShortfall(tree, plan),
    ...plan.roles.map((role) => roleShortfall(tree, plan, role)),
    ...plan.contested.map((resourceClass) => totalShortfall(tree, plan, resourceClass)),
  ];
  return found.find((shortfall) => shortfall !== undefined) ?? { kind: 'combination' };
}
