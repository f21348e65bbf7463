import { policy } from '../../identity/index.ts';
import { authorize, type Caller, conflict, invalidField, type Transaction } from '../../platform/index.ts';
import {
  type AddressRequest,
  assignAddresses,
  isMetBy,
  preferCurrent,
  releaseAddresses,
  wishesFor,
} from '../addresses/addresses.ts';
import { addressesOf } from '../addresses/store.ts';
import type { NetworkRow } from '../networks/store.ts';
import { type Labels, ownerOf } from '../resource/standard.ts';
import { SERVER_OWNER_PREFIX, type Site } from './lifecycle.ts';
import { chooseMac } from './mac-address.ts';
import { holdsPorts, isMacFree, type PortRow } from './store.ts';

/** What is undefined stays as it is. */
export interface PortChanges extends Labels {
  /** Null asks for a random one. */
  readonly macAddress: string | null | undefined;
  readonly fixedIps: readonly AddressRequest[] | undefined;
  readonly deviceId: string | undefined;
  readonly deviceOwner: string | undefined;
  /** Null unbinds. */
  readonly host: string | null | undefined;
}

/** `action` completes "it cannot ...". */
export function refuseIfHeld(port: PortRow, action: string): void {
  if (port.server_id === null) return;
  throw conflict(
    `Port ${port.id} is in use by server ${port.server_id}, so it cannot ${action}.`,
    'PortInUse',
  );
}

/** Refuses device fields that would make a port pass for a server's, or for a part of the network. */
export async function checkDevice(
  tx: Transaction,
  caller: Caller,
  network: NetworkRow,
  { deviceId, deviceOwner }: Pick<PortChanges, 'deviceId' | 'deviceOwner'>,
): Promise<void> {
  const hint = 'To give a server a port, name the port when you create the server.';
  if (deviceOwner?.startsWith(SERVER_OWNER_PREFIX)) {
    throw invalidField(
      'device_owner',
      `Only Berth sets an owner that starts with '${SERVER_OWNER_PREFIX}'. ${hint}`,
    );
  }
  if (deviceId && (await holdsPorts(tx, deviceId))) {
    throw invalidField('device_id', `Only Berth sets it to the id of a server. ${hint}`);
  }
  if (deviceOwner?.startsWith('network:')) authorize(caller, policy.port.setDeviceOwner, ownerOf(network));
}

/** Returns the address to store. */
export function changeMac(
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
  return chooseMac(network.id, wanted, (mac) => isMacFree(tx, network.id, mac));
}

export async function changeAddresses(
  tx: Transaction,
  caller: Caller,
  { network, subnets }: Site,
  port: PortRow,
  requests: readonly AddressRequest[],
): Promise<void> {
  const current = await addressesOf(tx, [port.id]);
  const wishes = preferCurrent(wishesFor(subnets, requests), current);
  const keepsAll = current.every((row) => wishes.some((wish) => isMetBy(wish, row)));
  if (keepsAll && wishes.length === current.length) return;

  refuseIfHeld(port, 'have its addresses changed');
  const added = wishes.filter((wish) => !current.some((row) => isMetBy(wish, row)));
  if (added.some((wish) => 'address' in wish)) authorize(caller, policy.port.setAddress, ownerOf(network));
  await releaseAddresses(tx, [port.id]);
  await assignAddresses(tx, port, wishes);
}
