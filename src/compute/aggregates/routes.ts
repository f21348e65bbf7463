import { policy } from '../../identity/index.ts';
import {
  badRequest,
  dictionary,
  invalidField,
  isoMicroseconds,
  type Microversion,
  notFound,
  nullable,
  optional,
  type Route,
  route,
  strict,
  Type,
  unsupported,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { METADATA_KEY, METADATA_VALUE, NAME } from '../wire.ts';
import type { AggregateChange, Aggregates } from './aggregates.ts';
import type { Aggregate } from './store.ts';
import { ZONE_KEY } from './zones.ts';

const PATH = '/v2.1/os-aggregates';
const ONE = '/v2.1/os-aggregates/:id';
const ZONE = optional(nullable(NAME));
const HOST = strict({ host: Type.String({ minLength: 1, maxLength: 255 }) });
const METADATA_CHANGE = dictionary(nullable(METADATA_VALUE), { propertyNames: METADATA_KEY });
const { read, write } = policy.aggregate;

function parseNumber(text: string): number {
  if (!/^-?\d+$/.test(text)) throw badRequest('Invalid input received: id must be an integer');
  if (!Number.isSafeInteger(Number(text))) throw notFound(`Aggregate ${text} could not be found.`);
  return Number(text);
}

/** A colon would be read as `zone:host`. */
function checkZoneName(zone: string | null): string {
  if (!zone) throw badRequest('An aggregate does not support an empty named availability zone.');
  if (zone.includes(':') || zone !== zone.trim()) {
    throw invalidField(ZONE_KEY, `'${zone}' has a colon, or white space at one end.`);
  }
  return zone;
}

function changeOf(name: string | undefined, metadata: AggregateChange['metadata']): AggregateChange {
  const zone = metadata[ZONE_KEY];
  if (zone !== undefined) checkZoneName(zone);
  return { name, metadata };
}

function summaryOf(aggregate: Aggregate, version: Microversion): object {
  return {
    id: aggregate.number,
    ...(version.atLeast('2.41') && { uuid: aggregate.uuid }),
    name: aggregate.name,
    availability_zone: aggregate.metadata[ZONE_KEY] ?? null,
    created_at: isoMicroseconds(aggregate.createdAt),
    updated_at: aggregate.updatedAt === null ? null : isoMicroseconds(aggregate.updatedAt),
    deleted: false,
    deleted_at: null,
  };
}

export function aggregateRoutes({ fleet, bookings }: Compute, aggregates: Aggregates): Route[] {
  const viewOf = (aggregate: Aggregate, version: Microversion): object => {
    const members = aggregate.hostIds.flatMap((id) => fleet.directory.byId(id)?.name ?? []);
    const hosts = [...new Set([...members, ...(bookings.keptHosts(aggregate.name) ?? [])])].sort();
    return { ...summaryOf(aggregate, version), hosts, metadata: aggregate.metadata };
  };
  const reply = async (version: Microversion, aggregate: Promise<Aggregate>): Promise<object> => {
    return { aggregate: viewOf(await aggregate, version) };
  };
  const action = { method: 'POST', path: '/v2.1/os-aggregates/:id/action', access: write } as const;

  return [
    route({
      method: 'GET',
      path: PATH,
      access: read,
      async handle({ caller, version }) {
        return { aggregates: (await aggregates.list(caller)).map((each) => viewOf(each, version)) };
      },
    }),
    route({
      method: 'POST',
      path: PATH,
      access: write,
      body: strict({ aggregate: strict({ name: NAME, availability_zone: ZONE }) }),
      async handle({ caller, version, body }) {
        const { name, availability_zone: zone } = body.aggregate;
        const aggregate = await aggregates.create(caller, name, zone ? checkZoneName(zone) : null);
        return { aggregate: summaryOf(aggregate, version) };
      },
    }),
    route({
      method: 'GET',
      path: ONE,
      access: read,
      handle: ({ caller, version, params }) => reply(version, aggregates.get(caller, parseNumber(params.id))),
    }),
    route({
      method: 'PUT',
      path: ONE,
      access: write,
      body: strict({
        aggregate: strict({ name: optional(NAME), availability_zone: ZONE }, { minProperties: 1 }),
      }),
      handle({ caller, version, params, body }) {
        const { name, availability_zone: zone } = body.aggregate;
        const change = changeOf(name, zone === undefined ? {} : { [ZONE_KEY]: zone });
        return reply(version, aggregates.update(caller, parseNumber(params.id), change));
      },
    }),
    route({
      method: 'DELETE',
      path: ONE,
      access: write,
      status: 200,
      handle: ({ caller, params }) => aggregates.delete(caller, parseNumber(params.id)),
    }),
    route({
      ...action,
      action: 'add_host',
      body: strict({ add_host: HOST }),
      handle({ caller, version, params, body }) {
        return reply(version, aggregates.addHost(caller, parseNumber(params.id), body.add_host.host));
      },
    }),
    route({
      ...action,
      action: 'remove_host',
      body: strict({ remove_host: HOST }),
      handle({ caller, version, params, body }) {
        return reply(version, aggregates.removeHost(caller, parseNumber(params.id), body.remove_host.host));
      },
    }),
    route({
      ...action,
      action: 'set_metadata',
      body: strict({ set_metadata: strict({ metadata: METADATA_CHANGE }) }),
      handle({ caller, version, params, body }) {
        const change = changeOf(undefined, body.set_metadata.metadata);
        return reply(version, aggregates.update(caller, parseNumber(params.id), change));
      },
    }),
    route({
      method: 'POST',
      path: '/v2.1/os-aggregates/:id/images',
      since: '2.81',
      access: write,
      async handle() {
        throw unsupported('caching images ahead of time. A host fetches an image when it first needs it');
      },
    }),
  ];
}
