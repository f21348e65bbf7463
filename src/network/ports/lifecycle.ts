import { policy } from '../../identity/index.ts';
import { authorize, type Caller, type Clock, type Transaction } from '../../platform/index.ts';
import { type AddressRequest, assignAddresses, releaseAddresses, wishesFor } from '../addresses/addresses.ts';
import { getNetwork, type NetworkRow } from '../networks/store.ts';
import { newStandardColumns, ownerOf, type StandardRequest, type Viewer } from '../resource/standard.ts';
import { type SubnetRow, subnetsOn } from '../subnets/store.ts';
import { chooseMac } from './mac-address.ts';
import { deletePorts, insertPort, type PortColumns } from './store.ts';

// How ports come and go, for the API and for servers alike. The caller holds the network's lock.

/** A network that ports are being made on. */
export interface Site {
  readonly network: NetworkRow;
  readonly subnets: readonly SubnetRow[];
}

export type Attachment = Pick<
  PortColumns,
  'device_id' | 'device_owner' | 'server_id' | 'nic_index' | 'made_for_server'
>;

export const UNATTACHED: Attachment = {
  device_id: '',
  device_owner: '',
  server_id: null,
  nic_index: null,
  made_for_server: 0,
};

export const SERVER_OWNER_PREFIX = 'compute:';

export interface NewPort extends StandardRequest {
  readonly macAddress?: string | null | undefined;
  readonly fixedIps?: readonly AddressRequest[] | undefined;
}

export async function loadSite(tx: Transaction, viewer: Viewer, networkId: string): Promise<Site> {
  const network = await getNetwork(tx, viewer, networkId);
  return { network, subnets: await subnetsOn(tx, [networkId]) };
}

/** Returns the new port's id. */
export async function addPort(
  tx: Transaction,
  clock: Clock,
  caller: Caller,
  { network, subnets }: Site,
  request: NewPort,
  attachment: Attachment,
): Promise<string> {
  // On a shared network, a chosen address could pass for the gateway or for a neighbour.
  if (request.macAddress || request.fixedIps?.some(({ address }) => address !== undefined)) {
    authorize(caller, policy.port.setAddress, ownerOf(network));
  }
  const port = { ...newStandardColumns(clock, request), ...attachment, network_id: network.id };
  await chooseMac(network.id, request.macAddress ?? null, (mac) => {
    return insertPort(tx, { ...port, status: 'DOWN', mac_address: mac });
  });
  await assignAddresses(tx, port, wishesFor(subnets, request.fixedIps));
  return port.id;
}

export async function removePorts(tx: Transaction, ids: readonly string[]): Promise<void> {
  await releaseAddresses(tx, ids);
  await deletePorts(tx, ids);
}
