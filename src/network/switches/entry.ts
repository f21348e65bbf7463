import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../platform/index.ts';

/** What a piece of text must look like. The protocol's schemas of names have this shape. */
export interface TextRule {
  readonly pattern: string;
  readonly description: string;
}

/** A value in the plan's file. It knows its place there, and each way to read it throws an error that names it. */
export class Entry {
  readonly #value: unknown;
  readonly #place: string;
  readonly #file: string;

  constructor(value: unknown, file: string, place = '') {
    this.#value = value;
    this.#file = file;
    this.#place = place;
  }

  get isMissing(): boolean {
    return this.#value === undefined;
  }

  fault(cause: string): Error {
    return new Error(`${this.#place || 'the file'} ${cause}`);
  }

  get(key: string): Entry {
    return new Entry(this.#mapping().get(key), this.#file, this.#place ? `${this.#place}.${key}` : key);
  }

  /** A mapping with no other keys than these. */
  fields<const Key extends string>(keys: readonly Key[]): Record<Key, Entry> {
    for (const key of this.#mapping().keys()) {
      if (keys.includes(key as Key)) continue;
      throw this.fault(`has the key ${JSON.stringify(key)}, which is not one of ${keys.join(', ')}`);
    }
    return Object.fromEntries(keys.map((key) => [key, this.get(key)])) as Record<Key, Entry>;
  }

  /** A mapping whose keys are names that the operator chose. */
  named(rule: TextRule): [name: string, entry: Entry][] {
    return [...this.#mapping().keys()].map((key) => {
      if (typeof key === 'string' && new RegExp(rule.pattern).test(key)) return [key, this.get(key)];
      throw this.fault(`has the key ${JSON.stringify(key)}, which is not ${rule.description}`);
    });
  }

  /** A list, or text with an item on each line. */
  items(): Entry[] {
    const value = this.#present();
    const items = typeof value === 'string' ? value.split('\n').filter((line) => line.trim()) : value;
    if (!Array.isArray(items)) throw this.fault('must be a list');
    return items.map((item, index) => new Entry(item, this.#file, `${this.#place}, item ${index + 1},`));
  }

  text(rule?: TextRule): string {
    const value = this.#present();
    if (typeof value !== 'string') throw this.fault('must be text; put quotes around what has { [ or :');
    if (value.trim() === '') throw this.fault('is empty');
    if (rule && !new RegExp(rule.pattern).test(value)) {
      throw this.fault(`is ${JSON.stringify(value)}, which is not ${rule.description}`);
    }
    return value;
  }

  choice<Value>(choices: ReadonlyMap<string, Value>): Value {
    const text = this.text();
    const choice = choices.get(text);
    if (choice !== undefined) return choice;
    throw this.fault(`is ${JSON.stringify(text)}, which is not one of ${[...choices.keys()].join(', ')}`);
  }

  wholeNumber(highest: number, usual: number): number {
    if (this.isMissing) return usual;
    const number = Number(this.text({ pattern: '^\\d+$', description: 'a whole number' }));
    if (number < 1 || number > highest) throw this.fault(`must be from 1 to ${highest}`);
    return number;
  }

  isTrue(): boolean {
    if (this.isMissing) return false;
    const rule = { pattern: '^([Tt]rue|TRUE|[Ff]alse|FALSE)$', description: 'true or false' };
    return this.text(rule).toLowerCase() === 'true';
  }

  /** The absolute path of a file that can be read. A relative one starts at the plan's directory. */
  readableFile(): string {
    const file = path.resolve(path.dirname(this.#file), this.text());
    try {
      accessSync(file, constants.R_OK);
    } catch (error) {
      throw this.fault(`names ${file}, which cannot be read (${codeOf(error)})`);
    }
    if (!statSync(file).isFile()) throw this.fault(`names ${file}, which is not a file`);
    return file;
  }

  #present(): unknown {
    if (this.isMissing) throw this.fault('is missing');
    return this.#value ?? '';
  }

  #mapping(): Map<unknown, unknown> {
    const value = this.#present();
    if (value instanceof Map) return value;
    throw this.fault(value === '' ? 'is empty' : 'must be lines of `key: value`');
  }
}
