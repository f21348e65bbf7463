import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  conflict,
  invalidField,
  type Transaction,
} from '../../platform/index.ts';
import {
  type AddressRequest,
  assignAddresses,
  isMetBy,
  preferCurrent,
  releaseAddresses,
  wishesFor,
} from '../addresses/addresses.ts';
import { followMac } from '../addresses/automatic.ts';
import { addressesOf } from '../addresses/store.ts';
import { fitToPort } from '../addresses/wishes.ts';
import type { BindingChange } from '../bindings/by-hand.ts';
import type { NetworkRow } from '../networks/store.ts';
import { type Labels, ownerOf } from '../resource/standard.ts';
import { SERVER_OWNER_PREFIX, type Site } from './lifecycle.ts';
import { chooseMac } from './mac-address.ts';
import { differsIn, type SettingChanges, type Settings } from './settings.ts';
import { holdsPorts, isMacFree, type PortColumns, type PortRow } from './store.ts';

/** What is undefined stays as it is. */
export interface PortChanges extends Labels, BindingChange, SettingChanges {
  /** Null asks for a random one. */
  readonly macAddress: string | null | undefined;
  readonly fixedIps: readonly AddressRequest[] | undefined;
  readonly deviceId: string | undefined;
  readonly deviceOwner: string | undefined;
}

/** `action` completes "it cannot ...". */
export function refuseIfHeld(port: PortColumns, action: string): void {
  if (port.role !== 'guest') {
    const reason = `It has device owner ${port.device_owner}, so it cannot ${action} through the port API.`;
    throw conflict(`Port ${port.id} belongs to ${port.device_id}. ${reason}`, 'ServicePortInUse');
  }
  if (port.server_id === null && port.node_id === null) return;
  const holder = port.server_id === null ? `node ${port.node_id}` : `server ${port.server_id}`;
  throw conflict(`Port ${port.id} is in use by ${holder}, so it cannot ${action}.`, 'PortInUse');
}

/** Nothing filters a router's ports or serves them DHCP, and a floating IP's has no interface to turn off. */
export function checkServiceSettings(port: PortRow, settings: Settings): void {
  if (port.role === 'guest') return;
  if (differsIn(port, settings, ['port_security_enabled', 'address_pairs', 'dhcp_options'])) {
    refuseIfHeld(port, 'have its security or DHCP options changed');
  }
  if (port.role !== 'router' && differsIn(port, settings)) refuseIfHeld(port, 'be disabled');
}

/** Refuses device fields that would make a port pass for a server's, or for a part of the network. */
export async function checkDevice(
  tx: Transaction,
  caller: Caller,
  network: NetworkRow,
  { deviceId, deviceOwner }: Pick<PortChanges, 'deviceId' | 'deviceOwner'>,
): Promise<void> {
  const hint = 'To give a server a port, name the port when you create the server.';
  // Another compute service marks its own ports, and then moves them with explicit bindings.
  if (deviceOwner?.startsWith(SERVER_OWNER_PREFIX) && !allows(caller, policy.port.bind)) {
    throw invalidField(
      'device_owner',
      `Only Berth, an admin or a service sets an owner that starts with '${SERVER_OWNER_PREFIX}'. ${hint}`,
    );
  }
  if (deviceId && (await holdsPorts(tx, deviceId))) {
    throw invalidField('device_id', `Only Berth sets it to the id of a server. ${hint}`);
  }
  if (deviceOwner?.startsWith('network:')) authorize(caller, policy.port.setDeviceOwner, ownerOf(network));
}

/** Returns the address to store. The port's automatic IPv6 addresses change with it. */
export async function changeMac(
  tx: Transaction,
  caller: Caller,
  network: NetworkRow,
  port: PortRow,
  wanted: string | null,
): Promise<string> {
  refuseIfHeld(port, 'have its MAC address changed');
  if (wanted !== null) authorize(caller, policy.port.setAddress, ownerOf(network));
  if (port.host !== null && port.failure === null) {
    throw conflict(
      `Port ${port.id} is bound to a host, so it cannot have its MAC address changed.`,
      'PortBound',
    );
  }
  const chosen = await chooseMac(network.id, wanted, (mac) => isMacFree(tx, network.id, mac));
  await followMac(tx, port.id, chosen);
  return chosen;
}

export async function changeAddresses(
  tx: Transaction,
  caller: Caller,
  { network, subnets }: Site,
  port: PortRow,
  requests: readonly AddressRequest[],
): Promise<void> {
  const current = await addressesOf(tx, [port.id]);
  const asked = preferCurrent(wishesFor(subnets, requests), current);
  const wishes = fitToPort(port, asked);
  const keepsAll = current.every((row) => wishes.some((wish) => isMetBy(wish, row)));
  if (keepsAll && wishes.length === current.length) return;

  if (port.role !== 'router') refuseIfHeld(port, 'have its addresses changed');
  const added = asked.filter((wish) => !current.some((row) => isMetBy(wish, row)));
  if (added.some((wish) => 'address' in wish)) authorize(caller, policy.port.setAddress, ownerOf(network));
  await releaseAddresses(tx, [port.id]);
  await assignAddresses(tx, port, wishes);
}
