import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  invalidField,
  optional,
  type Route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import {
  labelFields,
  labelsOf,
  ownerFields,
  readWholeNumber,
  standardRequest,
  standardView,
  unsupportedLinkFields,
  wholeNumber,
} from '../resource/fields.ts';
import {
  asFlag,
  asInteger,
  filterValues,
  type ListQuery,
  standardAttributes,
} from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import { providerFields, readSegment, segmentSchema, segmentView } from '../segments/fields.ts';
import { MTU_BY_TYPE, type SegmentRequest } from '../segments/segments.ts';
import type { Network, NetworkChanges, NetworkRequest, Networks } from './networks.ts';
import type { SegmentFilters } from './store.ts';

const MIN_MTU = 68;
const MAX_SEGMENTS = 16;

const writableFields = {
  ...labelFields,
  ...unsupportedLinkFields,
  shared: optional(Type.Boolean()),
  admin_state_up: optional(Type.Boolean()),
  port_security_enabled: optional(Type.Boolean()),
  mtu: optional(wholeNumber),
  'router:external': optional(Type.Boolean()),
  is_default: unsupportedField('default external networks', [false]),
};

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  ...providerFields,
  segments: optional(Type.Array(segmentSchema, { minItems: 1, maxItems: MAX_SEGMENTS })),
  vlan_transparent: unsupportedField('VLAN transparency', [false]),
  availability_zone_hints: unsupportedField('availability zones for networks', [[]]),
});

const fixedSegment = unsupportedField("changing a network's segments");

const updateSchema = strict({
  ...writableFields,
  'provider:network_type': fixedSegment,
  'provider:physical_network': fixedSegment,
  'provider:segmentation_id': fixedSegment,
  segments: fixedSegment,
});

type CreateFields = Type.Static<typeof createSchema>;

function readChanges(fields: Type.Static<Type.TObject<typeof writableFields>>): NetworkChanges {
  return {
    ...labelsOf(fields),
    shared: fields.shared,
    external: fields['router:external'],
    adminStateUp: fields.admin_state_up,
    portSecurity: fields.port_security_enabled,
    mtu: readWholeNumber('mtu', fields.mtu, MIN_MTU, MTU_BY_TYPE.flat.max),
  };
}

function readSegments(fields: CreateFields): SegmentRequest[] {
  const single = readSegment(fields);
  if (!fields.segments) return single ? [single] : [];
  if (single) {
    throw badRequest(
      'Segments and provider values cannot both be set.',
      'SegmentsSetInConjunctionWithProviders',
    );
  }
  const seen = new Set<string>();
  return fields.segments.map((entry) => {
    const segment = readSegment(entry);
    if (!segment) throw invalidField('segments', 'Each needs a provider:network_type.');
    const key = JSON.stringify(segment);
    const isExact = segment.type === 'flat' || segment.id !== undefined;
    if (isExact && seen.has(key))
      throw badRequest('Duplicate segment entry in request.', 'SegmentsContainDuplicateEntry');
    seen.add(key);
    return segment;
  });
}

function readRequest(caller: Caller, fields: CreateFields): NetworkRequest {
  return { ...readChanges(fields), ...standardRequest(caller, fields), segments: readSegments(fields) };
}

function readSegmentFilters(caller: Caller, query: ListQuery): SegmentFilters {
  return Object.keys(providerFields).flatMap((name) => {
    const texts = filterValues(query, name);
    if (texts.length === 0) return [];
    authorize(caller, policy.network.readProvider);
    const column = name.slice('provider:'.length);
    return [
      { column, values: column === 'segmentation_id' ? texts.map((text) => asInteger(name, text)) : texts },
    ];
  });
}

function providerView({ segments }: Network): Record<string, unknown> {
  const views = segments.map(segmentView);
  return views.length === 1 ? { ...views[0] } : { segments: views };
}

function view(network: Network, caller: Caller): Record<string, unknown> {
  return {
    ...standardView(network),
    status: 'ACTIVE',
    admin_state_up: network.admin_state_up === 1,
    shared: network.shared === 1,
    mtu: network.mtu,
    subnets: network.subnetIds,
    'router:external': network.external === 1,
    port_security_enabled: network.port_security_enabled === 1,
    ...(allows(caller, policy.network.readProvider) ? providerView(network) : {}),
  };
}

export function networkRoutes(networks: Networks): Route[] {
  const collection = new Collection({
    name: 'network',
    rules: policy.network,
    view,
    ownFilters: Object.keys(providerFields),
    attributes: {
      ...standardAttributes,
      status: { constant: 'ACTIVE' },
      admin_state_up: { parse: asFlag },
      shared: { parse: asFlag },
      mtu: { parse: asInteger },
      'router:external': { column: 'external', parse: asFlag },
      port_security_enabled: { parse: asFlag },
    },
  });
  return [
    collection.list((caller, listing, query) =>
      networks.list(caller, listing, readSegmentFilters(caller, query)),
    ),
    collection.show((caller, id) => networks.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) => networks.create(caller, requests)),
    collection.update(updateSchema, (caller, id, fields) => networks.update(caller, id, readChanges(fields))),
    collection.delete((caller, id) => networks.delete(caller, id)),
  ];
}
