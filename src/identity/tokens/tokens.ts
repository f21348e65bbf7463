import { authorize, type Caller, notFound, type Rule } from '../../platform/index.ts';
import { type CatalogEntry, readCatalog } from '../catalog/store.ts';
import type { Directory } from '../directory.ts';
import { policy } from '../policy.ts';
import type { Session } from './session.ts';
import { deleteToken } from './store.ts';

export class Tokens {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  validate(caller: Caller, token: string): Promise<Session> {
    return this.#subject(caller, policy.token.validate, token);
  }

  /** Also ends every token that was made from this one. */
  async revoke(caller: Caller, token: string): Promise<void> {
    const session = await this.#subject(caller, policy.token.revoke, token);
    await this.#directory.change((tx) => deleteToken(tx, session.facts.token.hash));
  }

  /** An unscoped token has no catalog. */
  async catalog(caller: Caller): Promise<CatalogEntry[] | undefined> {
    authorize(caller, policy.catalog.readOwn);
    return caller.scope === 'unscoped' ? undefined : this.#directory.read(readCatalog);
  }

  async #subject(caller: Caller, rule: Rule, token: string): Promise<Session> {
    const session = await this.#directory.sessionFor(token);
    if (!session) throw notFound('Could not find the token.');
    authorize(caller, rule, { userId: session.userId });
    return session;
  }
}
