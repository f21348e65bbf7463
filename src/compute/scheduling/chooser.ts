import { type Host, reachOf } from '../../fleet/index.ts';
import type { Allocation, ClaimFinder } from '../../placement/index.ts';
import { seedOf, type Transaction } from '../../platform/index.ts';
import { tenureRule } from '../bookings/rule.ts';
import { reservationOf } from '../bookings/tenure.ts';
import type { Compute } from '../context.ts';
import type { Failure } from '../servers/history.ts';
import { flavorOf, imageOf } from '../servers/store.ts';
import { firstRefusal, type HostRule, rulesFor } from './host-rules.ts';
import { needsOf, type ServerNeeds } from './needs.ts';
import { type Reason, reasonFor, refusalOf } from './refusal.ts';
import type { Constraints, Placeable } from './scheduler.ts';

/** The emptiest of a few hosts spreads load almost as well as the emptiest of all, at a fixed cost. */
const HOSTS_COMPARED = 8;

export interface Choice {
  readonly host: Host;
  readonly allocations: readonly Allocation[];
}

interface Offer extends Choice {
  /** The host has only just gone quiet. It is the last resort, as it is probably restarting. */
  readonly isAway: boolean;
  readonly penalty: number;
  readonly freeMemory: number;
}

interface Criteria {
  readonly needs: ServerNeeds;
  readonly rules: readonly HostRule[];
  readonly cannotBind: (host: Host) => string | undefined;
  /** The only hosts to look at, if the request or its reservation names some. */
  readonly rootIds: readonly string[] | undefined;
  readonly noun: string;
  /** Where among the hosts to begin. */
  readonly start: number;
}

/** Finds the best host for one server, or says why there is none. It reads only memory, and claims nothing. */
export class Chooser {
  readonly #compute: Compute;
  readonly #criteria: Criteria;
  readonly #finder: ClaimFinder;
  readonly #packs: boolean;

  private constructor(compute: Compute, criteria: Criteria) {
    this.#compute = compute;
    this.#criteria = criteria;
    this.#finder = compute.placement.finderFor(criteria.needs);
    this.#packs = compute.settings.scheduling === 'pack';
  }

  /** `earlier` are the choices for other servers of the same request, which are not claimed yet. */
  static async open(
    compute: Compute,
    tx: Transaction,
    server: Placeable,
    constraints: Constraints,
    earlier: readonly Choice[] = [],
  ): Promise<Chooser> {
    const needs = needsOf(compute, flavorOf(server), imageOf(server));
    const promised = earlier.flatMap((choice) => choice.allocations);
    const siblings = earlier.map((choice) => choice.host);
    // With a credit the server is on its target already.
    const tenure = constraints.credit
      ? undefined
      : await tenureRule(compute, tx, server.tenure, needs.groups);
    const countOn = (host: Host): number => 1 + siblings.filter(({ id }) => id === host.id).length;
    const rules: HostRule[] = [
      { refuses: (host) => tenure?.refuses(host.providerId, countOn(host)) },
      ...(await rulesFor(compute, tx, server, constraints, siblings)),
    ];
    const checkReach = await compute.ports.hostCheck(tx, server.id);
    return new Chooser(compute, {
      needs: { ...needs, credit: constraints.credit, promised },
      rules,
      cannotBind: (host) => checkReach(reachOf(host)),
      rootIds: constraints.target ? [constraints.target.rootId] : tenure?.rootIds,
      noun: reservationOf(server) && !constraints.target ? 'reserved host' : 'host',
      // The server's id is the seed, so rival boots start in different places and one boot can be replayed.
      start: seedOf(server.id),
    });
  }

  choose(): Choice | undefined {
    const { rules, rootIds, start } = this.#criteria;
    if (rootIds) return this.#bestOf(rootIds, Number.POSITIVE_INFINITY);

    const { directory } = this.#compute.fleet;
    const favouriteIds = rules.flatMap((rule) => rule.favourites ?? []);
    const favouriteRoots = favouriteIds.flatMap((id) => directory.byId(id)?.providerId ?? []);
    const favourite = this.#bestOf(favouriteRoots, Number.POSITIVE_INFINITY);
    if (favourite && !favourite.isAway) return favourite;
    if (this.#packs) return this.#bestOf(this.#finder.likelyRoots(0), Number.POSITIVE_INFINITY);
    return this.#bestOf(this.#finder.likelyRoots(start), HOSTS_COMPARED);
  }

  allows(host: Host): boolean {
    return firstRefusal(this.#criteria.rules, host) === undefined;
  }

  /** Call it straight after `choose` has found nothing, so that both see the same hosts. */
  refusal(): Failure {
    const { rootIds, noun } = this.#criteria;
    const all = this.#compute.fleet.directory.all();
    const hosts = rootIds ? all.filter((host) => rootIds.includes(host.providerId)) : all;
    return refusalOf(
      hosts.map((host) => ({ host, ...this.#reasonAgainst(host) })),
      noun,
    );
  }

  #reasonAgainst(host: Host): Reason {
    const { rules, needs, cannotBind } = this.#criteria;
    const phrase = firstRefusal(rules, host);
    if (phrase !== undefined) return { phrase };
    const shortfall = this.#finder.shortfallOn(host.providerId);
    if (shortfall) return reasonFor(shortfall, needs);
    return { phrase: cannotBind(host) ?? 'changed while the request was decided' };
  }

  /** Stops once it has seen `enough` hosts that nothing speaks against. */
  #bestOf(rootIds: Iterable<string>, enough: number): Offer | undefined {
    let best: Offer | undefined;
    let faultless = 0;
    for (const rootId of rootIds) {
      const offer = this.#offerOf(rootId);
      if (!offer) continue;
      if (!best || this.#compare(offer, best) < 0) best = offer;
      if (!offer.isAway && offer.penalty <= 0 && ++faultless === enough) break;
    }
    return best;
  }

  #offerOf(rootId: string): Offer | undefined {
    const { directory, agents } = this.#compute.fleet;
    const { rules, cannotBind } = this.#criteria;
    const host = directory.byProvider(rootId);
    if (!host || !this.allows(host)) return undefined;
    const claim = this.#finder.claimOn(rootId);
    if (!claim || cannotBind(host) !== undefined) return undefined;
    return {
      host,
      allocations: claim.allocations,
      isAway: agents.liveness(host) !== 'up',
      penalty: rules.reduce((sum, rule) => sum + (rule.penalty?.(host) ?? 0), 0),
      freeMemory: claim.free('MEMORY_MB'),
    };
  }

  #compare(a: Offer, b: Offer): number {
    const byMemory = this.#packs ? a.freeMemory - b.freeMemory : b.freeMemory - a.freeMemory;
    return Number(a.isAway) - Number(b.isAway) || a.penalty - b.penalty || byMemory;
  }
}
