import { hostname } from 'node:os';
import { conflict } from '../../platform/index.ts';
import { WORKING_STATES } from '../provision/states.ts';
import type { Node } from './node.ts';

/** Whether an operation is at work on the node. Ironic calls that locked. */
export function isBusy(node: Node): boolean {
  return node.target_power_state !== null || WORKING_STATES.has(node.provision_state);
}

export function refuseIfBusy(node: Node): void {
  if (!isBusy(node)) return;
  throw conflict(
    `Node ${node.id} is locked by host ${hostname()}, please retry after the current operation is completed.`,
  );
}

/** Why the node cannot be handed out, as it would follow "3 nodes". */
export function whyNotReady(node: Node): string | undefined {
  if (node.instance_uuid !== null || node.provision_state === 'active') return 'are in use';
  if (node.maintenance) return 'are in maintenance';
  if (node.retired) return 'are retired';
  if (node.provision_state === 'cleaning' || node.provision_state === 'clean wait')
    return 'are being cleaned';
  if (node.provision_state !== 'available') return `are in the state ${node.provision_state}`;
  return node.power_state === null ? 'have an unknown power state' : undefined;
}

export function isReady(node: Node): boolean {
  return whyNotReady(node) === undefined;
}
