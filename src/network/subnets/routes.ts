import { policy } from '../../identity/index.ts';
import {
  type Caller,
  invalidField,
  nullable,
  optional,
  type Route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import { formatAddress, formatBlock, parseAddress, parseBlock } from '../ip.ts';
import {
  ipText,
  labelFields,
  labelsOf,
  ownerFields,
  standardRequest,
  standardView,
  uuid,
} from '../resource/fields.ts';
import { asFlag, asInteger, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import type { LayoutRequest } from './layout.ts';
import { layoutOf, type SubnetRow } from './store.ts';
import type { SubnetRequest, Subnets } from './subnets.ts';

const writableFields = {
  ...labelFields,
  gateway_ip: optional(nullable(ipText)),
  enable_dhcp: optional(Type.Boolean()),
  allocation_pools: optional(Type.Array(strict({ start: ipText, end: ipText }), { maxItems: 100 })),
  dns_nameservers: optional(Type.Array(ipText, { maxItems: 5 })),
  host_routes: optional(Type.Array(strict({ destination: ipText, nexthop: ipText }), { maxItems: 20 })),
  segment_id: unsupportedField('routed networks', [null]),
  service_types: unsupportedField('subnet service types', [[]]),
  dns_publish_fixed_ip: unsupportedField('DNS integration', [false]),
};

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  network_id: uuid,
  ip_version: Type.Enum([4, 6, '4', '6']),
  // Checked after the schema, so that a request for a subnet pool hears why it is refused.
  cidr: optional(ipText),
  ipv6_ra_mode: unsupportedField('router advertisements', [null]),
  ipv6_address_mode: unsupportedField('SLAAC or DHCPv6', [null]),
  subnetpool_id: unsupportedField('subnet pools', [null]),
  use_default_subnetpool: unsupportedField('subnet pools', [false]),
  prefixlen: unsupportedField('subnet pools'),
});

const updateSchema = strict(writableFields);

function readLayout(fields: Type.Static<typeof updateSchema>): LayoutRequest {
  return {
    gateway: fields.gateway_ip,
    pools: fields.allocation_pools,
    dnsServers: fields.dns_nameservers,
    routes: fields.host_routes,
  };
}

function readRequest(caller: Caller, fields: Type.Static<typeof createSchema>): SubnetRequest {
  if (fields.cidr === undefined) throw invalidField('cidr', 'A subnet needs one.');
  return {
    ...standardRequest(caller, fields),
    networkId: fields.network_id,
    ipVersion: Number(fields.ip_version) === 4 ? 4 : 6,
    cidr: fields.cidr,
    enableDhcp: fields.enable_dhcp ?? true,
    layout: readLayout(fields),
  };
}

function view(subnet: SubnetRow): Record<string, unknown> {
  const layout = layoutOf(subnet);
  return {
    ...standardView(subnet),
    network_id: subnet.network_id,
    ip_version: subnet.ip_version,
    cidr: subnet.cidr,
    enable_dhcp: subnet.enable_dhcp === 1,
    gateway_ip: layout.gateway,
    allocation_pools: layout.pools,
    dns_nameservers: layout.dnsServers,
    host_routes: layout.routes,
    ipv6_ra_mode: null,
    ipv6_address_mode: null,
    subnetpool_id: null,
  };
}

export function subnetRoutes(subnets: Subnets): Route[] {
  const collection = new Collection({
    name: 'subnet',
    rules: policy.subnet,
    view,
    attributes: {
      ...standardAttributes,
      network_id: {},
      ip_version: { parse: asInteger },
      cidr: { parse: (field, text) => formatBlock(parseBlock(text, field)) },
      gateway_ip: { parse: (field, text) => formatAddress(parseAddress(text, field)) },
      enable_dhcp: { parse: asFlag },
      shared: { parse: asFlag },
      ipv6_ra_mode: { constant: null },
      ipv6_address_mode: { constant: null },
      subnetpool_id: { constant: null },
    },
  });
  return [
    collection.list((caller, listing) => subnets.list(caller, listing)),
    collection.show((caller, id) => subnets.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) => subnets.create(caller, requests)),
    collection.update(updateSchema, (caller, id, fields) => {
      const changes = { ...labelsOf(fields), enableDhcp: fields.enable_dhcp, layout: readLayout(fields) };
      return subnets.update(caller, id, changes);
    }),
    collection.delete((caller, id) => subnets.delete(caller, id)),
  ];
}
