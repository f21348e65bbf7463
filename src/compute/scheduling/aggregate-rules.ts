import { unsupported } from '../../platform/index.ts';
import type { Metadata } from '../aggregates/store.ts';
import { ownSpecsOf } from '../bookings/tenure.ts';
import type { Flavor } from '../flavors/index.ts';

const SPEC_PREFIX = 'aggregate_instance_extra_specs:';
const TENANT_KEY_PREFIX = 'filter_tenant_id';
const ALTERNATIVES = '<or>';
/** Nova's other operators, such as `>=`, `s==` and `<in>`. */
const OPERATOR = /^(s?[=!<>]=|s[<>]|=|<(in|all-in|range-in)>)(\s|$)/;

/** One of `values` must be among those that the host's aggregates have for the key. */
export interface MetadataWish {
  readonly key: string;
  readonly values: readonly string[];
}

/** Throws a 400 for a comparison that Berth does not make. */
export function metadataWishesOf(flavor: Flavor): MetadataWish[] {
  const specs = Object.entries(ownSpecsOf(flavor)).filter(([name]) => name.startsWith(SPEC_PREFIX));
  return specs.map(([name, text]) => {
    if (OPERATOR.test(text)) throw unsupported(`the comparison in the flavor extra spec ${name}=${text}`);
    const values = text.startsWith(ALTERNATIVES) ? text.split(ALTERNATIVES).slice(1) : [text];
    return { key: name.slice(SPEC_PREFIX.length), values: values.map((value) => value.trim()) };
  });
}

/** A value may be a list with commas. */
function valuesOf(aggregates: readonly Metadata[], isWanted: (key: string) => boolean): string[] {
  const entries = aggregates.flatMap((metadata) => Object.entries(metadata));
  const lists = entries.filter(([key]) => isWanted(key));
  return lists.flatMap(([, list]) => list.split(',').map((value) => value.trim()));
}

/** Why a host's aggregates keep a server off it, as it would follow "3 hosts". */
export function aggregateObstacle(
  aggregates: readonly Metadata[],
  projectId: string,
  wishes: readonly MetadataWish[],
): string | undefined {
  const projectIds = valuesOf(aggregates, (key) => key.startsWith(TENANT_KEY_PREFIX));
  if (projectIds.length > 0 && !projectIds.includes(projectId)) return 'are kept for other projects';

  const unmet = wishes.find((wish) => {
    return !valuesOf(aggregates, (key) => key === wish.key).some((value) => wish.values.includes(value));
  });
  return unmet && `are in no aggregate with ${unmet.key}=${unmet.values.join(' or ')}`;
}
