import { createHash } from 'node:crypto';
import { checkUserData, USER_DATA } from '../../compute/index.ts';
import { MAX_PORTS_OF_SERVER } from '../../network/index.ts';
import {
  badRequest,
  conflict,
  dictionary,
  invalidField,
  nullable,
  optional,
  strict,
  Type,
  unsupported,
  unsupportedField,
} from '../../platform/index.ts';
import type { LeaseOrder } from './book.ts';
import type { LeaseChange } from './change.ts';
import { type Asked, BEFORE_END_ACTIONS, RESERVATION_TYPES, type ReservationType } from './lease.ts';

const MOST_RESERVATIONS = 500;
const LARGEST_COUNT = 2 ** 31 - 1;
const LONGEST_FILTER = 16_384;
const LONGEST_KEY = 255;

const NAME = Type.String({
  minLength: 1,
  maxLength: 80,
  pattern: '\\S',
  description: 'a name that is not blank',
});
const text = optional(Type.String());
const name = Type.String({ minLength: 1, maxLength: 255 });

const LAUNCH = strict({
  image_id: name,
  network_ids: optional(Type.Array(name, { maxItems: MAX_PORTS_OF_SERVER })),
  security_groups: optional(Type.Array(name, { maxItems: 64 })),
  key_name: optional(name),
  user_data: optional(USER_DATA),
  flavor_id: optional(name),
  name: optional(NAME),
});

const SHARED = {
  before_end_date: optional(nullable(Type.String())),
  // Which fields a reservation has depends on its type, and Blazar takes numbers as text too, so they are read below.
  reservations: optional(Type.Array(dictionary(Type.Unknown()), { maxItems: MOST_RESERVATIONS })),
  launch: optional(nullable(LAUNCH)),
  events: unsupportedField('events of your own', [[]]),
};

export const NEW_LEASE = strict({
  ...SHARED,
  name: NAME,
  start_date: Type.String(),
  end_date: text,
  duration: text,
});

export const LEASE_CHANGE = strict({
  ...SHARED,
  name: optional(NAME),
  start_date: text,
  end_date: text,
  extend_by: text,
});

type Fields = Readonly<Record<string, unknown>>;

const FIELDS_OF: Record<ReservationType, { readonly required: string[]; readonly optional: string[] }> = {
  'physical:host': {
    required: ['min', 'max', 'hypervisor_properties', 'resource_properties'],
    optional: ['before_end'],
  },
  'virtual:instance': {
    required: ['vcpus', 'memory_mb', 'disk_gb', 'amount'],
    optional: ['affinity', 'resource_properties', 'before_end'],
  },
  'flavor:instance': {
    required: ['flavor_id', 'amount'],
    optional: ['affinity', 'resource_properties', 'before_end'],
  },
};

export function readCount(field: string, value: unknown, least = 1): number {
  const count = typeof value === 'string' && /^\d{1,10}$/.test(value) ? Number(value) : value;
  if (typeof count === 'number' && Number.isInteger(count) && count >= least && count <= LARGEST_COUNT)
    return count;
  throw invalidField(field, `It must be a whole number from ${least} to ${LARGEST_COUNT}.`);
}

function readText(field: string, value: unknown): string {
  if (typeof value === 'string' && value.length <= LONGEST_FILTER) return value;
  throw invalidField(field, `It must be a string of at most ${LONGEST_FILTER} characters.`);
}

function readAffinity(value: unknown): boolean | null {
  const word = typeof value === 'object' && value !== null ? '' : String(value).toLowerCase();
  if (word === 'null' || word === 'none') return null;
  if (word === 'true' || word === 'false') return word === 'true';
  throw invalidField('affinity', 'It must be true, false or null.');
}

function readBeforeEnd(value: unknown): Asked['beforeEnd'] {
  const action = BEFORE_END_ACTIONS.find((known) => known === (value ?? 'default'));
  if (action === undefined) throw invalidField('before_end', "It must be '', 'default' or 'snapshot'.");
  return action;
}

function readType(value: unknown): ReservationType {
  if (value === undefined) throw badRequest('Missing parameter resource_type.');
  const type = RESERVATION_TYPES.find((known) => known === value);
  if (type) return type;
  throw unsupported(
    `the resource type ${JSON.stringify(value).slice(0, 40)}. It has ${RESERVATION_TYPES.join(', ')}`,
  );
}

