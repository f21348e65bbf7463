import { BadValue, type Problem } from '../tables/problems.ts';
import type { KnownColumn, Meaning } from './columns.ts';
import type { Entry, Setting } from './entry.ts';
import { isPlaceholder } from './values.ts';

type Parse<Value> = (text: string, column: KnownColumn) => Value;

/** Reads an entry's values, and notes a problem for each bad one. It quotes none, as it might be a password. */
export class EntryReader {
  readonly entry: Entry;
  /** The meanings that had a bad value. */
  readonly failed = new Set<Meaning>();
  readonly #problems: Problem[];

  constructor(entry: Entry, problems: Problem[]) {
    this.entry = entry;
    this.#problems = problems;
  }

  find(meaning: Meaning, nic?: number): Setting | undefined {
    return this.entry.settings.find(({ column }) => column.meaning === meaning && column.nic === nic);
  }

  /** Nothing for a value that is empty or bad. */
  read<Value>(meaning: Meaning, parse: Parse<Value>, nic?: number): Value | undefined {
    const setting = this.find(meaning, nic);
    if (!setting || setting.column.meaning === 'property') return undefined;
    const isExact = meaning === 'password';
    const text = isExact
      ? setting.text
      : setting.text
          .normalize('NFKC')
          .replace(/\p{Cf}/gu, '')
          .trim();
    if (text === '' || (!isExact && isPlaceholder(text))) return undefined;
    const { column } = setting;
    const value = this.attempt(setting, () => parse(text, column));
    if (value === undefined) this.failed.add(meaning);
    return value;
  }

  attempt<Value>({ heading, line }: Setting, parse: () => Value): Value | undefined {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      this.#problems.push({ line, message: `"${heading}" ${error.message}.` });
      return undefined;
    }
  }

  complain(message: string): void {
    this.#problems.push({ line: this.entry.line, message });
  }
}
