import type { Host, HostSettings } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import {
  badRequest,
  isoMicroseconds,
  type Microversion,
  notFound,
  optional,
  parseBoolean,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { booleanLike, novaQuery } from '../wire.ts';
import { findById, serviceId } from './host-ids.ts';

export const BINARY = 'nova-compute';

const REASON = Type.String({ minLength: 1, maxLength: 255 });
const BY_NAME = { host: Type.String(), binary: Type.String() };
const { read, write } = policy.service;

export function healthView({ fleet }: Compute, host: Host): { state: string; status: string } {
  return {
    state: fleet.agents.liveness(host) === 'up' ? 'up' : 'down',
    status: host.disabled ? 'disabled' : 'enabled',
  };
}

function serviceView(compute: Compute, host: Host, version: Microversion): object {
  return {
    id: serviceId(host, version),
    binary: BINARY,
    host: host.name,
    zone: compute.zones.of(host.id),
    ...healthView(compute, host),
    disabled_reason: host.disabledReason,
    updated_at: isoMicroseconds(compute.fleet.agents.lastSeenAt(host)),
    ...(version.atLeast('2.11') && { forced_down: host.forcedDown }),
  };
}

function configure({ db, fleet }: Compute, host: Host, settings: HostSettings): Promise<Host> {
  return db.write((tx) => fleet.hosts.configure(tx, host, settings));
}

function requireService({ fleet }: Compute, id: string, version: Microversion): Host {
  const host = findById(fleet.directory.all(), id, version, serviceId);
  if (!host) throw notFound(`Service ${id} not found.`);
  return host;
}

/** Before 2.53 each change has a path of its own, and names the host in its body. */
function routesByName(compute: Compute): Route[] {
  const old = { method: 'PUT', until: '2.52', access: write } as const;
  const change = async (
    body: { host: string; binary: string },
    settings: HostSettings,
    echo: object,
  ): Promise<object> => {
    if (body.binary !== BINARY) throw badRequest(`Updating a ${body.binary} service is not supported.`);
    const host = compute.fleet.directory.byName(body.host);
    if (!host) throw notFound(`Could not find binary ${BINARY} on host ${body.host}.`);
    await configure(compute, host, settings);
    return { service: { host: host.name, binary: BINARY, ...echo } };
  };
  return [
    route({
      ...old,
      path: '/v2.1/os-services/enable',
      body: strict(BY_NAME),
      handle: ({ body }) => change(body, { disabled: { value: false, reason: null } }, { status: 'enabled' }),
    }),
    route({
      ...old,
      path: '/v2.1/os-services/disable',
      body: strict(BY_NAME),
      handle: ({ body }) => change(body, { disabled: { value: true, reason: null } }, { status: 'disabled' }),
    }),
    route({
      ...old,
      path: '/v2.1/os-services/disable-log-reason',
      body: strict({ ...BY_NAME, disabled_reason: REASON }),
      handle({ body }) {
        const reason = body.disabled_reason;
        return change(
          body,
          { disabled: { value: true, reason } },
          { status: 'disabled', disabled_reason: reason },
        );
      },
    }),
    route({
      ...old,
      since: '2.11',
      path: '/v2.1/os-services/force-down',
      body: strict({ ...BY_NAME, forced_down: booleanLike }),
      handle({ body }) {
        const forcedDown = parseBoolean('forced_down', body.forced_down);
        return change(body, { forcedDown }, { forced_down: forcedDown });
      },
    }),
  ];
}

export function serviceRoutes(compute: Compute): Route[] {
  const { db, fleet } = compute;
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-services',
      access: read,
      query: novaQuery({ host: optional(Type.String()), binary: optional(Type.String()) }),
      async handle({ query, version }) {
        const hosts = (query.binary || BINARY) === BINARY ? fleet.directory.all() : [];
        const wanted = hosts.filter((host) => !query.host || host.name === query.host);
        return { services: wanted.map((host) => serviceView(compute, host, version)) };
      },
    }),
    route({
      method: 'PUT',
      path: '/v2.1/os-services/:id',
      since: '2.53',
      access: write,
      body: strict({
        status: optional(Type.Enum(['enabled', 'disabled'])),
        disabled_reason: optional(REASON),
        forced_down: optional(booleanLike),
      }),
      async handle({ params, body: { status, disabled_reason: reason, forced_down: forcedDown }, version }) {
        const host = requireService(compute, params.id, version);
        if (reason !== undefined && status !== 'disabled') {
          throw badRequest("Specifying 'disabled_reason' without status 'disabled' is invalid.");
        }
        if (status === undefined && forcedDown === undefined) {
          throw badRequest(
            "No updates were requested. Fields 'status' or 'forced_down' should be specified.",
          );
        }
        const changed = await configure(compute, host, {
          disabled: status && { value: status === 'disabled', reason: reason ?? null },
          forcedDown: forcedDown === undefined ? undefined : parseBoolean('forced_down', forcedDown),
        });
        return { service: serviceView(compute, changed, version) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.1/os-services/:id',
      access: write,
      async handle({ params, version }) {
        const host = requireService(compute, params.id, version);
        await db.write((tx) => fleet.hosts.delete(tx, host));
      },
    }),
    ...routesByName(compute),
  ];
}
