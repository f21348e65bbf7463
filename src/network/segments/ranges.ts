import { MAX_SEGMENT_ID } from '../../protocol/index.ts';

/** Both ends are included. */
export interface IdRange {
  readonly first: number;
  readonly last: number;
}

export interface VlanRange extends IdRange {
  readonly physicalNetwork: string;
}

/** The ids that Berth gives out by itself, in the order of their use. An admin may choose others. */
export interface SegmentRanges {
  /** What a network with no provider attributes is made of: the first type that has a free id. */
  readonly tenantTypes: readonly ('vxlan' | 'vlan')[];
  readonly vlan: readonly VlanRange[];
  readonly vxlan: readonly IdRange[];
}

export const DEFAULT_RANGES: SegmentRanges = {
  tenantTypes: ['vxlan'],
  vlan: [],
  vxlan: [{ first: 1, last: MAX_SEGMENT_ID.vxlan }],
};
