import { labelOf, type Node } from '../nodes/node.ts';

/** What a token was issued on. */
export interface ConsoleGrant {
  readonly nodeId: string;
  readonly terms: string;
  readonly isForAdmin: boolean;
  /** Set if it came through the compute API, which needs no `console_enabled`. */
  readonly serverId: string | null;
}

/** Whose the node is, and which machine it is. */
export function termsOf(node: Node): string {
  const { instance_uuid, lessee, owner, driver, driver_info, secrets, interfaces } = node;
  return JSON.stringify([instance_uuid, lessee, owner, driver, driver_info, secrets, interfaces.console]);
}

/** In any other state the ramdisk may be running, on the provisioning network and with another tenant's disks. */
function runsTenantsSystem({ provision_state: state }: Node): boolean {
  return state === 'active' || state === 'rescue';
}

export function whyBarred(node: Node, grant: ConsoleGrant): string | undefined {
  const console = `The console of node ${labelOf(node)}`;
  if (grant.terms !== termsOf(node)) return `${console} has changed hands.`;
  if (grant.serverId === null && !node.console_enabled) return `${console} is not enabled.`;
  if (grant.isForAdmin || runsTenantsSystem(node)) return undefined;
  return `${console} is for admins only while the node is in the state ${node.provision_state}.`;
}

/** It ends an admin's session too, because what a tenant has typed may still be on its way through it. */
export function endsSessions(before: Node, after: Node): boolean {
  if (before.console_enabled && !after.console_enabled) return true;
  if (runsTenantsSystem(before) && !runsTenantsSystem(after)) return true;
  return termsOf(before) !== termsOf(after);
}
