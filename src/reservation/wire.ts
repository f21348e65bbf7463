import { policy } from '../identity/index.ts';
import {
  type Api,
  type ApiError,
  isoSeconds,
  Reply,
  type RequestContext,
  type Route,
  route,
  unsupported,
} from '../platform/index.ts';
import { NoRoom } from './leases/needs.ts';

const MICROVERSIONS = { service: 'reservation', min: '1.0', max: '1.0' } as const;

function stamp(instant: number): string {
  return new Date(instant).toISOString().slice(0, 19).replace('T', ' ');
}

export function stampsOf(row: { readonly created_at: number; readonly updated_at: number | null }): object {
  return {
    created_at: stamp(row.created_at),
    updated_at: row.updated_at === null ? null : stamp(row.updated_at),
  };
}

/** Blazar puts the status in `error_name` too. */
function renderError(error: ApiError): object {
  const earliest = error instanceof NoRoom ? error.earliestStart : undefined;
  return {
    error_code: error.status,
    error_message: error.message,
    error_name: error.status,
    ...(error instanceof NoRoom && { earliest_start: earliest === undefined ? null : isoSeconds(earliest) }),
  };
}

function versionOf({ baseUrl }: RequestContext): object {
  const links = [{ href: `${baseUrl}/v1`, rel: 'self' }];
  return {
    id: 'v1.0',
    status: 'CURRENT',
    min_version: MICROVERSIONS.min,
    max_version: MICROVERSIONS.max,
    links,
  };
}

const discoveryRoutes = [
  ...['/', '/versions'].map((path) =>
    route({
      method: 'GET',
      path,
      access: 'public',
      handle: async (request) => new Reply({ status: 300, body: { versions: [versionOf(request)] } }),
    }),
  ),
  route({
    method: 'GET',
    path: '/v1',
    access: 'public',
    handle: async (request) => ({ version: versionOf(request) }),
  }),
];

const floatingIpRoutes = (['GET', 'POST'] as const).map((method) =>
  route({
    method,
    path: '/v1/floatingips',
    access: policy.lease.write,
    async handle() {
      throw unsupported('reserving floating IPs');
    },
  }),
);

/** The paths of `routes` start with `/v1/`. */
export function reservationApi(routes: readonly Route[]): Api {
  return {
    prefix: '/reservation',
    microversions: MICROVERSIONS,
    renderError,
    routes: [...discoveryRoutes, ...floatingIpRoutes, ...routes],
  };
}
