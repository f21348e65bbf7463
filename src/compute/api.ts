import { type Api, type ApiError, type RequestContext, type Route, route, Type } from '../platform/index.ts';

export const MICROVERSIONS = {
  service: 'compute',
  min: '2.1',
  max: '2.91',
  legacyHeader: 'X-OpenStack-Nova-API-Version',
} as const;

const FAULT_NAMES: Readonly<Record<number, string>> = {
  400: 'badRequest',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'itemNotFound',
  405: 'badMethod',
  409: 'conflictingRequest',
  413: 'overLimit',
  415: 'badMediaType',
  429: 'overLimit',
  501: 'notImplemented',
  503: 'serviceUnavailable',
};

/** Before 2.75 Nova ignores query parameters that it does not know, and clients send some. */
const ANY_QUERY = Type.Object({});

const MEDIA_TYPES = [
  { base: 'application/json', type: 'application/vnd.openstack.compute+json;version=2.1' },
];

function renderFault({ status, message }: ApiError): object {
  return { [FAULT_NAMES[status] ?? 'computeFault']: { code: status, message } };
}

function versionView(request: RequestContext): object {
  return {
    id: 'v2.1',
    status: 'CURRENT',
    version: MICROVERSIONS.max,
    min_version: MICROVERSIONS.min,
    updated: '2013-07-23T11:33:21Z',
    links: [{ rel: 'self', href: `${request.baseUrl}/v2.1/` }],
  };
}

const discoveryRoutes = [
  route({
    method: 'GET',
    path: '/',
    access: 'public',
    handle: async (request) => ({ versions: [versionView(request)] }),
  }),
  route({
    method: 'GET',
    path: '/v2.1',
    access: 'public',
    handle: async (request) => ({ version: { ...versionView(request), 'media-types': MEDIA_TYPES } }),
  }),
];

/** The paths of `routes` start with `/v2.1/`. One that declares no query accepts any. */
export function computeApi(routes: readonly Route[]): Api {
  return {
    prefix: '/compute',
    microversions: MICROVERSIONS,
    legacyRequestIdHeader: 'x-compute-request-id',
    renderError: renderFault,
    routes: [...discoveryRoutes, ...routes].map((definition) => ({ query: ANY_QUERY, ...definition })),
  };
}
