import type { WantedNic } from '../../baremetal/index.ts';
import { counted } from '../text.ts';
import type { EntryReader } from './entry-reader.ts';
import { listIn, macsIn } from './values.ts';

const CABLING = ['physicalNetwork', 'switch', 'switchPort'] as const;
const NOUNS = { physicalNetwork: 'physical network', switch: 'switch', switchPort: 'switch port' } as const;

type Cabling = (typeof CABLING)[number];

/** What the columns with one number, or those with none, say. */
type Group = Readonly<Record<Cabling | 'macs', readonly string[]>>;

function groupOf(reader: EntryReader, nic: number | undefined): Group {
  return {
    macs: reader.read('mac', macsIn, nic) ?? [],
    physicalNetwork: reader.read('physicalNetwork', listIn, nic) ?? [],
    switch: reader.read('switch', listIn, nic) ?? [],
    switchPort: reader.read('switchPort', listIn, nic) ?? [],
  };
}

/** One value for each MAC, or nothing if the counts leave a doubt. */
function spread(
  reader: EntryReader,
  what: Cabling,
  values: readonly string[],
  macs: number,
): readonly string[] | undefined {
  if (values.length === 0 || values.length === macs) return values;
  if (values.length === 1 && what !== 'switchPort') return Array(macs).fill(values[0]);
  const given = counted(values.length, NOUNS[what], what === 'switch' ? 'switches' : undefined);
  reader.complain(
    `It has ${counted(macs, 'MAC')} and ${given}. Give one for each MAC, or number the columns.`,
  );
  return undefined;
}

/** A network or a switch in a column without a number also holds for the numbered NICs that name none. */
function nicsOfGroup(reader: EntryReader, group: Group, shared: Group): WantedNic[] {
  const { macs } = group;
  const [networks, switches, ports] = CABLING.map((what) => {
    const mayInherit = what === 'physicalNetwork' || (what === 'switch' && group.switchPort.length > 0);
    const values = mayInherit && group[what].length === 0 ? shared[what] : group[what];
    return spread(reader, what, values, macs.length);
  });
  const isCabled = switches !== undefined && switches.length === ports?.length;
  if (switches && ports && !isCabled) reader.complain('A switch and a switch port must be given together.');
  return macs.map((mac, index) => ({
    mac,
    network: networks?.[index],
    switch: isCabled ? switches[index] : undefined,
    port: isCabled ? ports?.[index] : undefined,
  }));
}

export function nicsOf(reader: EntryReader): WantedNic[] {
  const numbers = reader.entry.settings.flatMap(({ column }) => ('nic' in column ? (column.nic ?? []) : []));
  const shared = groupOf(reader, undefined);
  const numbered = [...new Set(numbers)].map((nic) => groupOf(reader, nic));
  const groups = [shared, ...numbered];
  const cabled = groups.filter(({ macs }) => macs.length > 0);
  const hasCabling = (group: Group): boolean => CABLING.some((what) => group[what].length > 0);
  const isSharedUsed = cabled.length > 0 && shared.switchPort.length === 0;

  // `MAC 1, MAC 2, Switch, Switch port` lists the cabling of all the MACs.
  if (cabled.length > 0 && !numbered.some(hasCabling) && !reader.failed.has('mac')) {
    return nicsOfGroup(reader, { ...shared, macs: groups.flatMap(({ macs }) => macs) }, shared);
  }
  const isLoose = (group: Group): boolean =>
    group.macs.length === 0 && hasCabling(group) && !(group === shared && isSharedUsed);
  if (groups.some(isLoose) && !reader.failed.has('mac') && !reader.entry.isPartial) {
    reader.complain('A physical network, a switch or a switch port needs the MAC of its NIC.');
  }
  return reader.failed.has('mac') ? [] : cabled.flatMap((group) => nicsOfGroup(reader, group, shared));
}
