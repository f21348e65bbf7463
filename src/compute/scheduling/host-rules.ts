import type { Host } from '../../fleet/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { findGroup, lockGroupOf } from '../server-groups/index.ts';
import { flavorOf } from '../servers/store.ts';
import { aggregateObstacle, metadataWishesOf } from './aggregate-rules.ts';
import type { Hints } from './hints.ts';
import { occupancyOf } from './occupancy.ts';
import type { Constraints, Placeable } from './scheduler.ts';

/** Something other than room that decides where a server may go, or had better go. */
export interface HostRule {
  /** Why the host will not do, as it would follow "3 hosts". */
  readonly refuses?: ((host: Host) => string | undefined) | undefined;
  /** The ids of the hosts to try before any others. */
  readonly favourites?: readonly string[];
  /** Lower is better, and hosts with 0 or less are as good as can be expected. */
  readonly penalty?: (host: Host) => number;
}

function refusing(reason: string, isRefused: (host: Host) => boolean): HostRule {
  return { refuses: (host) => (isRefused(host) ? reason : undefined) };
}

function onlyOn(hostIds: ReadonlyMap<string, unknown>, reason: string): HostRule {
  return { ...refusing(reason, (host) => !hostIds.has(host.id)), favourites: [...hostIds.keys()] };
}

function aggregateRule({ zones }: Compute, server: Placeable): HostRule {
  const wishes = metadataWishesOf(flavorOf(server));
  return { refuses: (host) => aggregateObstacle(zones.metadataOf(host.id), server.project_id, wishes) };
}

async function groupRule(tx: Transaction, server: Placeable, siblings: readonly Host[]): Promise<HostRule> {
  await lockGroupOf(tx, server);
  const group = server.group_id ? await findGroup(tx, server.group_id) : undefined;
  if (!group) return {};
  const members = new Map(await occupancyOf(tx, { groupId: group.id }, server.id));
  for (const { id } of siblings) members.set(id, (members.get(id) ?? 0) + 1);
  const membersOn = (host: Host): number => members.get(host.id) ?? 0;
  switch (group.policy) {
    case 'affinity':
      return members.size === 0 ? {} : onlyOn(members, 'lack the other members of the affinity group');
    case 'anti-affinity': {
      const most = group.max_per_host ?? 1;
      const reason = `have ${most === 1 ? 'a member' : `${most} members`} of the anti-affinity group already`;
      return refusing(reason, (host) => membersOn(host) >= most);
    }
    case 'soft-affinity':
      return { favourites: [...members.keys()], penalty: (host) => -membersOn(host) };
    case 'soft-anti-affinity':
      return { penalty: membersOn };
  }
}

async function hintRules(tx: Transaction, server: Placeable, isBuild: boolean): Promise<HostRule[]> {
  const { sameHost, differentHost }: Hints = JSON.parse(server.hints ?? '{}');
  const rules: HostRule[] = [];
  if (sameHost && isBuild) {
    const wanted = await occupancyOf(tx, { serverIds: sameHost }, server.id);
    rules.push(onlyOn(wanted, 'have no server that the same_host hint names'));
  }
  if (differentHost) {
    const shunned = await occupancyOf(tx, { serverIds: differentHost }, server.id);
    rules.push(refusing('have a server that the different_host hint names', (host) => shunned.has(host.id)));
  }
  return rules;
}

/**
 * In the order in which a refusal looks for a host's reason. A server with no group or hint costs no statement.
 * `siblings` are the hosts chosen for the same request's earlier servers, which no row shows yet.
 */
export async function rulesFor(
  compute: Compute,
  tx: Transaction,
  server: Placeable,
  { target, exclude, isBuild = false }: Constraints,
  siblings: readonly Host[],
): Promise<HostRule[]> {
  const callers = { refuses: exclude };
  const alive = refusing('are down', (host) => compute.fleet.agents.liveness(host) === 'down');
  if (target?.forced) return [callers, alive];

  const zone = server.pinned_zone;
  return [
    zone ? refusing(`are outside zone ${zone}`, (host) => compute.zones.of(host.id) !== zone) : {},
    callers,
    alive,
    refusing('are disabled', (host) => host.disabled),
    aggregateRule(compute, server),
    await groupRule(tx, server, siblings),
    ...(await hintRules(tx, server, isBuild)),
  ];
}

export function firstRefusal(rules: readonly HostRule[], host: Host): string | undefined {
  for (const rule of rules) {
    const reason = rule.refuses?.(host);
    if (reason !== undefined) return reason;
  }
  return undefined;
}
