import type { Provider } from '../model.ts';

/** A root provider and all below it, at one moment. A change makes a new one. */
export interface Tree {
  /** Dense, and reused once the tree has gone. */
  readonly number: number;
  readonly root: Provider;
  readonly members: readonly Provider[];
}

/** One bit for each tree number. */
export class TreeSet {
  #words = new Int32Array(1);
  #size = 0;

  get isEmpty(): boolean {
    return this.#size === 0;
  }

  has(number: number): boolean {
    return (this.word(number >> 5) & (1 << (number & 31))) !== 0;
  }

  set(number: number, isMember: boolean): void {
    if (this.has(number) === isMember) return;
    const at = number >> 5;
    if (at >= this.#words.length) {
      const grown = new Int32Array(2 * at);
      grown.set(this.#words);
      this.#words = grown;
    }
    this.#words[at] = this.word(at) ^ (1 << (number & 31));
    this.#size += isMember ? 1 : -1;
  }

  /** The bits of 32 trees. */
  word(at: number): number {
    return at < this.#words.length ? (this.#words[at] as number) : 0;
  }
}

type Page = readonly (Tree | undefined)[];

/** The trees that were chosen at one moment. Later changes do not show here. */
export class Selection {
  readonly #pages: readonly Page[];
  readonly #words: number[];
  #at: number;
  #pagesLeft: number;
  /** The bits of the first page that lie before the start, and so come last. */
  readonly #lastBits: number;

  constructor(pages: readonly Page[], words: number[], start: number) {
    this.#pages = pages;
    this.#words = words;
    this.#at = start >> 5;
    this.#pagesLeft = pages.length;
    this.#lastBits = (words[this.#at] ?? 0) & ~(-1 << (start & 31));
    words[this.#at] = (words[this.#at] ?? 0) ^ this.#lastBits;
  }

  next(): Tree | undefined {
    let word = this.#words[this.#at] ?? 0;
    while (word === 0) {
      if (this.#pagesLeft === 0) return undefined;
      this.#at = (this.#at + 1) % this.#pages.length;
      word = --this.#pagesLeft === 0 ? this.#lastBits : (this.#words[this.#at] ?? 0);
    }
    const lowest = word & -word;
    this.#words[this.#at] = word ^ lowest;
    return this.#pages[this.#at]?.[31 - Math.clz32(lowest)];
  }
}

/** Trees by number. They lie in pages of 32 that are replaced and never changed, so a snapshot is cheap. */
export class Forest {
  readonly #pages: Page[] = [];
  readonly #occupied = new TreeSet();
  readonly #spareNumbers: number[] = [];
  #numbersUsed = 0;

  takeNumber(): number {
    return this.#spareNumbers.pop() ?? this.#numbersUsed++;
  }

  put(number: number, tree: Tree | undefined): void {
    const page = this.#pages[number >> 5]?.slice() ?? [];
    page[number & 31] = tree;
    this.#pages[number >> 5] = page;
    this.#occupied.set(number, tree !== undefined);
    if (!tree) this.#spareNumbers.push(number);
  }

  /** The trees that are in at least one set of each term, from `start` round to it again. */
  select(terms: readonly (readonly TreeSet[])[], start: number): Selection {
    const words = this.#pages.map((_, at) => {
      let word = this.#occupied.word(at);
      for (const term of terms) {
        if (word === 0) break;
        let any = 0;
        for (const set of term) any |= set.word(at);
        word &= any;
      }
      return word;
    });
    return new Selection(this.#pages.slice(), words, start % Math.max(this.#numbersUsed, 1));
  }
}
