import type { ComputeSettings } from '../compute/index.ts';
import type { PciIds } from '../protocol/index.ts';
import { pciIdsIn } from './pci.ts';
import { commaList, oneOf, type Settings } from './settings.ts';

function parseAliases(text: string): Map<string, PciIds> {
  const aliases = new Map<string, PciIds>();
  for (const item of commaList(text)) {
    const [, name, kind = ''] = /^([\w.-]{1,64}) *= *(.*)$/.exec(item) ?? [];
    const ids = pciIdsIn(kind);
    if (name === undefined || !ids)
      throw new Error(`'${item}' is not NAME=VENDOR:PRODUCT, such as h100=10de:2330`);
    if (aliases.has(name)) throw new Error(`${name} is defined twice`);
    aliases.set(name, ids);
  }
  return aliases;
}

export const COMPUTE_SETTINGS = {
  scheduling: {
    placeholder: 'POLICY',
    help: 'spread servers over the emptiest hosts, or pack them onto the fullest (default: spread)',
    parse: oneOf(['spread', 'pack']),
  },
  'device-alias': {
    placeholder: 'NAME=VENDOR:PRODUCT',
    help: 'a name by which flavors ask for a kind of PCI device; repeatable',
    list: true,
    parse: parseAliases,
  },
};

export function computeSettings(settings: Settings<typeof COMPUTE_SETTINGS>): ComputeSettings {
  return { scheduling: settings.scheduling, devices: { aliases: settings['device-alias'] } };
}
