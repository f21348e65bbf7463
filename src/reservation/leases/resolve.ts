import { type Flavor, findUsableFlavor, plainFlavor, shapeOf } from '../../compute/index.ts';
import {
  type ApiError,
  badRequest,
  type Caller,
  invalidField,
  type Reader,
  unsupported,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { meets, parseFilter } from '../machines/filter.ts';
import type { Machine } from '../machines/machine.ts';
import { hiddenFrom, readFilter } from '../machines/properties.ts';
import type { Wishes } from '../planning/ground.ts';
import type { Asked, Resolved, StoredLaunch } from './lease.ts';

const MOST_CONDITIONS_OF_LEASE = 2000;

/** Each condition is put to every machine, in a transaction that all other bookings wait for. */
export function checkConditionCount(reservations: readonly Asked[]): void {
  let count = 0;
  for (const { hypervisorProperties, resourceProperties } of reservations) {
    count += parseFilter('hypervisor_properties', hypervisorProperties).length;
    count += parseFilter('resource_properties', resourceProperties).length;
  }
  if (count > MOST_CONDITIONS_OF_LEASE) {
    throw invalidField(
      'reservations',
      `Their filters have more than ${MOST_CONDITIONS_OF_LEASE} conditions in all.`,
    );
  }
}

export function noSnapshotOfNodes(): ApiError {
  return unsupported('a before_end of snapshot on bare-metal nodes');
}

async function flavorFor(
  reader: Reader,
  caller: Caller,
  { sizes, flavorId }: Asked,
): Promise<Flavor | undefined> {
  if (sizes) {
    const { vcpus, memoryMb, diskGb: rootDiskGb } = sizes;
    return plainFlavor({ id: '', name: '', vcpus, memoryMb, rootDiskGb });
  }
  if (flavorId === undefined) return undefined;
  const flavor = await findUsableFlavor(reader, caller, flavorId);
  if (!flavor) throw invalidField('flavor_id', `Flavor ${flavorId} could not be found.`);
  return flavor;
}

function wishesOfFlavor(rs: Reservations, flavor: Flavor): Omit<Wishes, 'conditions'> {
  const { each, nodeClass, traits } = shapeOf(rs.compute, flavor);
  const hasTraits = traits.required.length + traits.forbidden.length > 0;
  const kind = each === null ? 'node' : 'host';
  return { kind, nodeClass, traits: hasTraits ? traits : undefined, roomFor: each ?? undefined };
}

/** Keeps a reservation off one kind of machine. If that leaves it none, the cause is a better answer than a shortfall. */
function without({ pool }: Reservations, wishes: Wishes, kind: Machine['kind'], cause: ApiError): Wishes {
  const other = kind === 'host' ? 'node' : 'host';
  if (wishes.kind === other) return wishes;
  const matching = pool
    .all()
    .filter(({ properties }) => wishes.conditions.every((each) => meets(properties, each)));
  if (wishes.kind === kind || (matching.length > 0 && matching.every((machine) => machine.kind === kind)))
    throw cause;
  return { ...wishes, kind: other };
}

/** Wherever it is moved, a lease must be able to do all that it asks for. */
function narrowed(
  rs: Reservations,
  asked: Wishes,
  { beforeEnd }: Asked,
  launch: StoredLaunch | null,
): Wishes {
  let wishes: Wishes = { ...asked, conditions: [...asked.conditions, ...(launch?.conditions ?? [])] };
  if (beforeEnd === 'snapshot') wishes = without(rs, wishes, 'node', noSnapshotOfNodes());
  for (const kind of ['node', 'host'] as const) {
    const refusal = launch?.refusals[kind];
    if (refusal !== undefined) wishes = without(rs, wishes, kind, badRequest(refusal));
  }
  return wishes;
}

/** Throws a 400 for a filter, a flavor or a launch that makes no sense. */
export async function resolve(
  rs: Reservations,
  reader: Reader,
  caller: Caller,
  asked: Asked,
  launch: StoredLaunch | null = null,
): Promise<Resolved> {
  const isFiltered = asked.hypervisorProperties !== '' || asked.resourceProperties !== '';
  const hidden = isFiltered ? await hiddenFrom(reader, caller) : new Set<string>();
  const conditions = [
    ...readFilter(rs, hidden, 'hypervisor_properties', asked.hypervisorProperties),
    ...readFilter(rs, hidden, 'resource_properties', asked.resourceProperties),
  ];
  const termsOf = (wishes: Omit<Wishes, 'conditions'>): string =>
    JSON.stringify(narrowed(rs, { conditions, ...wishes }, asked, launch));
  const flavor = await flavorFor(reader, caller, asked);
  if (!flavor) {
    return {
      asked,
      each: null,
      terms: termsOf(launch?.flavor ? wishesOfFlavor(rs, launch.flavor) : {}),
      flavor,
    };
  }
  if (launch?.flavor)
    throw invalidField('launch', `It takes no flavor_id beside ${asked.type}, which has its own.`);

  const { roomFor: each = null, ...wishes } = wishesOfFlavor(rs, flavor);
  // With no root disk a guest would take whatever its image needs, which nobody can promise ahead of time.
  const rootDiskGb = each === null ? flavor.rootDiskGb : Math.max(1, flavor.rootDiskGb);
  const terms = termsOf({ ...wishes, affinity: asked.affinity ?? undefined });
  return { asked, each, terms, flavor: { ...flavor, rootDiskGb } };
}
