const SLICE_MS = 8;

/** Long jobs take turns, one for each turn of the event loop, so many of them delay others no more than one. */
const waiting: (() => void)[] = [];

function wakeNext(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(wakeNext);
}

/** Lets one long computation share the event loop: `if (slices.isOver()) await slices.next()`. */
export class TimeSlices {
  #endsAt = performance.now() + SLICE_MS;

  isOver(): boolean {
    return performance.now() >= this.#endsAt;
  }

  async next(): Promise<void> {
    await new Promise<void>((resolve) => {
      if (waiting.push(resolve) === 1) setImmediate(wakeNext);
    });
    this.#endsAt = performance.now() + SLICE_MS;
  }
}
