import { policy } from '../identity/index.ts';
import { notFound, type Route, route } from '../platform/index.ts';
import type { Extension } from './feature.ts';
import { fieldsQuery, selectFields } from './resource/routes.ts';

const COLLECTIONS = ['network', 'subnet', 'subnetpool', 'port'];

const CORE_EXTENSIONS: readonly Extension[] = [
  ['binding', 'Port Binding', 'An admin sees and sets the host of a port.'],
  ['empty-string-filtering', 'Empty String Filtering Extension', 'An empty filter matches an empty field.'],
  ['extra_dhcp_opt', 'Neutron Extra DHCP options', 'A port can have DHCP options of its own.'],
  ['filter-validation', 'Filter parameters validation', 'An unknown filter is refused.'],
  ['ip-substring-filtering', 'IP address substring filtering', 'Find ports by a part of an address.'],
  ['external-net', 'Neutron external network', 'Routers take their gateways from external networks.'],
  ['multi-provider', 'Multi Provider Network', 'A network can have several segments.'],
  ['net-mtu', 'Network MTU', 'A network shows its MTU.'],
  ['net-mtu-writable', 'Network MTU (writable)', 'The MTU of a network can be set.'],
  ['pagination', 'Pagination support', 'Lists take limit, marker and page_reverse.'],
  ['port-mac-address-regenerate', 'Port MAC address regenerate', 'A null mac_address makes a new one.'],
  ['project-id', 'project_id field enabled', 'project_id stands beside tenant_id.'],
  ['provider', 'Provider Network', 'An admin chooses the flat, VLAN or VXLAN segment of a network.'],
  ['quota-check-limit', 'Quota engine limit check', 'check_limit refuses a limit below what is in use.'],
  ['quota_details', 'Quota details management support', 'A quota shows how much of it is used.'],
  ['quotas', 'Quota management support', 'Projects have limits on what they make.'],
  ['sort-key-validation', 'Sort keys validation', 'An unknown sort key is refused.'],
  ['sorting', 'Sorting support', 'Lists take sort_key and sort_dir.'],
  ['standard-attr-description', 'standard-attr-description', 'Resources have a description.'],
  ['standard-attr-revisions', 'Resource revision numbers', 'Resources count their changes.'],
  ['standard-attr-timestamp', 'Resource timestamps', 'Resources show when they were made and changed.'],
];

export function discoveryRoutes(ofFeatures: readonly Extension[]): Route[] {
  const extensions = [...CORE_EXTENSIONS, ...ofFeatures]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([alias, name, description]) => ({
      alias,
      name,
      description,
      updated: '2026-12-25T00:00:00Z',
      links: [],
    }));
  return [
    route({
      method: 'GET',
      path: '/',
      access: 'public',
      handle: async ({ baseUrl }) => ({
        versions: [{ id: 'v2.0', status: 'CURRENT', links: [{ rel: 'self', href: `${baseUrl}/v2.0/` }] }],
      }),
    }),
    route({
      method: 'GET',
      path: '/v2.0',
      access: 'public',
      handle: async ({ baseUrl }) => ({
        resources: COLLECTIONS.map((name) => {
          return { name, collection: `${name}s`, links: [{ rel: 'self', href: `${baseUrl}/v2.0/${name}s` }] };
        }),
      }),
    }),
    route({
      method: 'GET',
      path: '/v2.0/extensions',
      access: policy.discovery.read,
      query: fieldsQuery,
      handle: async ({ query }) => ({
        extensions: extensions.map((extension) => selectFields(extension, query.fields)),
      }),
    }),
    route({
      method: 'GET',
      path: '/v2.0/extensions/:alias',
      access: policy.discovery.read,
      handle: async ({ params }) => {
        const extension = extensions.find(({ alias }) => alias === params.alias);
        if (!extension) throw notFound(`Extension with alias ${params.alias} does not exist.`);
        return { extension };
      },
    }),
  ];
}
