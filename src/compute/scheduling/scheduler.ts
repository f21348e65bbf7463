import { type Host, type Liveness, reachOf } from '../../fleet/index.ts';
import { type Allocation, type Claim, type Rejection, Tally } from '../../placement/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Failure } from '../servers/history.ts';
import { flavorOf, imageOf, type Server } from '../servers/store.ts';
import { resourcesOf } from './demands.ts';
import type { Target } from './destination.ts';

/** The emptiest of a few hosts spreads load almost as well as the emptiest of all, at a fixed cost. */
const HOSTS_COMPARED = 8;

export type Placeable = Pick<Server, 'id' | 'project_id' | 'user_id' | 'flavor' | 'image'> &
  Partial<Pick<Server, 'pinned_zone' | 'hints' | 'group_id'>>;

export interface Constraints {
  readonly target: Target | undefined;
  /** The caller's own reason to pass over a host, as it would follow "3 hosts", such as `have another hypervisor`. */
  readonly exclude?: (host: Host) => string | undefined;
  /** What the server's migration holds on the target. It counts as the server's own, and only the rest is claimed. */
  readonly credit?: readonly Allocation[];
}

/** `allocations` are all that the server needs, with or without a credit. */
export type Placing =
  { readonly host: Host; readonly allocations: readonly Allocation[] } | { readonly refusal: Failure };

interface Proposal {
  readonly host: Host;
  readonly candidate: Claim;
  readonly freeMemory: number;
}

type HostTest = (host: Host) => string | undefined;

function whyNot(host: Host, liveness: Liveness, { target, exclude }: Constraints): string | undefined {
  const reason = exclude?.(host);
  if (reason !== undefined) return reason;
  if (liveness === 'down') return 'down';
  if (host.disabled && !target?.forced) return 'disabled';
  return undefined;
}

function describe(rejection: Rejection): string {
  return rejection.kind === 'no-room' ? `not enough ${rejection.resourceClass}` : rejection.reason;
}

function explain(tally: Tally): string {
  const reasons = [...tally.entries()].map(([rejection, count]) => {
    return `${count} ${count === 1 ? 'host' : 'hosts'}: ${describe(rejection)}`;
  });
  return `No valid host was found. ${reasons.length > 0 ? reasons.join('; ') : 'There are no hosts'}.`;
}

function propose(
  compute: Compute,
  server: Placeable,
  rootId: string | undefined,
  test: HostTest,
  tally?: Tally,
): Proposal | undefined {
  const { placement, fleet } = compute;
  const candidates = placement.search({
    resources: resourcesOf(flavorOf(server), imageOf(server)),
    inTree: rootId,
    // The server's id is the seed, so rival boots start in different places and one boot can be replayed.
    start: Number.parseInt(server.id.slice(0, 7), 16),
    reject(candidateRoot) {
      const host = fleet.directory.byProvider(candidateRoot);
      return host ? test(host) : 'not a compute host';
    },
    tally,
  });

  let best: Proposal | undefined;
  let compared = 0;
  for (const candidate of candidates) {
    const host = fleet.directory.byProvider(candidate.rootId);
    const freeMemory = placement.index.free(candidate.rootId, 'MEMORY_MB');
    if (host && (!best || freeMemory > best.freeMemory)) best = { host, candidate, freeMemory };
    if (++compared === HOSTS_COMPARED) break;
  }
  return best;
}

/** Chooses a host that can bind the server's ports, and claims its resources for the server. The caller binds. */
export async function placeServer(
  compute: Compute,
  tx: Transaction,
  server: Placeable,
  constraints: Constraints,
): Promise<Placing> {
  const { placement, fleet, ports } = compute;
  const cannotBind = await ports.hostCheck(tx, server.id);
  const lostToRivals = new Set<Host>();
  const isUsable: HostTest = (host) => {
    if (lostToRivals.has(host)) return 'filled by another request';
    return whyNot(host, fleet.agents.liveness(host), constraints) ?? cannotBind(reachOf(host));
  };
  const isConnected: HostTest = (host) => (fleet.agents.liveness(host) === 'up' ? isUsable(host) : 'away');

  while (true) {
    // A host that has only just gone quiet is the last resort: it is probably restarting.
    const tally = new Tally();
    const rootId = constraints.target?.rootId;
    const proposal =
      propose(compute, server, rootId, isConnected) ?? propose(compute, server, rootId, isUsable, tally);
    if (!proposal) return { refusal: { message: explain(tally) } };

    const { host, candidate } = proposal;
    const owner = {
      consumerId: server.id,
      projectId: server.project_id,
      userId: server.user_id,
      type: 'INSTANCE',
    };
    const refused = await placement.ledger.replace(tx, 'berth', [
      { ...owner, allocations: candidate.allocations },
    ]);
    if (!refused) return { host, allocations: candidate.allocations };
    lostToRivals.add(host);
  }
}
