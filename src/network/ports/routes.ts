import { policy } from '../../identity/index.ts';
import { invalidField, type Route } from '../../platform/index.ts';
import { formatAddress, parseAddress } from '../ip.ts';
import { asFlag, filterValues, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import type { Ports } from './ports.ts';
import type { AddressFilter } from './store.ts';
import { portView } from './view.ts';

const MAX_ADDRESS_FILTERS = 200;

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
      admin_state_up: { constant: 1, parse: asFlag },
      mac_address: { parse: (_field, text) => text.toLowerCase() },
      device_id: {},
      device_owner: {},
      port_security_enabled: { constant: 0, parse: asFlag },
      security_groups: { constant: null },
      'binding:vnic_type': { constant: 'normal' },
      'binding:host_id': { column: 'host', rule: policy.port.readBinding },
    },
  });
  return [
    collection.list((caller, listing, query) => {
      return ports.list(caller, listing, readAddressFilter(filterValues(query, 'fixed_ips')));
    }),
    collection.show((caller, id) => ports.show(caller, id)),
  ];
}
