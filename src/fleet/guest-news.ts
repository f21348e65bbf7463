/** Past this, one look at all of the host's servers is cheaper than a look at each. */
const MOST_NAMED = 200;

/** Looks at the guests with these ids, or with none at all of the host's. It never rejects. */
type Review = (guestIds: readonly string[] | undefined) => Promise<void>;

/**
 * The guests that one agent has reported on unasked. A review reads the host's latest word, so reports that come
 * during one can share the next. An agent therefore has one such transaction at a time, however much it says.
 */
export class GuestNews {
  readonly #review: Review;
  readonly #waiting = new Set<string>();
  #isReviewing = false;

  constructor(review: Review) {
    this.#review = review;
  }

  add(guestId: string): void {
    if (this.#waiting.size <= MOST_NAMED) this.#waiting.add(guestId);
    if (!this.#isReviewing) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#isReviewing = true;
    while (this.#waiting.size > 0) {
      const guestIds = this.#waiting.size > MOST_NAMED ? undefined : [...this.#waiting];
      this.#waiting.clear();
      await this.#review(guestIds);
    }
    this.#isReviewing = false;
  }
}
