import { ProgramError } from '../../programs.ts';
import type { Links } from '../links.ts';
import { announce } from './announce.ts';
import { syncDnsmasq } from './dnsmasq.ts';
import { isPlugged, syncLegs } from './legs.ts';
import type { Leg, Selection, SpacePlan } from './plan.ts';
import { syncRoutes } from './routes.ts';
import type { Space } from './space.ts';

/** A new namespace may copy the host's settings. The control plane has already made each address unique. */
const SETTINGS = ['all', 'default'].flatMap((scope) => [
  `net.ipv4.conf.${scope}.rp_filter=0`,
  `net.ipv4.conf.${scope}.proxy_arp=0`,
  `net.ipv4.conf.${scope}.accept_redirects=0`,
  `net.ipv4.conf.${scope}.promote_secondaries=1`,
  `net.ipv6.conf.${scope}.disable_ipv6=0`,
  `net.ipv6.conf.${scope}.accept_ra=0`,
  `net.ipv6.conf.${scope}.accept_dad=0`,
]);

/**
 * Brings a namespace to a plan from any state, and disturbs nothing that is right already.
 * `previous` is the plan that it is known to hold, if any.
 */
export async function applyPlan(
  space: Space,
  plan: SpacePlan,
  previous: SpacePlan | undefined,
  links: Links,
): Promise<void> {
  if (!previous) await space.run('sysctl', ['--quiet', '--ignore', '--write', ...SETTINGS, ...plan.settings]);
  // The rules come first, so that no leg is ever up without them.
  if (plan.rules !== previous?.rules) await replaceRules(space, plan);
  const inner = await syncLegs(space, plan.legs, links);
  await syncRoutes(space, plan.routes);
  await endConnections(space, without(space.record.connections, plan.connections));
  await endConnections(space, without(plan.displaced, previous?.displaced ?? []));
  space.update({ connections: plan.connections });

  // dnsmasq ties its sockets to the interfaces that it finds at its start.
  const indexes = plan.legs.map(({ name }) => inner.get(name)?.ifindex);
  await syncDnsmasq(space, plan.dnsmasq && `${plan.dnsmasq}\n# Interfaces ${indexes.join(' ')}`);

  const announcements = plan.legs.map(async (leg) => {
    const link = inner.get(leg.name);
    if (!link) return;
    const sender = { ifindex: link.ifindex, address: leg.macAddress ?? link.address };
    await announce(space, sender, isPlugged(leg, links) ? arrivals(leg, previous) : leg.announced);
  });
  await Promise.all(announcements);
}

function arrivals(leg: Leg, previous: SpacePlan | undefined): string[] {
  const before = previous?.legs.find(
    ({ name, macAddress }) => name === leg.name && macAddress === leg.macAddress,
  );
  return leg.announced.filter((address) => !before?.announced.includes(address));
}

/** One transaction: a packet meets either the old rules or the new. */
async function replaceRules(space: Space, plan: SpacePlan): Promise<void> {
  space.update({
    connections: [...without(space.record.connections, plan.connections), ...plan.connections],
  });
  await space.run('nft', ['--file', '-'], `flush ruleset\n${plan.rules}\n`);
}

function without(selections: readonly Selection[], others: readonly Selection[]): Selection[] {
  const excluded = new Set(others.map(String));
  return selections.filter((selection) => !excluded.has(String(selection)));
}

/** A tracked connection keeps its translation whatever the rules say by now. */
async function endConnections(space: Space, selections: readonly Selection[]): Promise<void> {
  for (const selection of selections) {
    try {
      await space.run('conntrack', ['--delete', ...selection]);
    } catch (error) {
      if (!(error instanceof ProgramError && error.message.includes(' 0 flow entries'))) throw error;
    }
  }
}
