import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  invalidField,
  nullable,
  optional,
  type Route,
  strict,
  Type,
  unsupported,
  unsupportedField,
} from '../../platform/index.ts';
import {
  labelFields,
  labelsOf,
  ownerFields,
  readWholeNumber,
  shortText,
  standardRequest,
  standardView,
  unsupportedLinkFields,
  wholeNumber,
} from '../resource/fields.ts';
import { asFlag, asInteger, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import { MAX_VXLAN_ID, MTU_BY_TYPE, type SegmentRequest } from '../segments/segments.ts';
import type { Network, NetworkRequest, Networks } from './networks.ts';

const MIN_MTU = 68;

const physicalNetworkName = Type.String({
  pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$',
  description: 'a name of up to 64 letters, digits, dots, dashes and underscores',
});

const writableFields = {
  ...labelFields,
  ...unsupportedLinkFields,
  shared: optional(Type.Boolean()),
  mtu: optional(wholeNumber),
  'router:external': unsupportedField('external networks', [false]),
  is_default: unsupportedField('default external networks', [false]),
  segments: unsupportedField('networks of several segments'),
};

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  'provider:network_type': optional(nullable(shortText)),
  'provider:physical_network': optional(nullable(physicalNetworkName)),
  'provider:segmentation_id': optional(nullable(wholeNumber)),
  vlan_transparent: unsupportedField('VLAN transparency', [false]),
  availability_zone_hints: unsupportedField('availability zones for networks', [[]]),
});

const updateSchema = strict({
  ...writableFields,
  'provider:network_type': unsupportedField("changing a network's segment"),
  'provider:physical_network': unsupportedField("changing a network's segment"),
  'provider:segmentation_id': unsupportedField("changing a network's segment"),
});

type CreateFields = Type.Static<typeof createSchema>;

function readMtu(mtu: number | string | undefined): number | undefined {
  return readWholeNumber('mtu', mtu, MIN_MTU, MTU_BY_TYPE.flat.max);
}

function readProvider(fields: CreateFields): SegmentRequest | undefined {
  const type = fields['provider:network_type'] ?? undefined;
  const physicalNetwork = fields['provider:physical_network'] ?? undefined;
  const id = readWholeNumber('provider:segmentation_id', fields['provider:segmentation_id'], 1, MAX_VXLAN_ID);
  switch (type) {
    case undefined:
      if (physicalNetwork === undefined && id === undefined) return undefined;
      throw invalidField('provider:network_type', 'The other provider attributes need it.');
    case 'flat':
      if (id !== undefined) throw invalidField('provider:segmentation_id', 'A flat network has none.');
      if (!physicalNetwork) throw invalidField('provider:physical_network', 'A flat network needs one.');
      return { type, physicalNetwork };
    case 'vxlan':
      if (physicalNetwork) throw invalidField('provider:physical_network', 'A VXLAN network has none.');
      return { type, id };
    default:
      throw unsupported(`provider:network_type '${type}', only flat and vxlan`);
  }
}

function readRequest(caller: Caller, fields: CreateFields): NetworkRequest {
  return {
    ...standardRequest(caller, fields),
    shared: fields.shared ?? false,
    mtu: readMtu(fields.mtu),
    provider: readProvider(fields),
  };
}

function view(network: Network, caller: Caller): Record<string, unknown> {
  const provider = {
    'provider:network_type': network.network_type,
    'provider:physical_network': network.physical_network,
    'provider:segmentation_id': network.segmentation_id,
  };
  return {
    ...standardView(network),
    status: 'ACTIVE',
    admin_state_up: true,
    shared: network.shared === 1,
    mtu: network.mtu,
    subnets: network.subnetIds,
    'router:external': false,
    port_security_enabled: false,
    ...(allows(caller, policy.network.readProvider) ? provider : {}),
  };
}

export function networkRoutes(networks: Networks): Route[] {
  const rule = policy.network.readProvider;
  const collection = new Collection({
    name: 'network',
    rules: policy.network,
    view,
    attributes: {
      ...standardAttributes,
      status: { constant: 'ACTIVE' },
      admin_state_up: { constant: 1, parse: asFlag },
      shared: { parse: asFlag },
      mtu: { parse: asInteger },
      'router:external': { constant: 0, parse: asFlag },
      port_security_enabled: { constant: 0, parse: asFlag },
      'provider:network_type': { column: 'network_type', rule },
      'provider:physical_network': { column: 'physical_network', rule },
      'provider:segmentation_id': { column: 'segmentation_id', parse: asInteger, rule },
    },
  });
  return [
    collection.list((caller, listing) => networks.list(caller, listing)),
    collection.show((caller, id) => networks.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) => networks.create(caller, requests)),
    collection.update(updateSchema, (caller, id, fields) => {
      return networks.update(caller, id, {
        ...labelsOf(fields),
        shared: fields.shared,
        mtu: readMtu(fields.mtu),
      });
    }),
    collection.delete((caller, id) => networks.delete(caller, id)),
  ];
}
