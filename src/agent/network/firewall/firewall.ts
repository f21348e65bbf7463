import { isDeepStrictEqual } from 'node:util';
import { run } from '../../programs.ts';
import { amendment, FAMILIES, objectsIn, type Ruleset, replacement, TABLE } from './tables.ts';

async function load(script: string): Promise<void> {
  if (script !== '') await run('nft', ['--file', '-'], { input: script });
}

/** Fails if something else has removed a part of the tables. */
function tryToAmend(from: Ruleset, to: Ruleset): Promise<boolean> {
  return load(amendment(from, to)).then(
    () => true,
    () => false,
  );
}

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

  /** If this throws, the earlier ruleset is still in force. */
  async apply(ruleset: Ruleset, thorough: boolean): Promise<void> {
    const previous = this.#inForce;
    this.#inForce = undefined;
    if (!isDeepStrictEqual(previous, ruleset)) this.#listing = undefined;
    const isAmended = previous !== undefined && (await tryToAmend(previous, ruleset));
    if (!isAmended || thorough) await this.#rewriteUnlessIntact(ruleset);
    this.#inForce = ruleset;
  }

  async #rewriteUnlessIntact(ruleset: Ruleset): Promise<void> {
    const listing = await listTables();
    if (listing === this.#listing) return;
    // Replacing comes last, as a packet that is between the new hooks and the old at that instant meets no rules.
    if (!(await tryToAmend(objectsIn(listing), ruleset))) await load(replacement(ruleset));
    this.#listing = (await listTables()) || undefined;
  }
}
