import { MAX_SEGMENT_ID } from '../../../protocol/index.ts';
import { type Allowed, SwitchRefusal } from './driver.ts';

/** Reads `10,20-22`, `10 20 to 22`, `all` or `none`. A misread list would cost VLANs, so doubt is refused. */
export function parseVlanList(text: string): Allowed {
  const list = text.trim().toLowerCase();
  const refuse = (what: string): Error => new SwitchRefusal(`vlan-pattern found ${what}`);
  if (list === 'all') return 'all';
  if (list === '') throw refuse('an empty list, which could mean all or none');
  if (list.endsWith(',')) throw refuse('a list that ends in a comma; it may go on in the next line');

  const vlans = new Set<number>();
  if (list === 'none') return vlans;
  for (const part of list.replace(/\s*(-|to)\s*/g, '-').split(/[\s,]+/)) {
    const [, from, to = from] = /^(\d{1,4})(?:-(\d{1,4}))?$/.exec(part) ?? [];
    const [first, last] = [Number(from), Number(to)];
    if (from === undefined || first > last) throw refuse(`'${part}', which is not a VLAN or a range`);
    for (let vlan = first; vlan <= last; vlan++) vlans.add(vlan);
  }
  return vlans.size >= MAX_SEGMENT_ID.vlan ? 'all' : vlans;
}
