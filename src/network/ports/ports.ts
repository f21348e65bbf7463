import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  groupBy,
  type Page,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { type AddressRow, addressesOf } from '../addresses/store.ts';
import { changeBinding, changedVnicType } from '../bindings/by-hand.ts';
import { checkHostsEnforce } from '../bindings/older-agents.ts';
import type { NetworkContext } from '../context.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { ownerOf, type StandardRequest, viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { defaultGroupId } from '../security-groups/defaults.ts';
import { changeGroups, groupIdsOfPorts, holdGroups, joinGroups } from '../security-groups/members.ts';
import {
  changeAddresses,
  changeMac,
  checkDevice,
  checkServiceSettings,
  type PortChanges,
  refuseIfHeld,
} from './changes.ts';
import { addPort, loadSite, removePorts, UNATTACHED } from './lifecycle.ts';
import { applySettings, differsIn } from './settings.ts';
import * as store from './store.ts';

export type Port = store.PortRow & {
  readonly addresses: readonly AddressRow[];
  readonly groupIds: readonly string[];
};

export interface PortRequest extends StandardRequest, PortChanges {
  readonly networkId: string;
}

function ifDifferent<Value>(wanted: Value | undefined, current: Value): Value | undefined {
  return wanted === current ? undefined : wanted;
}

async function groupIdsOf(reader: Reader, portId: string): Promise<string[]> {
  return (await groupIdsOfPorts(reader, [portId])).get(portId) ?? [];
}

async function load(reader: Reader, caller: Caller, id: string): Promise<Port> {
  const row = await store.getPort(reader, viewerOf(caller, policy.port.read), id);
  return { ...row, addresses: await addressesOf(reader, [id]), groupIds: await groupIdsOf(reader, id) };
}

export async function lockForWrite(tx: Transaction, caller: Caller, id: string): Promise<store.PortRow> {
  const viewer = viewerOf(caller, policy.port.read);
  const unlocked = await store.getPort(tx, viewer, id);
  authorize(caller, policy.port.write, ownerOf(unlocked));
  await tx.lock('network', unlocked.network_id);
  return store.getPort(tx, viewer, id);
}

export class Ports {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  list(caller: Caller, listing: Listing, addressFilter: store.AddressFilter): Promise<Page<Port>> {
    const viewer = viewerOf(caller, policy.port.read);
    return this.#net.db.read(async (reader) => {
      const page = await store.listPorts(reader, viewer, listing, addressFilter);
      const ids = page.items.map((row) => row.id);
      const addresses = groupBy(await addressesOf(reader, ids), (address) => address.port_id);
      const groupIds = await groupIdsOfPorts(reader, ids);
      const items = page.items.map((row) => {
        return { ...row, addresses: addresses.get(row.id) ?? [], groupIds: groupIds.get(row.id) ?? [] };
      });
      return { ...page, items };
    });
  }

  show(caller: Caller, id: string): Promise<Port> {
    return this.#net.db.read((reader) => load(reader, caller, id));
  }

  create(caller: Caller, requests: readonly PortRequest[]): Promise<Port[]> {
    for (const request of requests) {
      authorize(caller, policy.port.write, request);
      if (request.host || Object.keys(request.profile ?? {}).length > 0) authorize(caller, policy.port.bind);
    }
    const networkIds = requests.map((request) => request.networkId);
    const groupIds = requests.flatMap((request) => request.groupIds ?? []);
    return this.#net.db.write(async (tx) => {
      await reserveQuota(tx, 'port', requests);
      await tx.lock('network', networkIds);
      await holdGroups(tx, groupIds);
      const ports: Port[] = [];
      for (const request of requests) ports.push(await this.#add(tx, caller, request));
      return ports;
    });
  }

  /** Sending a value that the port has already is no change, even on a port that a server holds. */
  update(caller: Caller, id: string, changes: PortChanges): Promise<Port> {
    const net = this.#net;
    if (changes.host !== undefined || changes.profile !== undefined) authorize(caller, policy.port.bind);
    return net.db.write(async (tx) => {
      const port = await lockForWrite(tx, caller, id);
      const site = await loadSite(tx, 'operator', port.network_id);
      const deviceId = ifDifferent(changes.deviceId, port.device_id);
      const deviceOwner = ifDifferent(changes.deviceOwner, port.device_owner);
      const mac = ifDifferent(changes.macAddress, port.mac_address);

      if (deviceId !== undefined || deviceOwner !== undefined) {
        refuseIfHeld(port, 'have its device_id or device_owner changed');
        await checkDevice(tx, caller, site.network, { deviceId, deviceOwner });
      }
      if (changes.fixedIps) await changeAddresses(tx, caller, site, port, changes.fixedIps);
      const macAddress =
        mac === undefined ? port.mac_address : await changeMac(tx, caller, site.network, port, mac);
      const groupIds = await groupIdsOf(tx, id);
      const settings = applySettings(
        caller,
        site.network,
        { ...port, mac_address: macAddress, groupIds },
        changes,
      );
      checkServiceSettings(port, settings);
      await store.updatePorts(net, tx, [id], {
        ...settings,
        name: changes.name,
        description: changes.description,
        device_id: deviceId,
        device_owner: deviceOwner,
        mac_address: macAddress,
        vnic_type: changedVnicType(port, changes),
      });
      await changeBinding(net, tx, await store.getPort(tx, 'operator', id), changes);
      await checkHostsEnforce(net, tx, port, settings);
      await net.hooks.portChanged.run(tx, id);
      // The groups come last, because the hook may lock networks.
      if (changes.groupIds) await changeGroups(tx, caller, port, groupIds, changes.groupIds);
      return load(tx, caller, id);
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      refuseIfHeld(await lockForWrite(tx, caller, id), 'be deleted');
      await removePorts(this.#net, tx, [id]);
    });
  }

  async #add(tx: Transaction, caller: Caller, request: PortRequest): Promise<Port> {
    const site = await loadSite(tx, viewerOf(caller, policy.network.read), request.networkId);
    await checkDevice(tx, caller, site.network, request);
    const { deviceId = '', deviceOwner = '', host, profile } = request;
    const attachment = { ...UNATTACHED, device_id: deviceId, device_owner: deviceOwner };
    const port = await addPort(this.#net, tx, caller, site, request, attachment);
    const { id } = port;
    const settings = applySettings(caller, site.network, { ...port, groupIds: [] }, request);
    if (differsIn(port, settings)) await store.completePort(tx, id, settings);
    if (request.vnicType === 'baremetal') await store.completePort(tx, id, { vnic_type: request.vnicType });
    if (request.groupIds) await changeGroups(tx, caller, port, [], request.groupIds);
    else if (settings.port_security_enabled) {
      await joinGroups(tx, id, [await defaultGroupId(this.#net, tx, port.project_id)]);
    }
    if (host || profile) await changeBinding(this.#net, tx, await store.getPort(tx, 'operator', id), request);
    return load(tx, caller, id);
  }
}
