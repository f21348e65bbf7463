import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { hasCode } from '../files.ts';

const SLACK_LINES = 10_000;

type Line = [shelf: string, key: string, value: unknown];

export interface Shelf<Value> {
  readonly entries: ReadonlyMap<string, Value>;
  /** Null removes the entry. */
  set(key: string, value: Value | null): void;
}

/**
 * The state of all simulated hardware, as one file of appended lines. A change is in the file when `set`
 * returns, so it survives `kill -9`. It is not synced, so a power cut may lose the last few. On a full disk,
 * `set` throws and changes nothing.
 */
export class Journal {
  readonly #file: string;
  readonly #shelves = new Map<string, Map<string, unknown>>();
  #descriptor: number | undefined;
  #linesUntilRewrite = 0;

  constructor(file: string) {
    this.#file = file;
    if (existsSync(file)) this.#replay(readFileSync(file));
    this.#descriptor = this.#rewrite() ?? openSync(file, 'a', 0o600);
  }

  shelf<Value>(name: string): Shelf<Value> {
    return {
      entries: this.#entriesOf(name) as Map<string, Value>,
      set: (key, value) => this.#append([name, key, value]),
    };
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #entriesOf(shelf: string): Map<string, unknown> {
    const entries = this.#shelves.get(shelf) ?? new Map();
    this.#shelves.set(shelf, entries);
    return entries;
  }

  #apply([shelf, key, value]: Line): void {
    if (value === null) this.#entriesOf(shelf).delete(key);
    else this.#entriesOf(shelf).set(key, value);
  }

  #append(line: Line): void {
    if (this.#descriptor === undefined) throw new Error('The simulated hardware has been stopped.');
    // The break comes first, so that a line which a full disk cut short does not swallow the next.
    appendFileSync(this.#descriptor, `\n${JSON.stringify(line)}`);
    this.#apply(line);
    if (--this.#linesUntilRewrite > 0) return;
    // A later lead has put a file of its own there, and this one's lines no longer count.
    if (statSync(this.#file).ino !== fstatSync(this.#descriptor).ino) return;
    const rewritten = this.#rewrite();
    if (rewritten === undefined) return;
    closeSync(this.#descriptor);
    this.#descriptor = rewritten;
  }

  #replay(bytes: Buffer): void {
    for (let start = 0; start < bytes.length; ) {
      const lineBreak = bytes.indexOf('\n', start);
      const end = lineBreak < 0 ? bytes.length : lineBreak;
      try {
        if (end > start) this.#apply(JSON.parse(bytes.toString('utf8', start, end)));
      } catch {
        // A line that was cut short is a change that never happened.
      }
      start = end + 1;
    }
  }

  /** Gives the descriptor of a file without outdated lines. Where there is no room for one, the old file serves on. */
  #rewrite(): number | undefined {
    const draft = `${this.#file}.draft`;
    this.#linesUntilRewrite = SLACK_LINES;
    let descriptor: number | undefined;
    try {
      descriptor = openSync(draft, 'w', 0o600);
      for (const [shelf, entries] of this.#shelves) {
        const lines = [...entries].map(([key, value]) => `\n${JSON.stringify([shelf, key, value])}`);
        if (lines.length > 0) appendFileSync(descriptor, lines.join(''));
        this.#linesUntilRewrite += 2 * lines.length;
      }
      renameSync(draft, this.#file);
      return descriptor;
    } catch (error) {
      if (descriptor !== undefined) closeSync(descriptor);
      rmSync(draft, { force: true });
      if (hasCode(error, 'ENOSPC', 'EDQUOT')) return undefined;
      throw error;
    }
  }
}
