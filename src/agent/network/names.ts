import { checkedId } from './checked.ts';
import { type Link, OWN_GROUP, shortId } from './links.ts';

/** The first letters of the data plane's interfaces. A tap is named for its port, the others for their segment. */
export const PREFIX = {
  tap: 'tap',
  bridge: 'brb',
  tunnel: 'bvx',
  vlan: 'bvl',
  /** The ends of a veth: one on the segment's bridge, the other on the operator's. */
  inner: 'bvi',
  outer: 'bvo',
} as const;

export type LinkRole = keyof typeof PREFIX;

export function linkName(role: LinkRole, id: string): string {
  return PREFIX[role] + shortId(checkedId(id));
}

export function isOwn(link: Link, ...roles: LinkRole[]): boolean {
  return link.group === OWN_GROUP && roles.some((role) => link.ifname.startsWith(PREFIX[role]));
}

export function stranger(name: string): Error {
  return new Error(`Interface ${name} already exists on the host and belongs to something else.`);
}
