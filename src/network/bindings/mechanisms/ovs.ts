import type { Mechanism } from './mechanism.ts';

/** Open vSwitch. Guests reach it through a Linux bridge, where nftables can filter them. */
export const ovs: Mechanism = {
  kind: 'ovs',
  agent: { type: 'Open vSwitch agent', binary: 'berth-agent' },
  obstacle(segment, fabric) {
    if (fabric.segmentTypes.includes(segment.type)) return undefined;
    return `cannot carry ${segment.type} segments on Open vSwitch`;
  },
  details(segment, fabric) {
    return {
      ovs_hybrid_plug: true,
      datapath_type: fabric.details?.datapath_type ?? 'system',
      bridge_name: segment.type === 'vxlan' ? undefined : fabric.mappings[segment.physicalNetwork],
    };
  },
};
