import { invalidField, nullable, optional, strict, type Type, unsupported } from '../../platform/index.ts';
import { MAX_SEGMENT_ID, PHYSICAL_NETWORK } from '../../protocol/index.ts';
import { readWholeNumber, shortText, wholeNumber } from '../resource/fields.ts';
import type { SegmentRequest } from './segments.ts';
import type { SegmentColumns } from './store.ts';

export const providerFields = {
  'provider:network_type': optional(nullable(shortText)),
  'provider:physical_network': optional(nullable(PHYSICAL_NETWORK)),
  'provider:segmentation_id': optional(nullable(wholeNumber)),
};

export const segmentSchema = strict(providerFields);

/** Gives nothing if no provider attribute is set. */
export function readSegment(fields: Type.Static<typeof segmentSchema>): SegmentRequest | undefined {
  const type = fields['provider:network_type'] ?? undefined;
  const physicalNetwork = fields['provider:physical_network'] ?? undefined;
  const highest = MAX_SEGMENT_ID[type === 'vlan' ? 'vlan' : 'vxlan'];
  const id = readWholeNumber('provider:segmentation_id', fields['provider:segmentation_id'], 1, highest);
  switch (type) {
    case undefined:
      if (physicalNetwork === undefined && id === undefined) return undefined;
      throw invalidField('provider:network_type', 'The other provider attributes need it.');
    case 'flat':
      if (id !== undefined) throw invalidField('provider:segmentation_id', 'A flat network has none.');
      if (!physicalNetwork) throw invalidField('provider:physical_network', 'A flat network needs one.');
      return { type, physicalNetwork };
    case 'vlan':
      if (id === undefined) return { type, physicalNetwork, id };
      if (!physicalNetwork) throw invalidField('provider:physical_network', 'A chosen VLAN needs one.');
      return { type, physicalNetwork, id };
    case 'vxlan':
      if (physicalNetwork) throw invalidField('provider:physical_network', 'A VXLAN network has none.');
      return { type, id };
    default:
      throw unsupported(`provider:network_type '${type}', only flat, vlan and vxlan`);
  }
}

export function segmentView(segment: SegmentColumns): Record<string, unknown> {
  return {
    'provider:network_type': segment.network_type,
    'provider:physical_network': segment.physical_network,
    'provider:segmentation_id': segment.segmentation_id,
  };
}
