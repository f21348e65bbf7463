import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Caller,
  nullable,
  optional,
  type Route,
  strict,
  Type,
  unsupported,
  unsupportedField,
} from '../../platform/index.ts';
import { ADDRESS_BITS, formatAddress, formatBlock, parseAddress, parseBlock } from '../ip.ts';
import {
  ipText,
  labelFields,
  labelsOf,
  ownerFields,
  readWholeNumber,
  shortText,
  standardRequest,
  standardView,
  uuid,
  wholeNumber,
} from '../resource/fields.ts';
import { asFlag, asInteger, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import type { SubnetRequest } from './create.ts';
import type { LayoutRequest } from './layout.ts';
import { layoutOf, type SubnetRow } from './store.ts';
import type { Subnets } from './subnets.ts';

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

const ipv6Mode = optional(nullable(Type.Enum(['slaac', 'dhcpv6-stateless', 'dhcpv6-stateful'])));

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  network_id: uuid,
  ip_version: Type.Enum([4, 6, '4', '6']),
  cidr: optional(nullable(ipText)),
  ipv6_ra_mode: ipv6Mode,
  ipv6_address_mode: ipv6Mode,
  subnetpool_id: optional(nullable(shortText)),
  use_default_subnetpool: optional(Type.Boolean()),
  prefixlen: optional(wholeNumber),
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

function readPool(fields: Type.Static<typeof createSchema>): SubnetRequest['pool'] {
  const { subnetpool_id: id = null, use_default_subnetpool: useDefault } = fields;
  if (id === null) return useDefault ? 'default' : undefined;
  if (id === 'prefix_delegation') throw unsupported('IPv6 prefix delegation');
  if (useDefault) {
    throw badRequest('subnetpool_id and use_default_subnetpool cannot both be specified.', 'BadRequest');
  }
  return { id };
}

function readRequest(caller: Caller, fields: Type.Static<typeof createSchema>): SubnetRequest {
  const ipVersion = Number(fields.ip_version) === 4 ? 4 : 6;
  const cidr = fields.cidr ?? undefined;
  if (cidr !== undefined && fields.prefixlen !== undefined) {
    throw badRequest('cidr and prefixlen must not be supplied together.', 'BadRequest');
  }
  return {
    ...standardRequest(caller, fields),
    networkId: fields.network_id,
    ipVersion,
    cidr,
    pool: readPool(fields),
    prefixLength: readWholeNumber('prefixlen', fields.prefixlen, 0, ADDRESS_BITS[ipVersion]),
    addressMode: fields.ipv6_address_mode ?? null,
    advertisementMode: fields.ipv6_ra_mode ?? null,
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
    ipv6_ra_mode: subnet.ipv6_ra_mode,
    ipv6_address_mode: subnet.ipv6_address_mode,
    subnetpool_id: subnet.subnetpool_id,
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
      ipv6_ra_mode: {},
      ipv6_address_mode: {},
      subnetpool_id: {},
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
