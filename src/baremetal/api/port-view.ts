import { nullable, optional, strict, type Type, unsupportedField } from '../../platform/index.ts';
import type { PortFields } from '../ports/ports.ts';
import type { Port } from '../ports/store.ts';
import { CARRIER_FIELDS } from './carrier-lists.ts';
import { plainFields, type Request, type Resource, STAMPED_FIELDS, sameColumns } from './resource.ts';
import { requireVersion } from './versions.ts';
import {
  defined,
  objectField,
  readFlag,
  readObject,
  readUuid,
  shortText,
  uuidText,
  yesOrNo,
} from './wire.ts';

export const PORT: Resource<Port> = {
  collection: 'ports',
  fields: {
    ...STAMPED_FIELDS,
    ...CARRIER_FIELDS,
    ...plainFields<Port>('address', 'pxe_enabled', 'local_link_connection', 'physical_network'),
    portgroup_uuid: (port) => port.group_id,
    is_smartnic: () => false,
  },
  since: {
    internal_info: '1.18',
    pxe_enabled: '1.19',
    local_link_connection: '1.19',
    portgroup_uuid: '1.24',
    physical_network: '1.34',
    is_smartnic: '1.53',
  },
  summary: ['uuid', 'address'],
  sortColumns: {
    ...sameColumns('address', 'pxe_enabled', 'physical_network'),
    node_uuid: 'node_id',
    portgroup_uuid: 'group_id',
  },
  withheld: { address: null, local_link_connection: {} },
};

const settable = {
  portgroup_uuid: optional(nullable(uuidText)),
  pxe_enabled: optional(nullable(yesOrNo)),
  local_link_connection: optional(objectField),
  physical_network: optional(nullable(shortText)),
  is_smartnic: unsupportedField('Smart NICs', [null, false, 'false', 'False']),
  extra: optional(objectField),
};

export const newPortBody = strict({
  ...settable,
  uuid: optional(nullable(uuidText)),
  node_uuid: uuidText,
  address: shortText,
});

export const patchedPort = strict({
  ...settable,
  node_uuid: optional(uuidText),
  address: optional(shortText),
});

export function portFieldsOf({ version }: Request, body: Type.Static<typeof patchedPort>): PortFields {
  if (body.local_link_connection?.network_type !== undefined)
    requireVersion(version, '1.64', "'network_type'");
  return defined({
    address: body.address,
    node_id: readUuid(body.node_uuid),
    group_id: readUuid(body.portgroup_uuid),
    pxe_enabled: readFlag('pxe_enabled', body.pxe_enabled, true),
    local_link_connection: readObject(body.local_link_connection),
    physical_network: body.physical_network,
    extra: readObject(body.extra),
  });
}
