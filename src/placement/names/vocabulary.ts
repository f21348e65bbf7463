import {
  badRequest,
  type Clock,
  conflict,
  type Database,
  notFound,
  type Transaction,
} from '../../platform/index.ts';
import { lockLayout } from '../locks.ts';
import { STANDARD_CLASSES } from './standard-classes.ts';
import { STANDARD_TRAITS } from './standard-traits.ts';
import * as store from './store.ts';

export const CUSTOM_PATTERN = '^CUSTOM_[A-Z0-9_]+$';

export function isCustom(name: string): boolean {
  return name.startsWith('CUSTOM_');
}

/** Clients match these phrases. */
const KINDS = {
  class: {
    standard: new Set(STANDARD_CLASSES),
    unknown: (names: string) => `No such resource class ${names}.`,
    fixed: (name: string) => `Error in delete resource class: Cannot delete standard resource class ${name}.`,
    inUse: (name: string) => `Error in delete resource class ${name}: Class is in use in inventory.`,
  },
  trait: {
    standard: new Set(STANDARD_TRAITS),
    unknown: (names: string) => `No such trait(s): ${names}.`,
    fixed: (name: string) => `Cannot delete standard trait ${name}.`,
    inUse: (name: string) => `The trait ${name} is in use by a resource provider.`,
  },
};

/** The resource classes that exist, or the traits. Reads are answered from memory; writes ask the database. */
export class Vocabulary {
  readonly #kind: store.NameKind;
  readonly #rules: (typeof KINDS)[store.NameKind];
  readonly #clock: Clock;
  /** When each name came to be. Standard ones come with the program. */
  readonly #createdAt = new Map<string, number>();

  private constructor(clock: Clock, kind: store.NameKind) {
    this.#kind = kind;
    this.#rules = KINDS[kind];
    this.#clock = clock;
    for (const name of this.#rules.standard) this.#createdAt.set(name, clock.now());
  }

  static async load(db: Database, clock: Clock, kind: store.NameKind): Promise<Vocabulary> {
    const vocabulary = new Vocabulary(clock, kind);
    const rows = await db.read((reader) => store.loadNames(reader, kind));
    for (const row of rows) vocabulary.#createdAt.set(row.name, row.created_at);
    return vocabulary;
  }

  /** Standard names first, then the others by age. */
  list(): string[] {
    return [...this.#createdAt.keys()];
  }

  /** A 404 if there is no such name. */
  require(name: string): { createdAt: number } {
    const createdAt = this.#createdAt.get(name);
    if (createdAt === undefined) throw notFound(this.#rules.unknown(name));
    return { createdAt };
  }

  /** For names that are only read. A 400, which begins with `lead`, if any does not exist. */
  check(names: Iterable<string>, lead: string): void {
    const unknown = [...names].filter((name) => !this.#createdAt.has(name));
    this.#refuseAny(unknown, lead);
  }

  /** For names that are about to be stored. The caller holds the layout lock, so that they stay. */
  async checkForUse(tx: Transaction, names: Iterable<string>, lead: string): Promise<void> {
    const unknown: string[] = [];
    for (const name of names) {
      if (!(await this.#exists(tx, name))) unknown.push(name);
    }
    this.#refuseAny(unknown, lead);
  }

  /** Returns false if it was there already. */
  async add(tx: Transaction, name: string): Promise<boolean> {
    // Clients make sure of their names over and over, and that should hold up nobody.
    if (this.#createdAt.has(name) && (await this.#exists(tx, name))) return false;
    await lockLayout(tx, 'exclusive');
    const isNew = !(await this.#exists(tx, name));
    const now = this.#clock.now();
    if (isNew) await store.insertName(tx, { kind: this.#kind, name, created_at: now });
    // For an old name too: if the reply to its commit was lost, the client's retry makes it known.
    tx.afterCommit(() => this.#createdAt.set(name, now));
    return isNew;
  }

  async delete(tx: Transaction, name: string): Promise<void> {
    await this.lockExisting(tx, name);
    if (!isCustom(name)) throw badRequest(this.#rules.fixed(name));
    if (await store.isInUse(tx, this.#kind, name)) throw conflict(this.#rules.inUse(name));
    await store.deleteName(tx, this.#kind, name);
    tx.afterCommit(() => this.#createdAt.delete(name));
  }

  /** Whether the name exists, and no provider has it. */
  async isUnused(tx: Transaction, name: string): Promise<boolean> {
    return (await this.#exists(tx, name)) && !(await store.isInUse(tx, this.#kind, name));
  }

  /** Keeps others from using the name until the transaction ends. A 404 if there is none such. */
  async lockExisting(tx: Transaction, name: string): Promise<void> {
    await lockLayout(tx, 'exclusive');
    if (!(await this.#exists(tx, name))) throw notFound(this.#rules.unknown(name));
  }

  async #exists(tx: Transaction, name: string): Promise<boolean> {
    return this.#rules.standard.has(name) || (await store.loadName(tx, this.#kind, name)) !== undefined;
  }

  #refuseAny(unknown: readonly string[], lead: string): void {
    if (unknown.length > 0)
      throw badRequest(`${lead}: ${this.#rules.unknown([...new Set(unknown)].join(', '))}`);
  }
}
