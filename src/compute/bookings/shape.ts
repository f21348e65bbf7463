import { type Amounts, NO_TERMS, type Terms } from '../../placement/index.ts';
import { badRequest, unsupported } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';
import { checkDeployable, isMetalFlavor, nodeGroupOf } from '../metal/demands.ts';
import { metadataWishesOf } from '../scheduling/aggregate-rules.ts';
import { checkBootable } from '../scheduling/demands.ts';
import { needsOf } from '../scheduling/needs.ts';
import type { StoredImage } from '../servers/store.ts';
import { amountsOf } from './rule.ts';
import { tenureFor } from './tenure.ts';

/** What one server of a flavor takes of a machine, whatever its image. */
export interface Shape {
  /** Null for a bare-metal flavor, which takes a whole node. */
  readonly each: Amounts | null;
  /** The ledger's name for that node's class. */
  readonly nodeClass: string | undefined;
  readonly traits: Terms;
}

const ANY_IMAGE = { virtualSizeBytes: 0 } as StoredImage;

/** A flavor that asks for nothing but its sizes. */
export function plainFlavor(fields: Pick<Flavor, 'id' | 'name'> & Partial<Flavor>): Flavor {
  const sizes = { vcpus: 1, memoryMb: 1, rootDiskGb: 0, ephemeralDiskGb: 0, swapMb: 0 };
  return { description: null, ...sizes, rxtxFactor: 1, isPublic: false, extraSpecs: {}, ...fields };
}

/** Throws a 400 for a flavor that asks for something that cannot be promised ahead of time. */
export function shapeOf(compute: Compute, flavor: Flavor): Shape {
  if (tenureFor(flavor, {}) !== null) {
    throw badRequest(`Flavor ${flavor.id} is preemptible or a reservation's own, so it cannot be booked.`);
  }
  if (isMetalFlavor(flavor)) {
    checkDeployable(flavor, ANY_IMAGE);
    const { resources, traits } = nodeGroupOf(flavor, ANY_IMAGE);
    const [nodeClass] = resources.keys();
    return { each: null, nodeClass, traits };
  }
  checkBootable(compute, flavor, ANY_IMAGE);
  const { groups, devices } = needsOf(compute, flavor, ANY_IMAGE);
  if (groups.some((group) => group.suffix !== '' && !devices.includes(group))) {
    throw unsupported('booking a flavor that has numbered request groups');
  }
  if (metadataWishesOf(flavor).length > 0) {
    throw unsupported('booking a flavor that asks for aggregates. Filter on resource_properties instead');
  }
  const traits = groups.find((group) => group.suffix === '')?.traits ?? NO_TERMS;
  return { each: amountsOf(groups), nodeClass: undefined, traits };
}
