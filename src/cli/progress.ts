const BAR_WIDTH = 24;
const REDRAW_MS = 100;
const PLAIN_LINE_MS = 10_000;
const ERASE_LINE = '\r\x1b[K';

/** Shows how far each stage has come: as a bar on a terminal, and as a line now and then in a log. */
export class ProgressDisplay {
  readonly #stream: NodeJS.WriteStream;
  readonly #isTerminal: boolean;
  #shownAt = 0;
  #isMidLine = false;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.#isTerminal = stream.isTTY === true && process.env.TERM !== 'dumb';
  }

  /** A stage starts with `done` at 0, and ends when that reaches `total`. */
  show(stage: string, done: number, total: number): void {
    const now = performance.now();
    const isDue = now - this.#shownAt >= (this.#isTerminal ? REDRAW_MS : PLAIN_LINE_MS);
    if (done > 0 && done < total && !isDue) return;
    this.#shownAt = now;
    if (this.#isTerminal) this.#drawBar(stage, done, total);
    else if (done > 0) this.#stream.write(`${stage}: ${done} of ${total}\n`);
  }

  /** Leaves an unfinished bar, so that an error starts on a line of its own. */
  endLine(): void {
    if (this.#isMidLine) this.#stream.write('\n');
    this.#isMidLine = false;
  }

  #drawBar(stage: string, done: number, total: number): void {
    if (total === 0) return;
    const bar = '#'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '.');
    // A line that wraps could not be erased.
    const width = (this.#stream.columns || 80) - 1;
    this.#stream.write(ERASE_LINE + `[${bar}] ${stage}: ${done} of ${total}`.slice(0, width));
    this.#isMidLine = true;
    if (done === total) this.endLine();
  }
}
