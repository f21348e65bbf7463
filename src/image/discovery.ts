import { type RequestContext, type Route, route } from '../platform/index.ts';

/** Newest first. 2.6, and all after 2.7, add only parts that Berth leaves out. */
const VERSIONS = ['2.7', '2.5', '2.4', '2.3', '2.2', '2.1', '2.0'];

async function listVersions({ baseUrl }: RequestContext): Promise<object> {
  const versions = VERSIONS.map((version, index) => ({
    id: `v${version}`,
    status: index === 0 ? 'CURRENT' : 'SUPPORTED',
    links: [{ rel: 'self', href: `${baseUrl}/v2/` }],
  }));
  return { versions };
}

export const discoveryRoutes: Route[] = [
  route({ method: 'GET', path: '/', access: 'public', status: 300, handle: listVersions }),
  route({ method: 'GET', path: '/versions', access: 'public', handle: listVersions }),
];
