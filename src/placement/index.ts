import type { Api, Platform } from '../platform/index.ts';
import { Ledger } from './allocations/ledger.ts';
import { allocationRoutes } from './allocations/routes.ts';
import { placementApi } from './api.ts';
import { inventoryRoutes } from './providers/inventory-routes.ts';
import { Providers } from './providers/providers.ts';
import { providerRoutes } from './providers/routes.ts';
import { ProviderIndex } from './search/provider-index.ts';
import { type Candidate, findCandidates, type Search } from './search/search.ts';

export { inventoryOf, type Provider } from './model.ts';
export { placementMigrations } from './schema.ts';
export { type Candidate, type Rejection, Tally } from './search/search.ts';

export interface Placement {
  readonly api: Api;
  readonly providers: Providers;
  readonly ledger: Ledger;
  search(search: Search): Iterable<Candidate>;
  /** What the index believes to be free, for ranking candidates. */
  free(providerId: string, resourceClass: string): number;
}

export async function openPlacement({ db, clock }: Platform): Promise<Placement> {
  const index = new ProviderIndex();
  const providers = new Providers(index, clock);
  const ledger = new Ledger(index, clock);
  const stored = await db.read((reader) => providers.find(reader, undefined));
  for (const provider of stored.values()) index.put(provider);

  return {
    api: placementApi([
      ...providerRoutes(db, providers),
      ...inventoryRoutes(db, providers),
      ...allocationRoutes(db, ledger),
    ]),
    providers,
    ledger,
    search: (search) => findCandidates(index, search),
    free: (providerId, resourceClass) => index.free(providerId, resourceClass),
  };
}
