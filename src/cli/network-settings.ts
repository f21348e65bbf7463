import type { IdRange, NetworkSettings, VlanRange } from '../network/index.ts';
import { StartupError } from '../platform/index.ts';
import { MAX_SEGMENT_ID, PHYSICAL_NETWORK_NAME } from '../protocol/index.ts';
import { commaList, nonEmpty, oneOf, type Settings } from './settings.ts';

function parseRange(text: string, type: keyof typeof MAX_SEGMENT_ID): IdRange {
  const [, first, last] = /^(\d+):(\d+)$/.exec(text) ?? [];
  if (first === undefined) throw new Error(`'${text}' is not FIRST:LAST`);
  const range = { first: Number(first), last: Number(last) };
  if (range.first > range.last) throw new Error(`'${text}' ends before it starts`);
  if (range.first < 1 || range.last > MAX_SEGMENT_ID[type]) {
    throw new Error(`'${text}' is not within 1:${MAX_SEGMENT_ID[type]}`);
  }
  return range;
}

function parseVlanRange(text: string): VlanRange {
  const [, physicalNetwork, ids] = /^([^:]*):([^:]*:[^:]*)$/.exec(text) ?? [];
  if (physicalNetwork === undefined || ids === undefined)
    throw new Error(`'${text}' is not PHYSNET:FIRST:LAST`);
  if (!new RegExp(PHYSICAL_NETWORK_NAME.pattern).test(physicalNetwork)) {
    throw new Error(`'${physicalNetwork}' is not ${PHYSICAL_NETWORK_NAME.description}`);
  }
  return { physicalNetwork, ...parseRange(ids, 'vlan') };
}

export const NETWORK_SETTINGS = {
  'tenant-network-types': {
    placeholder: 'LIST',
    help: "what a project's network is made of: vxlan, vlan or both in order (default: vxlan)",
    list: true,
    parse: (text: string): ('vxlan' | 'vlan')[] => commaList(text).map(oneOf(['vxlan', 'vlan'])),
  },
  'vlan-ranges': {
    placeholder: 'PHYSNET:FIRST:LAST',
    help: 'the VLANs that Berth may give out (default: none)',
    list: true,
    parse: (text: string): VlanRange[] => commaList(text).map(parseVlanRange),
  },
  'vxlan-ranges': {
    placeholder: 'FIRST:LAST',
    help: 'the VXLAN ids that Berth may give out (default: all)',
    list: true,
    parse: (text: string): IdRange[] => commaList(text).map((range) => parseRange(range, 'vxlan')),
  },
  switches: {
    placeholder: 'FILE',
    help: "the switches on which Berth sets the VLANs of hosts' and nodes' ports",
    parse: nonEmpty,
  },
};

export async function networkSettings(settings: Settings<typeof NETWORK_SETTINGS>): Promise<NetworkSettings> {
  // Loaded late, as the control plane is, so that an agent's process does not hold it.
  const { DEFAULT_RANGES, readSwitchPlan } = await import('../network/index.ts');
  const ranges = {
    tenantTypes: settings['tenant-network-types'] ?? DEFAULT_RANGES.tenantTypes,
    vlan: settings['vlan-ranges'] ?? DEFAULT_RANGES.vlan,
    vxlan: settings['vxlan-ranges'] ?? DEFAULT_RANGES.vxlan,
  };
  if (ranges.tenantTypes.includes('vlan') && ranges.vlan.length === 0) {
    throw new StartupError('--tenant-network-types vlan needs --vlan-ranges.');
  }
  return {
    ranges,
    switches: settings.switches === undefined ? undefined : await readSwitchPlan(settings.switches),
  };
}
