import { groupBy } from '../../platform/index.ts';
import { type Provider, roomOf } from '../model.ts';
import type { Tree } from './forest.ts';
import { canGiveAll, type Group, hasAny, hasEach, meetsAlone, type Query } from './query.ts';

/** An amount of something that several slots compete for. */
export interface Demand {
  /** An index into the plan's `contested`. */
  readonly pool: number;
  readonly amount: number;
}

/** What a provider must be to fill a slot. Groups that ask the same share one role. */
export class Role {
  readonly number: number;
  /** Of the group without a suffix, only one class. */
  readonly group: Group;
  readonly demands: Demand[] = [];
  readonly #rootId: string | null | undefined;
  readonly #needsManaged: boolean;

  /** `rootId` is null if the group names a tree that does not exist. */
  constructor(number: number, group: Group, rootId: string | null | undefined, needsManaged: boolean) {
    this.number = number;
    this.group = group;
    this.#rootId = rootId;
    this.#needsManaged = needsManaged;
  }

  /** All that does not depend on the tree being searched. */
  suits(provider: Provider): boolean {
    const { group } = this;
    if (this.#needsManaged && !provider.managed) return false;
    if (this.#rootId !== undefined && provider.rootId !== this.#rootId) return false;
    if (group.suffix !== '') return meetsAlone(provider, group);
    return canGiveAll(provider, group.resources) && !hasAny(provider.traits, group.traits.forbidden);
  }

  /** In the group without a suffix, the aggregates of the root count for its whole tree. */
  suitsIn({ root }: Tree, provider: Provider): boolean {
    if (!this.suits(provider)) return false;
    const { suffix, aggregates } = this.group;
    if (suffix !== '') return true;
    if (this.#rootId !== undefined && root.id !== this.#rootId) return false;
    if (hasAny(provider.aggregates, aggregates.forbidden) || hasAny(root.aggregates, aggregates.forbidden)) {
      return false;
    }
    if (hasEach(provider.aggregates, aggregates.required)) return true;
    return provider.rootId === root.id && hasEach(root.aggregates, aggregates.required);
  }
}

/** One choice of a provider: for a group with a suffix, or for one class of the group without. */
export interface Slot {
  readonly number: number;
  readonly suffix: string;
  readonly role: Role;
}

/** Isolation is counted like a class of which every provider has one and every group with a suffix takes one. */
const ISOLATION = '';

function partsOf(group: Group): Group[] {
  if (group.suffix !== '') return [group];
  return [...group.resources].map((entry) => ({ ...group, resources: new Map([entry]) }));
}

function signatureOf({ suffix, resources, traits, aggregates, inTree }: Group): string {
  if (suffix === '') return [...resources.keys()].join();
  return JSON.stringify([[...resources], traits, aggregates, inTree]);
}

/** A query, laid out as slots to be filled. */
export class Plan {
  readonly query: Query;
  readonly slots: Slot[] = [];
  readonly roles: Role[] = [];
  /** The slots of each `same_subtree`. */
  readonly subtrees: readonly (readonly Slot[])[];
  /** The classes that more than one slot takes. Only these can run out in mid-search. */
  readonly contested: string[] = [];
  /** What all slots take together, of each contested class. */
  readonly #totals: number[] = [];

  constructor(query: Query, rootOf: (providerId: string) => string | null) {
    this.query = query;
    const roles = new Map<string, Role>();
    for (const group of query.groups.flatMap(partsOf)) {
      const signature = signatureOf(group);
      let role = roles.get(signature);
      if (!role) {
        const rootId = group.inTree === undefined ? undefined : rootOf(group.inTree);
        const needsManaged = [...group.resources.keys()].some((name) => query.managedClasses?.has(name));
        role = new Role(roles.size, group, rootId, needsManaged);
        roles.set(signature, role);
        this.roles.push(role);
      }
      this.slots.push({ number: this.slots.length, suffix: group.suffix, role });
    }
    this.subtrees = query.sameSubtrees.map((suffixes) =>
      this.slots.filter(({ suffix }) => suffixes.includes(suffix)),
    );
    this.#findContested();
  }

  /** How much of each contested class a provider can give to all slots together. */
  roomOn(provider: Provider): number[] {
    return this.contested.map((name) => {
      if (name === ISOLATION) return 1;
      const stock = provider.stock.get(name);
      return stock ? roomOf(stock) : 0;
    });
  }

  /** Whether the root can fill every slot by itself. */
  isMetByLoneRoot(tree: Tree): boolean {
    const { root } = tree;
    for (const role of this.roles) {
      if (!role.suitsIn(tree, root) || !hasEach(root.traits, role.group.traits.required)) return false;
    }
    if (this.contested.length === 0) return true;
    return this.roomOn(root).every((room, pool) => room >= (this.#totals[pool] ?? 0));
  }

  #takenBy({ group }: Role): [string, number][] {
    const taken = [...group.resources].filter(([, amount]) => amount > 0);
    return this.query.isolate && group.suffix !== '' ? [...taken, [ISOLATION, 1]] : taken;
  }

  #findContested(): void {
    const allTaken = this.slots.flatMap(({ role }) => this.#takenBy(role));
    for (const [name, taken] of groupBy(allTaken, ([takenName]) => takenName)) {
      if (taken.length === 1) continue;
      this.contested.push(name);
      this.#totals.push(taken.reduce((sum, [, amount]) => sum + amount, 0));
    }
    for (const role of this.roles) {
      for (const [name, amount] of this.#takenBy(role)) {
        const pool = this.contested.indexOf(name);
        if (pool >= 0) role.demands.push({ pool, amount });
      }
    }
  }
}
