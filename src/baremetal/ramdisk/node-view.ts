import type { Json, Node } from '../nodes/node.ts';
import { rootDeviceOf } from './root-device.ts';

/** How the agent erases. A frozen or failing secure erase gives way to one pass of zeros. */
const ERASE_SETTINGS = {
  agent_erase_devices_iterations: 0,
  agent_erase_devices_zeroize: true,
  agent_continue_if_secure_erase_failed: true,
  disk_erasure_concurrency: 8,
};

/** All that the agent is told of its node. Hints that are bad must not keep a node from being cleaned. */
export function nodeForAgent(node: Node): Json {
  const isDeploy = node.target_provision_state === 'active';
  return {
    uuid: node.id,
    properties: { root_device: isDeploy ? rootDeviceOf(node) : undefined },
    instance_info: {},
    driver_internal_info: ERASE_SETTINGS,
  };
}
