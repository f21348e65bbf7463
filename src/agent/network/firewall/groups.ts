import type { GroupMember, HostRule, NetworkState } from '../../../protocol/index.ts';
import { type Block, checkedBlock, checkedId, checkedNumber, type IpVersion } from '../checked.ts';
import { outermost } from './spoofing.ts';
import { chain, lineIfAny, type NftObject } from './tables.ts';

export type Direction = HostRule['direction'];

/**
 * Every packet is judged, a reply by the mirror image of the rules that let its connection open. So a connection ends
 * with the last rule that allows it, and nothing has to be found in the kernel's table and deleted.
 */
export type Flow = 'request' | 'reply';

/** The ICMP requests that connection tracking knows, each with the type of its reply. */
const ICMP_REPLIES: Record<IpVersion, Partial<Record<number, number>>> = {
  4: { 8: 0, 13: 14, 15: 16, 17: 18 },
  6: { 128: 129, 139: 140 },
};

const compact = (id: string): string => checkedId(id).replaceAll('-', '');
const setName = (groupId: string, version: IpVersion): string => `members${version}_${compact(groupId)}`;

export function groupChainName(groupId: string, direction: Direction, flow: Flow): string {
  return `${direction}_${flow}_${compact(groupId)}`;
}

/** Undefined if no packet of the flow can match. */
function serviceMatch({ ipVersion, protocol, ports, icmp }: HostRule, flow: Flow): string[] | undefined {
  if (icmp) {
    const asked = checkedNumber('ICMP type', icmp.type, 0, 255);
    const type = flow === 'request' ? asked : ICMP_REPLIES[ipVersion][asked];
    if (type === undefined) return undefined;
    const code = icmp.code === null ? [] : [`@th,8,8 ${checkedNumber('ICMP code', icmp.code, 0, 255)}`];
    return [`meta l4proto ${checkedNumber('protocol', protocol ?? -1, 0, 255)}`, `@th,0,8 ${type}`, ...code];
  }
  if (protocol === null && !ports) return [];
  const match = [`meta l4proto ${checkedNumber('protocol', protocol ?? -1, 0, 255)}`];
  if (!ports) return match;
  const first = checkedNumber('port', ports.first, 0, 65535);
  const last = checkedNumber('port', ports.last, first, 65535);
  return [
    ...match,
    `th ${flow === 'request' ? 'dport' : 'sport'} ${first === last ? first : `${first}-${last}`}`,
  ];
}

function remoteMatch({ direction, ipVersion, remoteCidr, remoteGroupId }: HostRule, flow: Flow): string[] {
  const isFromRemote = (direction === 'ingress') === (flow === 'request');
  const field = `${ipVersion === 4 ? 'ip' : 'ip6'} ${isFromRemote ? 'saddr' : 'daddr'}`;
  const block = remoteCidr === null ? undefined : checkedBlock(remoteCidr);
  if (block && block.version !== ipVersion) throw new Error(`An IPv${ipVersion} rule names ${block.text}.`);
  return [
    ...(block && !block.text.endsWith('/0') ? [`${field} ${block.text}`] : []),
    ...(remoteGroupId === null ? [] : [`${field} @${setName(remoteGroupId, ipVersion)}`]),
  ];
}

function ruleLines(rule: HostRule, flow: Flow): string[] {
  if (rule.ipVersion !== 4 && rule.ipVersion !== 6) throw new Error('A rule has no IP version.');
  const service = serviceMatch(rule, flow);
  if (!service) return [];
  return [[`meta nfproto ipv${rule.ipVersion}`, ...service, ...remoteMatch(rule, flow), 'accept'].join(' ')];
}

/** A member never changes, and parsing thousands of addresses anew would be most of a round's work. */
const parsed = new WeakMap<GroupMember, readonly Block[]>();

function blocksOf(member: GroupMember): readonly Block[] {
  const blocks = parsed.get(member) ?? member.addresses.map(checkedBlock);
  parsed.set(member, blocks);
  return blocks;
}

/** Renders each security group once, however many ports have it. */
export class GroupObjects {
  readonly #state: NetworkState;
  readonly #members = new Map<string, GroupMember[]>();
  readonly #sets = new Map<string, NftObject>();
  readonly #chains = new Map<string, NftObject[]>();

  constructor(state: NetworkState) {
    this.#state = state;
    for (const member of state.members.values()) {
      for (const id of member.groupIds) {
        if (!this.#members.has(id)) this.#members.set(id, []);
        this.#members.get(id)?.push(member);
      }
    }
  }

  get objects(): NftObject[] {
    return [...this.#sets.values(), ...[...this.#chains.values()].flat()];
  }

  /** Throws if the group is missing or malformed. */
  require(groupId: string): void {
    if (this.#chains.has(groupId)) return;
    const rules = this.#state.groups.get(groupId)?.rules;
    if (!rules) throw new Error(`The network state lacks security group ${checkedId(groupId)}.`);
    const chains = (['ingress', 'egress'] as const).flatMap((direction) => {
      const own = rules.filter((rule) => rule.direction === direction);
      return (['request', 'reply'] as const).map((flow) => {
        const lines = own.flatMap((rule) => ruleLines(rule, flow));
        return chain('inet', groupChainName(groupId, direction, flow), lines);
      });
    });
    for (const { remoteGroupId, ipVersion } of rules)
      if (remoteGroupId !== null) this.#requireSet(remoteGroupId, ipVersion);
    this.#chains.set(groupId, chains);
  }

  #requireSet(groupId: string, version: IpVersion): void {
    const name = setName(groupId, version);
    if (this.#sets.has(name)) return;
    const blocks = (this.#members.get(groupId) ?? []).flatMap(blocksOf);
    const texts = outermost(blocks, version).map(({ text }) => text);
    const lines = [
      `type ipv${version}_addr`,
      'flags interval',
      ...lineIfAny(texts, (list) => `elements = ${list}`),
    ];
    this.#sets.set(name, { family: 'inet', kind: 'set', name, lines });
  }
}
