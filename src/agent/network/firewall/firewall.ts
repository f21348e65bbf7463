import { run } from '../../programs.ts';
import { amendment, FAMILIES, type Ruleset, replacement, SENTINEL, TABLE } from './tables.ts';

async function load(script: string): Promise<void> {
  await run('nft', ['--file', '-'], { input: script });
}

/** Empty if a table is missing. */
async function listTables(): Promise<string> {
  const listings = FAMILIES.map((family) => run('nft', ['list', 'table', family, TABLE]));
  return Promise.all(listings).then(
    (texts) => texts.join(''),
    () => '',
  );
}

/** Puts rulesets in force, each in one transaction. */
export class Firewall {
  #inForce: Ruleset | undefined;
  /** How the kernel listed the tables when they were known to be right. */
  #listing: string | undefined;

  /** If this throws, the earlier ruleset is still in force. */
  async apply(ruleset: Ruleset, thorough: boolean): Promise<void> {
    const previous = this.#inForce;
    this.#inForce = undefined;
    if (!previous || !(await this.#amend(previous, ruleset)) || (thorough && !(await this.#isIntact()))) {
      this.#listing = undefined;
      await load(replacement(ruleset));
      if (thorough) this.#listing = (await listTables()) || undefined;
    }
    this.#inForce = ruleset;
  }

  /** Fails if something else has removed a part of the tables. */
  async #amend(from: Ruleset, to: Ruleset): Promise<boolean> {
    const script = amendment(from, to);
    if (script === '') return true;
    this.#listing = undefined;
    // Without it, a table that was flushed away would come back with only the amendment in it.
    const guards = FAMILIES.map((family) => `flush chain ${family} ${TABLE} ${SENTINEL}\n`);
    return load(guards.join('') + script).then(
      () => true,
      () => false,
    );
  }

  async #isIntact(): Promise<boolean> {
    return this.#listing !== undefined && this.#listing === (await listTables());
  }
}
