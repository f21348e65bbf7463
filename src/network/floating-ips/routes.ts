import { policy } from '../../identity/index.ts';
import {
  type Caller,
  nullable,
  optional,
  type Route,
  strict,
  type Type,
  unsupportedField,
} from '../../platform/index.ts';
import { formatAddress, parseAddress } from '../ip.ts';
import {
  ipText,
  labelFields,
  ownerFields,
  standardRequest,
  standardView,
  unsupportedLinkFields,
  uuid,
  withoutName,
} from '../resource/fields.ts';
import { standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import { badFloatingIpRequest } from './association.ts';
import type { FloatingIpChanges, FloatingIpRequest, FloatingIps } from './floating-ips.ts';
import type { FloatingIpRow } from './store.ts';

const writableFields = {
  description: labelFields.description,
  port_id: optional(nullable(uuid)),
  fixed_ip_address: optional(nullable(ipText)),
  qos_policy_id: unsupportedLinkFields.qos_policy_id,
};

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  ...unsupportedLinkFields,
  floating_network_id: uuid,
  subnet_id: optional(nullable(uuid)),
  floating_ip_address: optional(nullable(ipText)),
  dns_name: unsupportedField('DNS integration', ['']),
});
const updateSchema = strict(writableFields);

function readAddress(field: string, text: string | null | undefined): string | undefined {
  return typeof text === 'string' ? formatAddress(parseAddress(text, field)) : undefined;
}

function readChanges(fields: Type.Static<typeof updateSchema>): FloatingIpChanges {
  const { description, port_id: portId } = fields;
  const address = readAddress('fixed_ip_address', fields.fixed_ip_address);
  if (typeof portId === 'string') return { description, target: { portId, address } };
  if (address !== undefined)
    throw badFloatingIpRequest('fixed_ip_address cannot be specified without a port_id.');
  return { description, target: portId };
}

function readRequest(caller: Caller, fields: Type.Static<typeof createSchema>): FloatingIpRequest {
  return {
    ...readChanges(fields),
    ...standardRequest(caller, fields),
    networkId: fields.floating_network_id,
    subnetId: fields.subnet_id ?? undefined,
    address: readAddress('floating_ip_address', fields.floating_ip_address),
  };
}

function view(row: FloatingIpRow): Record<string, unknown> {
  return {
    ...withoutName(standardView(row)),
    status: row.status,
    floating_network_id: row.floating_network_id,
    floating_ip_address: row.floating_ip_address,
    router_id: row.router_id,
    port_id: row.port_id,
    fixed_ip_address: row.fixed_ip_address,
  };
}

export function floatingIpRoutes(floatingIps: FloatingIps): Route[] {
  const collection = new Collection({
    name: 'floatingip',
    rules: policy.floatingIp,
    view,
    attributes: {
      ...withoutName(standardAttributes),
      status: {},
      floating_network_id: {},
      floating_ip_address: {},
      router_id: {},
      port_id: {},
      fixed_ip_address: {},
    },
  });
  return [
    collection.list((caller, listing) => floatingIps.list(caller, listing)),
    collection.show((caller, id) => floatingIps.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) => floatingIps.create(caller, requests)),
    collection.update(updateSchema, (caller, id, fields) =>
      floatingIps.update(caller, id, readChanges(fields)),
    ),
    collection.delete((caller, id) => floatingIps.delete(caller, id)),
  ];
}
