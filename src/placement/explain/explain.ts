import { BoundedCache, type TimeSlices } from '../../platform/index.ts';
import { type Provider, roomOf } from '../model.ts';
import type { Tree } from '../search/forest.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import { canGive, type Query } from '../search/query.ts';
import { Searcher } from '../search/searcher.ts';
import { Work } from '../search/work.ts';
import { type Requirement, relaxed, requirementsOf } from './requirements.ts';

const MISSES_SHOWN = 5;
const SEARCHERS_KEPT = 1000;

interface Unmet {
  readonly condition: string;
  readonly detail: string | null;
  /** Up to 1. It is less for an amount that is partly there. */
  readonly shortfall: number;
}

interface Miss {
  readonly root: Provider;
  readonly unmet: readonly Unmet[];
}

export interface Explanation {
  readonly providers: number;
  readonly trees: number;
  /** In order. A tree counts under the first condition that it fails. */
  readonly steps: readonly { condition: string; providersRemoved: number; treesRemoved: number }[];
  readonly nearestMisses: readonly Miss[];
}

function describe({ text: condition, resource }: Requirement, reachable: readonly Provider[]): Unmet {
  if (!resource) return { condition, detail: null, shortfall: 1 };
  const { resourceClass, amount } = resource;
  const stocks = reachable.flatMap((provider) => provider.stock.get(resourceClass) ?? []);
  if (stocks.length === 0) return { condition, detail: `no inventory of ${resourceClass}`, shortfall: 1 };
  const most = stocks.reduce((best, stock) => Math.max(best, roomOf(stock)), 0);
  if (most < amount) return { condition, detail: `at most ${most} can be had`, shortfall: 1 - most / amount };
  const detail = reachable.some((provider) => canGive(provider, resourceClass, amount))
    ? 'there is room, but not together with the conditions before it'
    : 'there is room, but min_unit or step_size rules out this amount';
  return { condition, detail, shortfall: 1 };
}

function byNearness(a: Miss, b: Miss): number {
  const shortfall = ({ unmet }: Miss): number => unmet.reduce((sum, each) => sum + each.shortfall, 0);
  return a.unmet.length - b.unmet.length || shortfall(a) - shortfall(b);
}

/** Puts parts of a query to the real search, so that an explanation cannot disagree with it. */
class Examiner {
  readonly requirements: readonly Requirement[];
  readonly #index: ProviderIndex;
  readonly #base: Query;
  readonly #work = new Work();
  readonly #slices: TimeSlices;
  /** By which requirements they have, as a text of 0s and 1s. */
  readonly #searchers = new BoundedCache<Searcher>(SEARCHERS_KEPT);

  constructor(index: ProviderIndex, query: Query, slices: TimeSlices) {
    this.requirements = requirementsOf(query);
    this.#index = index;
    this.#base = relaxed(query);
    this.#slices = slices;
  }

  /** The requirements that fail when all are added in order and those are left out. It stops once there are too many. */
  async unmetBy(tree: Tree, atMost: number): Promise<Requirement[]> {
    const unmet: Requirement[] = [];
    const all = this.requirements.length;
    let decided = '';
    const fitsUpTo = (end: number): Promise<boolean> =>
      this.#fits(tree, this.#searcherFor(decided.padEnd(end, '1')));
    while (unmet.length <= atMost && decided.length < all && !(await fitsUpTo(all))) {
      // Each requirement only narrows, so the first that fails can be found by halving.
      let [fitting, failing] = [decided.length, all];
      while (failing - fitting > 1) {
        const middle = Math.floor((fitting + failing) / 2);
        if (await fitsUpTo(middle)) fitting = middle;
        else failing = middle;
      }
      unmet.push(this.requirements[fitting] as Requirement);
      decided = `${decided.padEnd(fitting, '1')}0`;
    }
    return unmet;
  }

  /** The tree's own providers, and the sharing ones that it may borrow from. */
  reachableFrom(tree: Tree): Provider[] {
    const lenders = this.#searcherFor('').lendersTo(tree);
    return [...tree.members, ...lenders.map((lender) => lender.provider)];
  }

  #searcherFor(kept: string): Searcher {
    const known = this.#searchers.get(kept);
    if (known) return known;
    let query = this.#base;
    for (const [at, requirement] of this.requirements.entries()) {
      if (kept[at] === '1') query = requirement.addTo(query);
    }
    const searcher = new Searcher(this.#index, query, this.#work);
    this.#work.spend(kept.length * query.groups.length);
    this.#searchers.set(kept, searcher);
    return searcher;
  }

  async #fits(tree: Tree, searcher: Searcher): Promise<boolean> {
    const search = searcher.open(tree);
    do {
      if (this.#slices.isOver()) await this.#slices.next();
      if (search?.next()) return true;
    } while (search && !search.isExhausted);
    return false;
  }
}

export async function explain(index: ProviderIndex, query: Query, slices: TimeSlices): Promise<Explanation> {
  const examiner = new Examiner(index, query, slices);
  const steps = examiner.requirements.map(({ text }) => ({
    condition: text,
    providersRemoved: 0,
    treesRemoved: 0,
  }));
  const kept = { condition: 'not reservable', providersRemoved: 0, treesRemoved: 0 };
  const totals = { providers: 0, trees: 0 };
  let nearestMisses: Miss[] = [];

  const selection = index.select([]);
  for (let tree = selection.next(); tree; tree = selection.next()) {
    totals.trees++;
    totals.providers += tree.members.length;
    if (tree.root.reservable) {
      kept.treesRemoved++;
      kept.providersRemoved += tree.members.length;
      continue;
    }
    const atMost = nearestMisses[MISSES_SHOWN - 1]?.unmet.length ?? Number.POSITIVE_INFINITY;
    const unmet = await examiner.unmetBy(tree, atMost);
    const step = unmet[0] && steps[examiner.requirements.indexOf(unmet[0])];
    if (!step) continue;
    step.treesRemoved++;
    step.providersRemoved += tree.members.length;
    if (unmet.length > atMost) continue;
    const reachable = examiner.reachableFrom(tree);
    const miss = { root: tree.root, unmet: unmet.map((requirement) => describe(requirement, reachable)) };
    nearestMisses = [...nearestMisses, miss].sort(byNearness).slice(0, MISSES_SHOWN);
  }
  return { ...totals, steps: kept.treesRemoved > 0 ? [kept, ...steps] : steps, nearestMisses };
}