/** One entry of a lease's `reservations`. */
export function readAsked({ resource_type: typeName, ...fields }: Fields): Asked {
  const type = readType(typeName);
  const { required, optional: others } = FIELDS_OF[type];
  const missing = required.filter((field) => fields[field] === undefined);
  if (missing.length > 0) throw badRequest(`Missing parameter ${missing.join(', ')}, which ${type} needs.`);
  const stray = Object.keys(fields).find((field) => !required.includes(field) && !others.includes(field));
  if (stray !== undefined) throw invalidField(stray, `A reservation of ${type} has no such field.`);

  const countOf = (field: string): number =>
    readCount(type === 'physical:host' ? field : 'amount', fields[field] ?? fields.amount);
  const asked = {
    type,
    min: countOf('min'),
    max: countOf('max'),
    hypervisorProperties: readText('hypervisor_properties', fields.hypervisor_properties ?? ''),
    resourceProperties: readText('resource_properties', fields.resource_properties ?? ''),
    beforeEnd: readBeforeEnd(fields.before_end),
    affinity: readAffinity(fields.affinity ?? null),
  };
  if (asked.max < asked.min)
    throw badRequest('Invalid values for min/max of hosts. Max must be equal to or larger than min.');
  if (type === 'physical:host') return asked;
  if (type === 'flavor:instance') {
    if (asked.affinity !== null) throw conflict('Affinity is not supported for flavor:instance. Give null.');
    return { ...asked, flavorId: readText('flavor_id', fields.flavor_id) };
  }
  const sizes = {
    vcpus: readCount('vcpus', fields.vcpus),
    memoryMb: readCount('memory_mb', fields.memory_mb),
    diskGb: readCount('disk_gb', fields.disk_gb, 0),
  };
  return { ...asked, sizes };
}

/** The reverse of `readAsked`. */
export function fieldsOf(asked: Asked): Fields {
  const { type, min, max, sizes, affinity } = asked;
  const shared = {
    resource_type: type,
    resource_properties: asked.resourceProperties,
    before_end: asked.beforeEnd,
  };
  if (type === 'physical:host')
    return { ...shared, min, max, hypervisor_properties: asked.hypervisorProperties };
  const instances = { ...shared, amount: min, affinity };
  if (!sizes) return { ...instances, flavor_id: asked.flavorId };
  return { ...instances, vcpus: sizes.vcpus, memory_mb: sizes.memoryMb, disk_gb: sizes.diskGb };
}

/** The order of an object's keys does not make it another request. */
function digestOf(body: object): string {
  const sorted = (_key: string, value: unknown): unknown => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return createHash('sha256').update(JSON.stringify(body, sorted)).digest('hex');
}

export function readOrder(body: Type.Static<typeof NEW_LEASE>, key: string | undefined): LeaseOrder {
  if (key !== undefined && (key === '' || key.length > LONGEST_KEY)) {
    throw badRequest(`An Idempotency-Key has 1 to ${LONGEST_KEY} characters.`);
  }
  checkUserData(body.launch?.user_data);
  return {
    name: body.name,
    start: body.start_date,
    end: body.end_date,
    duration: body.duration,
    beforeEnd: body.before_end_date ?? undefined,
    reservations: (body.reservations ?? []).map(readAsked),
    launch: body.launch ?? undefined,
    request: key === undefined ? undefined : { key, hash: digestOf(body) },
  };
}

export function readChange(body: Type.Static<typeof LEASE_CHANGE>): LeaseChange {
  const reservations = new Map<string, (asked: Asked) => Asked>();
  for (const { id, ...fields } of body.reservations ?? []) {
    if (typeof id !== 'string') throw badRequest('Missing parameter reservation ID.');
    if (reservations.has(id)) throw badRequest(`Reservation ${id} is named twice.`);
    reservations.set(id, (asked) => {
      if ((fields.resource_type ?? asked.type) !== asked.type)
        throw conflict('resource_type cannot be updated.');
      return readAsked({ ...fieldsOf(asked), ...fields });
    });
  }
  checkUserData(body.launch?.user_data);
  const { name: leaseName, start_date: start, end_date: end, extend_by: extendBy } = body;
  return {
    name: leaseName,
    start,
    end,
    extendBy,
    launch: body.launch,
    beforeEnd: body.before_end_date ?? undefined,
    reservations,
  };
}
