import { policy } from '../../identity/index.ts';
import { authorize, type Caller, clusteredUuid, forbidden, type Transaction } from '../../platform/index.ts';
import { type AddressRequest, assignAddresses, releaseAddresses, wishesFor } from '../addresses/addresses.ts';
import { unbindPorts } from '../bindings/bindings.ts';
import type { NetworkContext } from '../context.ts';
import { getNetwork, isUsableBy, type NetworkRow } from '../networks/store.ts';
import { newStandardColumns, ownerOf, type StandardRequest, type Viewer } from '../resource/standard.ts';
import { type SubnetRow, subnetsOn } from '../subnets/store.ts';
import { chooseMac } from './mac-address.ts';
import { inheritedSettings, NO_SETTINGS } from './settings.ts';
import { deletePorts, insertPort, type PortColumns } from './store.ts';

// How ports come and go, for the API and for servers alike. The caller holds the network's lock.

/** A network that ports are being made on. */
export interface Site {
  readonly network: NetworkRow;
  readonly subnets: readonly SubnetRow[];
}

export type Attachment = Pick<
  PortColumns,
  'device_id' | 'device_owner' | 'server_id' | 'nic_index' | 'made_for_server' | 'role' | 'router_id'
>;

export const UNATTACHED: Attachment = {
  device_id: '',
  device_owner: '',
  server_id: null,
  nic_index: null,
  made_for_server: 0,
  role: 'guest',
  router_id: null,
};

export const SERVER_OWNER_PREFIX = 'compute:';

export interface NewPort extends StandardRequest {
  readonly macAddress?: string | null | undefined;
  readonly fixedIps?: readonly AddressRequest[] | undefined;
}

export async function loadSite(tx: Transaction, viewer: Viewer, networkId: string): Promise<Site> {
  const network = await getNetwork(tx, viewer, networkId);
  if (!isUsableBy(viewer, network)) {
    throw forbidden(`It is not allowed to create an interface on external network ${networkId}.`);
  }
  return { network, subnets: await subnetsOn(tx, [networkId]) };
}

/** Makes a port that a user asked for. It has the network's port security, and is in no group yet. */
export async function addPort(
  net: NetworkContext,
  tx: Transaction,
  caller: Caller,
  site: Site,
  request: NewPort,
  attachment: Attachment,
): Promise<PortColumns> {
  // On a shared network, a chosen address could pass for the gateway or for a neighbour.
  if (request.macAddress || request.fixedIps?.some(({ address }) => address !== undefined)) {
    authorize(caller, policy.port.setAddress, ownerOf(site.network));
  }
  const settings = inheritedSettings(site.network, attachment.device_owner);
  return makePort(net, tx, site, request, { ...attachment, ...settings });
}

/** Asks nobody's leave. Unless `columns` say otherwise, the port has no security, as a router's has none. */
export async function makePort(
  net: NetworkContext,
  tx: Transaction,
  { network, subnets }: Site,
  request: NewPort,
  columns: Attachment & Partial<PortColumns>,
): Promise<PortColumns> {
  const port: PortColumns = {
    network_id: network.id,
    mac_address: '',
    status: 'DOWN',
    wiring_fault: null,
    vnic_type: 'normal',
    node_id: null,
    node_link: 'off',
    boot_url: null,
    boot_mac: null,
    ...newStandardColumns(net.clock, request),
    id: clusteredUuid(net.clock.now()),
    ...NO_SETTINGS,
    ...columns,
  };
  port.mac_address = await chooseMac(network.id, request.macAddress ?? null, (mac) => {
    return insertPort(tx, { ...port, mac_address: mac });
  });
  await assignAddresses(tx, port, wishesFor(subnets, request.fixedIps));
  net.announce(tx, { ports: [port.id] });
  return port;
}

export async function removePorts(
  net: NetworkContext,
  tx: Transaction,
  ids: readonly string[],
): Promise<void> {
  await net.hooks.portsDeleting.run(tx, ids);
  await unbindPorts(net, tx, ids);
  await releaseAddresses(tx, ids);
  await deletePorts(tx, ids);
  net.announce(tx, { ports: ids });
}
