import { ApiError, badRequest, invalidField, messageOf } from '../../platform/index.ts';
import { type Bmc, BmcRefusal, type BootChoice } from '../bmc/bmc.ts';
import type { Baremetal } from '../context.ts';
import { bootModeOf } from './boot-mode.ts';
import { labelOf, type Node } from './node.ts';
import { refuseIfBusy } from './standing.ts';

/** The caller waits for the BMC, so these hold no transaction and store nothing. */
async function askBmc<Answer>(node: Node, call: (signal: AbortSignal) => Promise<Answer>): Promise<Answer> {
  try {
    return await call(new AbortController().signal);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    if (error instanceof BmcRefusal)
      throw badRequest(`The BMC of node ${labelOf(node)} refused: ${error.message}`);
    throw new ApiError(502, `The BMC of node ${labelOf(node)} cannot be reached: ${messageOf(error)}`);
  }
}

function bootDeviceNamed({ bootDevices }: Bmc, name: string): BootChoice['device'] {
  const device = bootDevices.find((known) => known === name);
  if (!device) throw invalidField('boot_device', `'${name}' is not one of ${bootDevices.join(', ')}.`);
  return device;
}

export function readBootDevice(bm: Baremetal, node: Node): Promise<BootChoice | null> {
  const bmc = bm.hardware.bmcOf(node);
  return askBmc(node, (signal) => bmc.readBootDevice(signal));
}

export function setBootDevice(bm: Baremetal, node: Node, name: string, persistent: boolean): Promise<void> {
  refuseIfBusy(node);
  const bmc = bm.hardware.bmcOf(node);
  const choice = { device: bootDeviceNamed(bmc, name), persistent };
  return askBmc(node, (signal) => bmc.setBootDevice(choice, bootModeOf(node), signal));
}

export function injectNmi(bm: Baremetal, node: Node): Promise<void> {
  refuseIfBusy(node);
  const bmc = bm.hardware.bmcOf(node);
  return askBmc(node, (signal) => bmc.injectNmi(signal));
}
