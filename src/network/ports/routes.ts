import { policy } from '../../identity/index.ts';
import {
  type Caller,
  invalidField,
  nullable,
  optional,
  type Route,
  strict,
  type Type,
  unsupportedField,
} from '../../platform/index.ts';
import { fixedIpsField, readFixedIp } from '../addresses/fields.ts';
import { bindingFields, readBindingChange } from '../bindings/fields.ts';
import { formatAddress, parseAddress } from '../ip.ts';
import {
  labelFields,
  labelsOf,
  ownerFields,
  shortText,
  standardRequest,
  unsupportedLinkFields,
  uuid,
} from '../resource/fields.ts';
import { asFlag, filterValues, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import { isMemberOfAny } from '../security-groups/members.ts';
import type { PortChanges } from './changes.ts';
import { readSettings, settingFields } from './fields.ts';
import { parseMac } from './mac-address.ts';
import type { PortRequest, Ports } from './ports.ts';
import type { AddressFilter } from './store.ts';
import { portView } from './view.ts';

const MAX_ADDRESS_FILTERS = 200;
/** Bounds one transaction, and so how long other requests can wait behind it. */
const MAX_ADDRESSES_AT_ONCE = 1000;

const writableFields = {
  ...labelFields,
  ...unsupportedLinkFields,
  ...settingFields,
  mac_address: optional(nullable(shortText)),
  fixed_ips: optional(fixedIpsField),
  device_id: optional(shortText),
  device_owner: optional(shortText),
  ...bindingFields,
  dns_name: unsupportedField('DNS integration', ['']),
};

const createSchema = strict({ ...writableFields, ...ownerFields, network_id: uuid });
const updateSchema = strict(writableFields);

function readChanges(fields: Type.Static<typeof updateSchema>): PortChanges {
  const mac = fields.mac_address;
  return {
    ...labelsOf(fields),
    macAddress: typeof mac === 'string' ? parseMac(mac) : mac,
    fixedIps: fields.fixed_ips?.map(readFixedIp),
    deviceId: fields.device_id,
    deviceOwner: fields.device_owner,
    ...readBindingChange(fields),
    ...readSettings(fields),
  };
}

function readRequest(caller: Caller, fields: Type.Static<typeof createSchema>): PortRequest {
  return { ...readChanges(fields), ...standardRequest(caller, fields), networkId: fields.network_id };
}

function checkSize(requests: PortRequest[]): PortRequest[] {
  if (requests.flatMap((request) => request.fixedIps ?? []).length > MAX_ADDRESSES_AT_ONCE) {
    throw invalidField('fixed_ips', `One request may name at most ${MAX_ADDRESSES_AT_ONCE} addresses.`);
  }
  return requests;
}

/** Reads values such as `ip_address=10.0.0.3`. */
function readAddressFilter(terms: readonly string[]): AddressFilter {
  if (terms.length > MAX_ADDRESS_FILTERS) {
    throw invalidField('fixed_ips', `It is given more than ${MAX_ADDRESS_FILTERS} times.`);
  }
  const addresses: string[] = [];
  const substrings: string[] = [];
  const subnetIds: string[] = [];
  for (const term of terms) {
    const [, key, value = ''] = /^(\w+)=(.+)$/.exec(term) ?? [];
    if (key === 'ip_address') addresses.push(formatAddress(parseAddress(value, 'fixed_ips')));
    else if (key === 'ip_address_substr') substrings.push(value);
    else if (key === 'subnet_id') subnetIds.push(value);
    else throw invalidField('fixed_ips', 'It must start with ip_address=, ip_address_substr= or subnet_id=.');
  }
  return { addresses, substrings, subnetIds };
}

export function portRoutes(ports: Ports): Route[] {
  const collection = new Collection({
    name: 'port',
    rules: policy.port,
    view: portView,
    ownFilters: ['fixed_ips'],
    attributes: {
      ...standardAttributes,
      network_id: {},
      status: {},
      admin_state_up: { parse: asFlag },
      mac_address: { parse: (_field, text) => text.toLowerCase() },
      device_id: {},
      device_owner: {},
      port_security_enabled: { parse: asFlag },
      security_groups: { condition: (_field, ids) => isMemberOfAny(ids) },
      'binding:vnic_type': { column: 'shown_vnic_type' },
      'binding:host_id': { column: 'host', rule: policy.port.readBinding },
    },
  });
  return [
    collection.list((caller, listing, query) => {
      return ports.list(caller, listing, readAddressFilter(filterValues(query, 'fixed_ips')));
    }),
    collection.show((caller, id) => ports.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) =>
      ports.create(caller, checkSize(requests)),
    ),
    collection.update(updateSchema, (caller, id, fields) => ports.update(caller, id, readChanges(fields))),
    collection.delete((caller, id) => ports.delete(caller, id)),
  ];
}
