import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Caller,
  formatDuration,
  isoSeconds,
  optional,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { checkLength, readStanding, type Standing } from '../fair-use/limits.ts';
import { readAsked, readCount } from '../leases/bodies.ts';
import { isBookableEnd, readLength } from '../leases/dates.ts';
import type { Asked } from '../leases/lease.ts';
import { earliestFor, needOf, type Period } from '../leases/needs.ts';
import { resolve } from '../leases/resolve.ts';
import { describeShortfall, type Need, placeMinimums } from '../planning/admission.ts';
import { type Ground, NO_HOLDS } from '../planning/ground.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { readTime } from './period.ts';

const USUAL_SLOTS = 3;
const MOST_SLOTS = 20;

const text = optional(Type.String());
const QUERY = strict({
  count: text,
  duration: Type.String(),
  after: text,
  limit: text,
  hypervisor_properties: text,
  resource_properties: text,
  flavor_id: text,
  vcpus: text,
  memory_mb: text,
  disk_gb: text,
  affinity: text,
});

type Query = Type.Static<typeof QUERY>;

/** The reservation that the query describes, read as one in a lease would be. */
function askedBy({
  count = '1',
  duration: _duration,
  after: _after,
  limit: _limit,
  ...fields
}: Query): Asked {
  const amount = readCount('count', count);
  const { flavor_id: flavorId, vcpus, memory_mb: memoryMb, disk_gb: diskGb } = fields;
  if (flavorId !== undefined) return readAsked({ ...fields, resource_type: 'flavor:instance', amount });
  if ((vcpus ?? memoryMb ?? diskGb) !== undefined) {
    return readAsked({
      resource_properties: '',
      affinity: null,
      ...fields,
      resource_type: 'virtual:instance',
      amount,
    });
  }
  const unfiltered = { hypervisor_properties: '', resource_properties: '' };
  return readAsked({ ...unfiltered, ...fields, resource_type: 'physical:host', min: amount, max: amount });
}

function whyNone(ground: Ground, need: Need, { limits }: Standing): string {
  const plan = new Plan({ ...ground, ...NO_HOLDS });
  const shortfall = placeMinimums(plan, [need]);
  if (shortfall)
    return `Even with nothing else booked, it would not fit. ${describeShortfall(plan, shortfall)}`;
  const bounds = [
    limits.maxLeadMs !== undefined && `${formatDuration(limits.maxLeadMs)} ahead`,
    limits.maxMachines !== undefined && `${limits.maxMachines} machines at once`,
  ].filter(Boolean);
  return bounds.length > 0
    ? `No start is within the project's limits: ${bounds.join(', and ')}.`
    : 'No start fits.';
}

async function findSlots(rs: Reservations, caller: Caller, query: Query): Promise<object> {
  const asked = askedBy(query);
  const length = readLength('duration', query.duration);
  const count = query.limit === undefined ? USUAL_SLOTS : readCount('limit', query.limit);
  if (count > MOST_SLOTS) throw badRequest(`One request finds at most ${MOST_SLOTS} slots.`);
  const { resolved, standing } = await rs.db.read(async (reader) => ({
    resolved: await resolve(rs, reader, caller, asked),
    standing: await readStanding(rs, reader, caller.projectId ?? ''),
  }));
  checkLength(standing, length);

  const ground = groundOf(rs);
  let after = Math.max(ground.now, query.after === undefined ? 0 : readTime('after', query.after));
  const need = needOf(rs, { ...resolved, id: '' }, { start: after, end: after + length });
  const slots: Period[] = [];
  while (slots.length < count) {
    const start = earliestFor(ground, [need], standing, { length, after });
    if (start === undefined || !isBookableEnd(start + length)) break;
    slots.push({ start, end: start + length });
    after = start + length;
  }
  return {
    slots: slots.map(({ start, end }) => ({ start: isoSeconds(start), end: isoSeconds(end) })),
    reason: slots.length > 0 ? null : whyNone(ground, need, standing),
  };
}

export function slotRoute(rs: Reservations): Route {
  return route({
    method: 'GET',
    path: '/berth/v1/slots',
    access: policy.reservableMachine.browse,
    query: QUERY,
    handle: ({ caller, query }) => findSlots(rs, caller, query),
  });
}
