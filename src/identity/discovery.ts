import { Reply, type Route, route } from '../platform/index.ts';

function versionView(baseUrl: string): object {
  return {
    id: 'v3.14',
    status: 'stable',
    updated: '2020-04-07T00:00:00Z',
    links: [{ rel: 'self', href: `${baseUrl}/v3/` }],
    'media-types': [{ base: 'application/json', type: 'application/vnd.openstack.identity-v3+json' }],
  };
}

export const discoveryRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '',
    access: 'public',
    status: 300,
    handle: async ({ baseUrl }) => {
      const body = { versions: { values: [versionView(baseUrl)] } };
      return new Reply({ headers: { location: `${baseUrl}/v3/` }, body });
    },
  }),
  route({
    method: 'GET',
    path: '/v3',
    access: 'public',
    handle: async ({ baseUrl }) => ({ version: versionView(baseUrl) }),
  }),
];
