/** A binary heap: items come out by their times, soonest first. */
export class TimeQueue<Item> {
  readonly #entries: { readonly time: number; readonly item: Item }[] = [];

  /** Infinity if it is empty. */
  get soonest(): number {
    return this.#timeAt(0);
  }

  push(time: number, item: Item): void {
    let position = this.#entries.push({ time, item }) - 1;
    while (position > 0) {
      const parent = (position - 1) >> 1;
      if (this.#timeAt(parent) <= time) return;
      this.#swap(position, parent);
      position = parent;
    }
  }

  pop(): Item | undefined {
    this.#swap(0, this.#entries.length - 1);
    const first = this.#entries.pop();
    let position = 0;
    while (true) {
      const left = 2 * position + 1;
      const child = this.#timeAt(left + 1) < this.#timeAt(left) ? left + 1 : left;
      if (this.#timeAt(child) >= this.#timeAt(position)) return first?.item;
      this.#swap(position, child);
      position = child;
    }
  }

  #timeAt(position: number): number {
    return this.#entries[position]?.time ?? Number.POSITIVE_INFINITY;
  }

  #swap(a: number, b: number): void {
    const [first, second] = [this.#entries[a], this.#entries[b]];
    if (first && second) [this.#entries[a], this.#entries[b]] = [second, first];
  }
}
