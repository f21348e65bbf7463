import type { Mechanism } from './mechanism.ts';

/** Linux bridges, with the kernel's VLAN and VXLAN devices. */
export const bridge: Mechanism = {
  kind: 'bridge',
  agent: { type: 'Linux bridge agent', binary: 'berth-agent' },
  obstacle(segment, fabric) {
    if (fabric.segmentTypes.includes(segment.type)) return undefined;
    return `its Linux bridges cannot carry ${segment.type} segments`;
  },
  details: () => ({}),
};
