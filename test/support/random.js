/** Choices that a seed repeats. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2545f491);
  }

  /** From 0 up to 1, by SplitMix32. */
  #next() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(probability) {
    return this.#next() < probability;
  }

  /** Both ends are included. */
  integer(least, most) {
    return least + Math.floor(this.#next() * (most - least + 1));
  }

  pick(items) {
    return items[this.integer(0, items.length - 1)];
  }

  /** Each item with the given probability. */
  some(items, probability) {
    return items.filter(() => this.chance(probability));
  }

  /** `count` different items, or all of them, in any order. */
  sample(items, count) {
    const left = [...items];
    return this.times(
      Math.min(count, left.length),
      () => left.splice(this.integer(0, left.length - 1), 1)[0],
    );
  }

  times(count, make) {
    return Array.from({ length: count }, (_, index) => make(index));
  }

  uuid() {
    const hex = (digits) => this.times(digits, () => this.integer(0, 15).toString(16)).join('');
    return `${hex(8)}-${hex(4)}-4${hex(3)}-8${hex(3)}-${hex(12)}`;
  }
}
