import type { Reader } from '../../platform/index.ts';
import type { HostGroup } from '../../protocol/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { Groups, withRules } from './groups.ts';
import { hostRule } from './match.ts';
import { groupRoutes, ruleRoutes } from './routes.ts';
import { Rules } from './rules.ts';
import { groupsById } from './store.ts';

export function securityGroups(net: NetworkContext): Feature {
  return {
    routes: [...groupRoutes(new Groups(net)), ...ruleRoutes(new Rules(net))],
    extensions: [
      ['security-group', 'security-group', 'Stateful rules say what may reach and leave a port.'],
      ['security-groups-normalized-cidr', 'Normalized CIDR', 'A rule shows its prefix without host bits.'],
      ['port-security', 'Port Security', 'A port can do without anti-spoofing and security groups.'],
      ['allowed-address-pairs', 'Allowed Address Pairs', 'A port may send from further addresses.'],
    ],
  };
}

/** As agents receive them, by id. Groups that are gone are left out. */
export async function hostGroups(reader: Reader, ids: readonly string[]): Promise<Map<string, HostGroup>> {
  const groups = await withRules(reader, await groupsById(reader, ids));
  return new Map(groups.map(({ id, rules }) => [id, { rules: rules.map(hostRule) }]));
}
