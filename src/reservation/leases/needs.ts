import { type Flavor, findUsableFlavor, plainFlavor, shapeOf } from '../../compute/index.ts';
import {
  ApiError,
  type Caller,
  invalidField,
  isoSeconds,
  type Reader,
  unsupported,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { allowedFrom, type Standing } from '../fair-use/limits.ts';
import { meets } from '../machines/filter.ts';
import { hiddenFrom, readFilter } from '../machines/properties.ts';
import { describeShortfall, type Need, type Shortfall } from '../planning/admission.ts';
import { earliestStart } from '../planning/earliest.ts';
import { type Ground, type Wishes, weightOf } from '../planning/ground.ts';
import type { Plan } from '../planning/plan.ts';
import type { Asked, Resolved } from './lease.ts';

/** Clients match this phrase. */
const NOT_ENOUGH = 'Not enough hosts available.';

export interface Period {
  readonly start: number;
  readonly end: number;
}

export class NoRoom extends ApiError {
  /** Of the same request, if there is any. */
  readonly earliestStart: number | undefined;

  constructor(reason: string, earliestStart?: number) {
    super(409, `${NOT_ENOUGH} ${reason}`);
    this.earliestStart = earliestStart;
  }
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

/** A launch with a flavor of its own needs whole machines that can each run one such server. */
function wishesForLaunch(rs: Reservations, flavor: Flavor | undefined): Omit<Wishes, 'conditions'> {
  if (!flavor) return {};
  const { each, nodeClass, traits } = shapeOf(rs.compute, flavor);
  return { kind: each === null ? 'node' : 'host', nodeClass, traits, roomFor: each ?? undefined };
}

export function noSnapshotOfNodes(): ApiError {
  return unsupported('a before_end of snapshot on bare-metal nodes');
}

/** Only a virtual machine can be made an image of, so a reservation that asks for that gets VM hosts. */
function withSnapshots({ pool }: Reservations, { beforeEnd }: Asked, wishes: Wishes): Wishes {
  if (beforeEnd !== 'snapshot' || wishes.kind === 'host') return wishes;
  const matching = pool
    .all()
    .filter(({ properties }) => wishes.conditions.every((each) => meets(properties, each)));
  const areAllNodes = matching.length > 0 && matching.every(({ kind }) => kind === 'node');
  if (wishes.kind === 'node' || areAllNodes) throw noSnapshotOfNodes();
  return { ...wishes, kind: 'host' };
}

/** Throws a 400 for a filter or a flavor that makes no sense. */
export async function resolve(
  rs: Reservations,
  reader: Reader,
  caller: Caller,
  asked: Asked,
  launchFlavor?: Flavor,
): Promise<Resolved> {
  const isFiltered = asked.hypervisorProperties !== '' || asked.resourceProperties !== '';
  const hidden = isFiltered ? await hiddenFrom(reader, caller) : new Set<string>();
  const conditions = [
    ...readFilter(rs, hidden, 'hypervisor_properties', asked.hypervisorProperties),
    ...readFilter(rs, hidden, 'resource_properties', asked.resourceProperties),
  ];
  const flavor = await flavorFor(reader, caller, asked);
  if (!flavor) {
    const wishes = withSnapshots(rs, asked, { conditions, ...wishesForLaunch(rs, launchFlavor) });
    return { asked, each: null, terms: JSON.stringify(wishes), flavor };
  }
  if (launchFlavor)
    throw invalidField('launch', `It takes no flavor_id beside ${asked.type}, which has its own.`);

  const { each, nodeClass, traits } = shapeOf(rs.compute, flavor);
  const hasTraits = traits.required.length + traits.forbidden.length > 0;
  const wishes: Wishes = {
    conditions,
    kind: each === null ? 'node' : 'host',
    nodeClass,
    traits: hasTraits ? traits : undefined,
    affinity: asked.affinity ?? undefined,
  };
  // With no root disk a guest would take whatever its image needs, which nobody can promise ahead of time.
  const rootDiskGb = each === null ? flavor.rootDiskGb : Math.max(1, flavor.rootDiskGb);
  return {
    asked,
    each,
    terms: JSON.stringify(withSnapshots(rs, asked, wishes)),
    flavor: { ...flavor, rootDiskGb },
  };
}

/** The holds last until the cleaning after the lease is over. */
export function needOf(
  { settings }: Reservations,
  { id, asked, each, terms }: Resolved & { readonly id: string },
  { start, end }: Period,
): Need {
  const demand = { holderId: id, start, end: end + (settings.cleaningMs ?? 0), each, terms, isFixed: false };
  return { demand, min: asked.min, max: asked.max };
}

/** How many machines the plan gives these holders. */
export function weightIn(plan: Plan, needs: readonly Need[]): number {
  const holds = needs.flatMap(({ demand }) => plan.heldBy(demand.holderId));
  return holds.reduce((sum, { rootId, each, units }) => sum + weightOf(plan.ground, rootId, each, units), 0);
}

/** Within the project's limits. `length` is the lease's own, without the cleaning. */
export function earliestFor(
  ground: Ground,
  needs: readonly Need[],
  standing: Standing,
  { length, after }: { readonly length: number; readonly after: number },
): number | undefined {
  const isAllowed = (plan: Plan, start: number): number => {
    return allowedFrom(standing, { start, end: start + length }, weightIn(plan, needs));
  };
  return earliestStart({ ground, needs, allowedFrom: isAllowed }, after);
}

export function noRoom(plan: Plan, shortfall: Shortfall, earliest: number | undefined): NoRoom {
  const outlook =
    earliest === undefined
      ? 'No later start fits either.'
      : `The earliest start that fits is ${isoSeconds(earliest)}.`;
  return new NoRoom(`${describeShortfall(plan, shortfall)} ${outlook}`, earliest);
}
