import { createHash } from 'node:crypto';

const KEPT_LINES = 40;

/** All that happens in a run. Two runs with the same digest were the same, to the last id and millisecond. */
export class Trace {
  /** How often each thing happened, by name. */
  tally = {};
  #hash = createHash('sha256');
  #story = [];
  #kernel;
  #startedAt;
  #print;

  /** `print` gets every line, if it is given. */
  constructor(kernel, print) {
    this.#kernel = kernel;
    this.#startedAt = kernel.now;
    this.#print = print;
  }

  get seconds() {
    return (this.#kernel.now - this.#startedAt) / 1000;
  }

  get digest() {
    return this.#hash.copy().digest('hex').slice(0, 16);
  }

  /** The latest of what was told. */
  get story() {
    return this.#story.slice(-KEPT_LINES);
  }

  /** A request or a fault. */
  tell(text) {
    this.#story.push(this.note(text));
  }

  /** A detail, such as a message or a line of a log. */
  note(text) {
    const line = `${this.seconds.toFixed(3).padStart(10)} ${text}`;
    this.#hash.update(line);
    this.#print?.(line);
    return line;
  }

  count(name) {
    this.tally[name] = (this.tally[name] ?? 0) + 1;
  }
}
