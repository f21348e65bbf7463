import { SHARING_TRAIT } from '../names/standard-traits.ts';
import type { Selection, Tree } from './forest.ts';
import type { Slot } from './plan.ts';
import type { ProviderIndex } from './provider-index.ts';
import type { Query } from './query.ts';
import { Searcher } from './searcher.ts';
import type { Candidate, Turns } from './tree-search.ts';
import { Work } from './work.ts';

export interface SearchOptions {
  /** Where among the trees to begin. Any whole number will do. */
  readonly start?: number | undefined;
  /** Is shown every tree that the query does not name away, and says which to search. */
  readonly screen?: ((tree: Tree) => boolean) | undefined;
}

/** Until then a hard tree keeps its turn, because what it teaches may settle all the trees like it. */
const STEPS_OF_PATIENCE = 1_000_000;
/** Each open tree keeps a seat for each lender, so their number has to be bounded too. */
const STEPS_FOR_A_LENDER = 10;

function only(tree: Tree | undefined): Pick<Selection, 'next'> {
  const left = [tree];
  return { next: () => left.pop() };
}

/**
 * Finds candidates one at a time, so cost follows how many are taken. Trees take turns: each gives its first
 * before any gives its second. It sees the providers as they were when it was made, however long it is kept.
 */
export class Search {
  readonly #searcher: Searcher;
  readonly #work = new Work();
  readonly #screen: SearchOptions['screen'];
  #unopened: Pick<Selection, 'next'> | undefined;
  #unfinished: Turns | undefined;
  #round: Turns[] = [];
  #nextRound: Turns[] = [];
  /** Sharing providers alone make the same candidate for every tree that they lend to. */
  readonly #allShared = new Set<string>();

  constructor(index: ProviderIndex, query: Query, { start, screen }: SearchOptions = {}) {
    const searcher = new Searcher(index, query, this.#work);
    this.#searcher = searcher;
    this.#screen = screen;
    const { confinedTo } = searcher;
    if (confinedTo !== undefined) this.#unopened = only(index.treeOf(confinedTo));
    else this.#unopened = index.select(screen ? [] : searcher.prerequisites(), start);
  }

  get slots(): readonly Slot[] {
    return this.#searcher.plan.slots;
  }

  get isExhausted(): boolean {
    return !this.#unopened && !this.#unfinished && this.#round.length === 0 && this.#nextRound.length === 0;
  }

  /** Gives one tree one short turn, which may bring a candidate. A 400 once the work limit is passed. */
  step(): Candidate | undefined {
    const turn = this.#unfinished ?? (this.#unopened ? this.#openNext(this.#unopened) : this.#resumeNext());
    if (!turn) return undefined;
    const candidate = turn.next();
    const keepsTurn = !candidate && !turn.isExhausted && this.#work.charged < STEPS_OF_PATIENCE;
    this.#unfinished = keepsTurn ? turn : undefined;
    if (!keepsTurn && !turn.isExhausted) this.#nextRound.push(turn);
    return candidate && this.#isNew(candidate) ? candidate : undefined;
  }

  #openNext(unopened: Pick<Selection, 'next'>): Turns | undefined {
    const tree = unopened.next();
    if (!tree) this.#unopened = undefined;
    if (!tree || this.#screen?.(tree) === false) return undefined;
    return this.#searcher.open(tree, STEPS_FOR_A_LENDER);
  }

  #resumeNext(): Turns | undefined {
    if (this.#round.length === 0) [this.#round, this.#nextRound] = [this.#nextRound.reverse(), this.#round];
    return this.#round.pop();
  }

  #isNew(candidate: Candidate): boolean {
    if (!candidate.every(({ provider }) => provider.traits.has(SHARING_TRAIT))) return true;
    const key = candidate.map(({ provider }) => provider.id).join();
    return this.#allShared.size < this.#allShared.add(key).size;
  }
}
