import { deviceClassOf } from '../../fleet/index.ts';
import { type Group, NO_TERMS } from '../../placement/index.ts';
import { badRequest } from '../../platform/index.ts';
import type { PciIds } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';

const EXTRA_SPEC = 'pci_passthrough:alias';
const MOST_DEVICES_IN_A_SERVER = 16;

export interface DeviceSettings {
  /** The kind of device that each name in a flavor stands for. */
  readonly aliases?: ReadonlyMap<string, PciIds> | undefined;
}

interface Wish {
  readonly ids: PciIds;
  readonly count: number;
}

function parseWish(text: string, aliases: DeviceSettings['aliases']): Wish {
  const [name, count, ...rest] = text.split(':').map((part) => part.trim());
  if (!name || count === undefined || !/^\d+$/.test(count) || rest.length > 0) {
    throw badRequest(`The flavor's ${EXTRA_SPEC} has '${text.trim()}', which is not ALIAS:COUNT.`);
  }
  const ids = aliases?.get(name);
  if (!ids) throw badRequest(`PCI alias ${name} is not defined.`);
  return { ids, count: Number(count) };
}

/** One group for each device that the flavor asks for by alias. Throws a 400 for an alias that it does not know. */
export function deviceGroupsOf({ settings }: Compute, flavor: Flavor): Group[] {
  const spec = flavor.extraSpecs[EXTRA_SPEC];
  if (!spec) return [];
  const wishes = spec.split(',').map((text) => parseWish(text, settings.devices?.aliases));
  if (wishes.reduce((sum, wish) => sum + wish.count, 0) > MOST_DEVICES_IN_A_SERVER) {
    throw badRequest(`The flavor's ${EXTRA_SPEC} asks for more than ${MOST_DEVICES_IN_A_SERVER} devices.`);
  }
  const classes = wishes.flatMap(({ ids, count }) => Array<string>(count).fill(deviceClassOf(ids)));
  return classes.map((resourceClass, position) => ({
    // No group of a flavor's own can have a suffix with a colon.
    suffix: `pci:${position}`,
    resources: new Map([[resourceClass, 1]]),
    traits: NO_TERMS,
    aggregates: NO_TERMS,
    inTree: undefined,
  }));
}
