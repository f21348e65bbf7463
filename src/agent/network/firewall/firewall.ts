import { isDeepStrictEqual } from 'node:util';
import { run } from '../../programs.ts';
import { readGeneration } from './generation.ts';
import { amendment, FAMILIES, objectsIn, type Ruleset, replacement, TABLE } from './tables.ts';

/** A table that is missing is left out. */
async function listTables(): Promise<string> {
  const listings = FAMILIES.map((family) => run('nft', ['list', 'table', family, TABLE]).catch(() => ''));
  return (await Promise.all(listings)).join('');
}

/** Puts rulesets in force, each in one transaction. */
export class Firewall {
  #inForce: Ruleset | undefined;
  /** How the kernel listed the tables when they were last known to be right. */
  #listing: string | undefined;
  /** What the kernel's count of transactions is if all since then have been the agent's. */
  #generation: number | undefined;

  /** If this throws, the earlier ruleset is still in force. */
  async apply(ruleset: Ruleset, thorough: boolean): Promise<void> {
    const previous = this.#inForce;
    this.#inForce = undefined;
    if (!isDeepStrictEqual(previous, ruleset)) this.#listing = undefined;
    const isAmended = previous !== undefined && (await this.#tryToAmend(previous, ruleset));
    if (!isAmended || thorough) {
      const generation = await readGeneration();
      // Listing large tables takes seconds, and guests that are starting would wait.
      const isUntouched = isAmended && generation !== undefined && generation === this.#generation;
      this.#generation = generation;
      if (!isUntouched) await this.#rewriteUnlessIntact(ruleset);
    }
    this.#inForce = ruleset;
  }

  async #rewriteUnlessIntact(ruleset: Ruleset): Promise<void> {
    const listing = await listTables();
    if (listing === this.#listing) return;
    // Replacing comes last, as a packet that is between the new hooks and the old at that instant meets no rules.
    const isAmended = listing !== '' && (await this.#tryToAmend(objectsIn(listing), ruleset));
    if (!isAmended) await this.#load(replacement(ruleset));
    this.#listing = (await listTables()) || undefined;
  }

  /** Fails if something else has removed a part of the tables. */
  #tryToAmend(from: Ruleset, to: Ruleset): Promise<boolean> {
    return this.#load(amendment(from, to)).then(
      () => true,
      () => false,
    );
  }

  async #load(script: string): Promise<void> {
    if (script === '') return;
    await run('nft', ['--file', '-'], { input: script });
    if (this.#generation !== undefined) this.#generation += 1;
  }
}
