import { policy } from '../identity/index.ts';
import {
  type Api,
  type ApiError,
  Reply,
  type RequestContext,
  type Route,
  route,
  Type,
} from '../platform/index.ts';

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

/** By the path of each. */
const VERSIONS = {
  v2: { id: 'v2.0', status: 'DEPRECATED', version: '', min_version: '', updated: '2011-01-21T11:33:21Z' },
  'v2.1': {
    id: 'v2.1',
    status: 'CURRENT',
    version: MICROVERSIONS.max,
    min_version: MICROVERSIONS.min,
    updated: '2013-07-23T11:33:21Z',
  },
};

type VersionPath = keyof typeof VERSIONS;

const VERSION_PATHS = Object.keys(VERSIONS) as VersionPath[];

function renderFault({ status, message }: ApiError): object {
  return { [FAULT_NAMES[status] ?? 'computeFault']: { code: status, message } };
}

function versionView(request: RequestContext, path: VersionPath): object {
  return { ...VERSIONS[path], links: [{ rel: 'self', href: `${request.baseUrl}/${path}/` }] };
}

function versionRoute(path: VersionPath): Route {
  const type = `application/vnd.openstack.compute+json;version=${path.slice(1)}`;
  const mediaTypes = [{ base: 'application/json', type }];
  return route({
    method: 'GET',
    path: `/${path}`,
    access: 'public',
    handle: async (request) => ({ version: { ...versionView(request, path), 'media-types': mediaTypes } }),
  });
}

/** Version 2.0 is microversion 2.1 under another path. A 307 keeps the method and the body. */
function oldVersionRoute(method: Route['method']): Route {
  return route({
    method,
    path: '/v2/*',
    access: policy.discovery.read,
    async handle({ baseUrl, url }) {
      const belowVersion = url.split('/').slice(3).join('/');
      return new Reply({ status: 307, headers: { location: `${baseUrl}/v2.1/${belowVersion}` } });
    },
  });
}

const discoveryRoutes = [
  route({
    method: 'GET',
    path: '/',
    access: 'public',
    handle: async (request) => ({ versions: VERSION_PATHS.map((path) => versionView(request, path)) }),
  }),
  ...VERSION_PATHS.map(versionRoute),
  ...(['GET', 'POST', 'PUT', 'DELETE'] as const).map(oldVersionRoute),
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
