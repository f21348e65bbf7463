import type { Api, Platform } from '../platform/index.ts';
import { Ledger } from './allocations/ledger.ts';
import { reshaperRoute } from './allocations/reshaper-route.ts';
import { allocationRoutes } from './allocations/routes.ts';
import { usageRoutes } from './allocations/usage-routes.ts';
import { additionsApi, placementApi } from './api.ts';
import { candidateRoutes, explainRoutes } from './candidates/routes.ts';
import { Holds } from './holds/holds.ts';
import { USUAL_BACKFILL_LEAD_MS } from './holds/occupancy.ts';
import { classRoutes } from './names/class-routes.ts';
import { traitRoutes } from './names/trait-routes.ts';
import { Vocabulary } from './names/vocabulary.ts';
import { capacityRoute } from './providers/capacity-route.ts';
import { inventoryRoutes } from './providers/inventory-routes.ts';
import { labelRoutes } from './providers/label-routes.ts';
import { Providers } from './providers/providers.ts';
import { providerRoutes } from './providers/routes.ts';
import { ClaimFinder, type Needs } from './search/claims.ts';
import { ProviderIndex } from './search/provider-index.ts';

export type { Holding } from './allocations/exchange.ts';
export { type Amounts, type Hold, LEFTOVER, PREEMPTIBLE, type Tenure } from './holds/hold.ts';
export { type Holds, StaleHolds } from './holds/holds.ts';
export { type Occupancy, USUAL_BACKFILL_LEAD_MS } from './holds/occupancy.ts';
export { Timeline } from './holds/timeline.ts';
export { lockCalendar, lockLayout } from './locks.ts';
export { type Allocation, fitsUnits, inventoryOf, type Provider } from './model.ts';
export { STANDARD_CLASSES } from './names/standard-classes.ts';
export { STANDARD_TRAITS } from './names/standard-traits.ts';
export { type ClassTotal, totalsByClass } from './providers/census.ts';
export { type DeviceState, deviceStateOf, isDevice, isLabelled } from './providers/devices.ts';
export { placementMigrations } from './schema.ts';
export type { Claim, ClaimFinder, Needs } from './search/claims.ts';
export { type Group, meetsTerms, NO_TERMS, type Terms } from './search/query.ts';
export type { Shortfall } from './search/shortfall.ts';
export { compareSnapshots, type Difference } from './transfer/compare.ts';
export { readSource } from './transfer/read-source.ts';
export type { Snapshot } from './transfer/snapshot.ts';
export { Source } from './transfer/source.ts';
export { checkTarget, loadSnapshot, saveSnapshot } from './transfer/store.ts';

export interface Placement {
  readonly api: Api;
  /** What Berth adds under `/berth/v1`. */
  readonly additions: Api;
  readonly providers: Providers;
  readonly ledger: Ledger;
  readonly holds: Holds;
  /** It only proposes: the claiming transaction decides. */
  readonly index: Pick<ProviderIndex, 'free' | 'providers'>;
  finderFor(needs: Needs): ClaimFinder;
}

export async function openPlacement(
  { db, clock, replica }: Platform,
  backfillLeadMs = USUAL_BACKFILL_LEAD_MS,
): Promise<Placement> {
  const index = new ProviderIndex();
  const classes = await Vocabulary.load(db, clock, 'class');
  const traits = await Vocabulary.load(db, clock, 'trait');
  const providers = new Providers(index, clock, classes, traits);
  const holds = new Holds(index, clock, backfillLeadMs);
  const ledger = new Ledger(index, holds, clock);
  // A follower relays every search to the lead.
  if (replica?.leads !== false) {
    const stored = await db.read((reader) => providers.find(reader, undefined));
    for (const provider of stored.values()) index.put(provider);
    await db.read((reader) => holds.load(reader));
  }

  const context = { db, clock, index, classes, traits, providers, ledger };
  return {
    api: placementApi(clock, [
      ...classRoutes(context),
      ...traitRoutes(context),
      ...providerRoutes(context),
      ...inventoryRoutes(context),
      ...labelRoutes(context),
      ...allocationRoutes(context),
      ...usageRoutes(context),
      ...candidateRoutes(context),
      reshaperRoute(context),
    ]),
    additions: additionsApi([...explainRoutes(context), capacityRoute(context)]),
    providers,
    ledger,
    holds,
    index,
    finderFor: (needs) => new ClaimFinder(index, needs),
  };
}
