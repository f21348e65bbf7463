/** Real time, which a test can push forward. Timers that the push passes fire at once. */
export class TestClock {
  #offsetMs = 0;
  #timers = new Set();

  now() {
    return Date.now() + this.#offsetMs;
  }

  after(delayMs, callback) {
    const timer = { dueAt: this.now() + delayMs, callback };
    this.#timers.add(timer);
    this.#arm(timer);
    return () => {
      clearTimeout(timer.handle);
      this.#timers.delete(timer);
    };
  }

  advance(ms) {
    this.#offsetMs += ms;
    for (const timer of this.#timers) this.#arm(timer);
  }

  #arm(timer) {
    clearTimeout(timer.handle);
    const fire = () => {
      this.#timers.delete(timer);
      timer.callback();
    };
    timer.handle = setTimeout(fire, Math.max(0, timer.dueAt - this.now()));
  }
}
