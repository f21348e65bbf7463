import type { Provider } from '../model.ts';
import { SHARING_TRAIT } from '../names/standard-traits.ts';
import { Board, linkSeats, type Rule, type Seat, seatFor } from './board.ts';
import { Foresight } from './foresight.ts';
import type { Tree } from './forest.ts';
import { Plan, type Role, type Slot } from './plan.ts';
import type { Prerequisite, ProviderIndex } from './provider-index.ts';
import { meetsTerms, type Query } from './query.ts';
import { rulesFor } from './rules.ts';
import { type Candidate, TreeSearch, type Turns } from './tree-search.ts';
import { LONGEST_STRIDE, tooMuchWork, type Work } from './work.ts';

/** A sharing provider that could fill some slot. */
interface Lender {
  readonly provider: Provider;
  readonly tree: Tree;
}

const NO_LENDERS: readonly Lender[] = [];

/** Most trees are one provider, which leaves nothing to choose. */
class LoneRoot implements Turns {
  readonly isExhausted = true;
  readonly #candidate: Candidate;

  constructor(tree: Tree, slots: readonly Slot[]) {
    const pick = { provider: tree.root, tree };
    this.#candidate = slots.map(() => pick);
  }

  next(): Candidate {
    return this.#candidate;
  }
}

/** What the searches of all trees for one query have in common. It reads the index only when it is made. */
export class Searcher {
  readonly plan: Plan;
  readonly #work: Work;
  readonly #rulesBySlot: Rule[][];
  readonly #isStructural: boolean;
  readonly #foresight: Foresight;
  readonly #lendersByAggregate = new Map<string, Lender[]>();
  readonly #borrowingRoles = new Set<Role>();

  constructor(index: ProviderIndex, query: Query, work: Work) {
    this.plan = new Plan(query, (providerId) => index.treeOf(providerId)?.root.id ?? null);
    this.#work = work;
    const rules = rulesFor(this.plan);
    this.#rulesBySlot = this.plan.slots.map(() => []);
    for (const rule of rules) {
      for (const slot of rule.slots) this.#rulesBySlot[slot.number]?.push(rule);
    }
    this.#isStructural = rules.some((rule) => rule.isStructural);
    this.#foresight = new Foresight(this.plan, rules);
    if (!query.isForOwnServer) {
      for (const tree of index.lenders.values()) this.#enlistLenders(tree);
    }
  }

  /** A provider of the one tree that can give candidates, if the query leaves only one. */
  get confinedTo(): string | undefined {
    const confining = this.plan.roles.find((role) => {
      return role.group.inTree !== undefined && (role.group.suffix === '' || !this.#borrowingRoles.has(role));
    });
    return confining?.group.inTree;
  }

  /** What a tree must have itself, because no sharing provider can stand in. */
  prerequisites(): Prerequisite[] {
    const { query, roles } = this.plan;
    const found = query.rootTraits.required.map((names): Prerequisite => ({ facet: 'trait', names }));
    const borrowsUnsuffixed = [...this.#borrowingRoles].some((role) => role.group.suffix === '');
    const seen = new Set<object>();
    for (const role of roles) {
      if (this.#borrowingRoles.has(role)) continue;
      const { suffix, resources, traits, aggregates } = role.group;
      for (const name of resources.keys()) found.push({ facet: 'freeClass', names: [name] });
      if (seen.has(traits)) continue;
      seen.add(traits);
      for (const names of aggregates.required) found.push({ facet: 'aggregate', names });
      if (suffix === '' && borrowsUnsuffixed) continue;
      for (const names of traits.required) found.push({ facet: 'trait', names });
    }
    return found;
  }

  /** The sharing providers of other trees that this one may borrow from. */
  lendersTo(tree: Tree): readonly Lender[] {
    if (this.#lendersByAggregate.size === 0) return NO_LENDERS;
    const lenders = new Set<Lender>();
    for (const aggregate of new Set(tree.members.flatMap((member) => [...member.aggregates]))) {
      for (const lender of this.#lendersByAggregate.get(aggregate) ?? []) {
        if (lender.tree.number !== tree.number) lenders.add(lender);
      }
    }
    return [...lenders];
  }

  /** Nothing if the root is wrong or some slot has no provider at all. A caller that keeps it may charge for lenders. */
  open(tree: Tree, stepsForALender = 0): Turns | undefined {
    const { plan } = this;
    if (tree.root.reservable && !plan.query.isForOwnServer) return undefined;
    if (!meetsTerms(tree.root.traits, plan.query.rootTraits)) return undefined;
    if (this.#lendersByAggregate.size > 0 && !this.#hasOwnPart(tree)) return undefined;
    const lenders = this.lendersTo(tree);
    if (tree.members.length === 1 && lenders.length === 0) {
      return plan.isMetByLoneRoot(tree) ? new LoneRoot(tree, plan.slots) : undefined;
    }
    if ((tree.members.length + lenders.length) * plan.roles.length > LONGEST_STRIDE) {
      throw tooMuchWork(`the tree of ${tree.root.id} is too large for so many different groups`);
    }
    let seats = tree.members.map((provider) => seatFor(plan, tree, provider));
    for (const lender of lenders) seats.push(seatFor(plan, lender.tree, lender.provider));

    const options: Seat[][] = [];
    for (const role of plan.roles) {
      const suited: Seat[] = [];
      for (const seat of seats) {
        const suits = role.suitsIn(tree, seat.provider);
        seat.suits.push(suits);
        if (suits) suited.push(seat);
      }
      if (suited.length === 0) return undefined;
      options.push(suited);
    }
    this.#work.spend(lenders.length * stepsForALender);
    if (this.#isStructural) seats = linkSeats([...seats, ...this.#bystanders(lenders)]);
    const board = new Board(seats, options, this.#rulesBySlot, this.#work);
    return new TreeSearch(board, plan.slots, this.#foresight);
  }

  /** Whether the tree has what it cannot borrow. Asked first, because there may be hundreds of lenders. */
  #hasOwnPart(tree: Tree): boolean {
    return this.plan.roles.every((role) => {
      return this.#borrowingRoles.has(role) || tree.members.some((member) => role.suitsIn(tree, member));
    });
  }

  /** The rest of the lenders' trees. They fill no slot, but show which lender is above which. */
  #bystanders(lenders: readonly Lender[]): Seat[] {
    if (lenders.length === 0) return [];
    const lending = new Set(lenders.map((lender) => lender.provider));
    return [...new Set(lenders.map((lender) => lender.tree))].flatMap((tree) => {
      const others = tree.members.filter((provider) => !lending.has(provider));
      return others.map((provider) => seatFor(this.plan, tree, provider));
    });
  }

  #enlistLenders(tree: Tree): void {
    for (const provider of tree.members) {
      if (!provider.traits.has(SHARING_TRAIT)) continue;
      const roles = this.plan.roles.filter((role) => role.suits(provider));
      if (roles.length === 0) continue;
      for (const role of roles) this.#borrowingRoles.add(role);
      const lender = { provider, tree };
      for (const aggregate of provider.aggregates) {
        const lenders = this.#lendersByAggregate.get(aggregate);
        if (lenders) lenders.push(lender);
        else this.#lendersByAggregate.set(aggregate, [lender]);
      }
    }
  }
}
