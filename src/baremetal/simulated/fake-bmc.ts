import { PassThrough } from 'node:stream';
import type { Bmc, Power } from '../bmc/bmc.ts';
import type { Node } from '../nodes/node.ts';

/** The BMC of `fake-hardware`. There is no machine, so the node's row is the truth. */
export function fakeBmc(node: Node): Bmc {
  let power: Power = node.power_state ?? 'power off';
  return {
    bootDevices: ['pxe'],
    readPower: async () => power,
    async switchPower(command) {
      power = command === 'power on' ? 'power on' : 'power off';
    },
    readBootDevice: async () => ({ device: 'pxe', persistent: false }),
    setBootDevice: async () => undefined,
    injectNmi: async () => undefined,
    openConsole: async () => new PassThrough(),
  };
}
