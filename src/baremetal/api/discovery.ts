import { type RequestContext, route } from '../../platform/index.ts';
import { existsIn, MICROVERSIONS, type Since } from './versions.ts';
import { linksTo } from './wire.ts';

const COLLECTIONS: Since = {
  chassis: '1.1',
  drivers: '1.1',
  nodes: '1.1',
  ports: '1.1',
  lookup: '1.22',
  heartbeat: '1.22',
  portgroups: '1.23',
  conductors: '1.49',
  allocations: '1.52',
  deploy_templates: '1.55',
};

function versionView(request: RequestContext): object {
  return {
    id: 'v1',
    links: [{ href: `${request.baseUrl}/v1/`, rel: 'self' }],
    status: 'CURRENT',
    min_version: MICROVERSIONS.min,
    version: MICROVERSIONS.max,
  };
}

export const discoveryRoutes = [
  route({
    method: 'GET',
    path: '/',
    access: 'public',
    handle: async (request) => ({
      name: 'OpenStack Ironic API',
      description: "Berth's service for physical machines.",
      default_version: versionView(request),
      versions: [versionView(request)],
    }),
  }),
  route({
    method: 'GET',
    path: '/v1',
    access: 'public',
    async handle(request) {
      const names = Object.keys(COLLECTIONS).filter((name) => existsIn(request.version, COLLECTIONS, name));
      return {
        id: 'v1',
        links: [{ href: `${request.baseUrl}/v1/`, rel: 'self' }],
        media_types: { base: 'application/json', type: 'application/vnd.openstack.ironic.v1+json' },
        version: versionView(request),
        ...Object.fromEntries(names.map((name) => [name, linksTo(request, `${name}/`)])),
      };
    },
  }),
];
