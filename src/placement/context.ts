import type { Clock, Database } from '../platform/index.ts';
import type { Ledger } from './allocations/ledger.ts';
import type { Vocabulary } from './names/vocabulary.ts';
import type { Providers } from './providers/providers.ts';
import type { ProviderIndex } from './search/provider-index.ts';

/** What the routes of this module work with. */
export interface Context {
  readonly db: Database;
  readonly clock: Clock;
  readonly index: ProviderIndex;
  readonly classes: Vocabulary;
  readonly traits: Vocabulary;
  readonly providers: Providers;
  readonly ledger: Ledger;
}
