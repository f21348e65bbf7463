import type { Mechanism } from './mechanism.ts';

/** Linux bridges, with the kernel's VLAN and VXLAN devices. */
export const bridge: Mechanism = {
  kind: 'bridge',
  agent: { type: 'Linux bridge agent', binary: 'berth-agent' },
  obstacle(segment, fabric) {
    if (fabric.segmentTypes.includes(segment.type)) return undefined;
    return `cannot carry ${segment.type} segments on Linux bridges`;
  },
  details: () => ({}),
};
