import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  groupBy,
  type Page,
  type Platform,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { type AddressRow, addressesOf } from '../addresses/store.ts';
import { bindToNamedHost, type FindLiveHost } from '../bindings/bindings.ts';
import { deleteBindings } from '../bindings/store.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { ownerOf, type StandardRequest, viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { changeAddresses, changeMac, checkDevice, type PortChanges, refuseIfHeld } from './changes.ts';
import { addPort, loadSite, removePorts, UNATTACHED } from './lifecycle.ts';
import * as store from './store.ts';

export type Port = store.PortRow & { readonly addresses: readonly AddressRow[] };

export interface PortRequest extends StandardRequest, PortChanges {
  readonly networkId: string;
}

function ifDifferent<Value>(wanted: Value | undefined, current: Value): Value | undefined {
  return wanted === current ? undefined : wanted;
}

async function load(reader: Reader, caller: Caller, id: string): Promise<Port> {
  const row = await store.getPort(reader, viewerOf(caller, policy.port.read), id);
  return { ...row, addresses: await addressesOf(reader, [id]) };
}

async function lockForWrite(tx: Transaction, caller: Caller, id: string): Promise<store.PortRow> {
  const viewer = viewerOf(caller, policy.port.read);
  const unlocked = await store.getPort(tx, viewer, id);
  authorize(caller, policy.port.write, ownerOf(unlocked));
  await tx.lock('network', unlocked.network_id);
  return store.getPort(tx, viewer, id);
}

export class Ports {
  readonly #platform: Platform;
  readonly #findLiveHost: FindLiveHost;

  constructor(platform: Platform, findLiveHost: FindLiveHost) {
    this.#findLiveHost = findLiveHost;
    this.#platform = platform;
  }

  list(caller: Caller, listing: Listing, addressFilter: store.AddressFilter): Promise<Page<Port>> {
    const viewer = viewerOf(caller, policy.port.read);
    return this.#platform.db.read(async (reader) => {
      const page = await store.listPorts(reader, viewer, listing, addressFilter);
      const ids = page.items.map((row) => row.id);
      const addresses = groupBy(await addressesOf(reader, ids), (address) => address.port_id);
      return {
        ...page,
        items: page.items.map((row) => ({ ...row, addresses: addresses.get(row.id) ?? [] })),
      };
    });
  }

  show(caller: Caller, id: string): Promise<Port> {
    return this.#platform.db.read((reader) => load(reader, caller, id));
  }

  create(caller: Caller, requests: readonly PortRequest[]): Promise<Port[]> {
    for (const request of requests) {
      authorize(caller, policy.port.write, request);
      if (request.host) authorize(caller, policy.port.bind);
    }
    const networkIds = requests.map((request) => request.networkId);
    return this.#platform.db.write(async (tx) => {
      await reserveQuota(tx, 'port', requests);
      await tx.lock('network', networkIds);
      const ports: Port[] = [];
      for (const request of requests) ports.push(await this.#add(tx, caller, request));
      return ports;
    });
  }

  /** Sending a value that the port has already is no change, even on a port that a server holds. */
  update(caller: Caller, id: string, changes: PortChanges): Promise<Port> {
    const { db, clock } = this.#platform;
    if (changes.host !== undefined) authorize(caller, policy.port.bind);
    return db.write(async (tx) => {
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
      if (changes.host !== undefined) await this.#changeHost(tx, port, changes.host);
      await store.updatePorts(tx, clock, [id], {
        name: changes.name,
        description: changes.description,
        device_id: deviceId,
        device_owner: deviceOwner,
        mac_address: mac === undefined ? undefined : await changeMac(tx, caller, site.network, port, mac),
      });
      return load(tx, caller, id);
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#platform.db.write(async (tx) => {
      refuseIfHeld(await lockForWrite(tx, caller, id), 'be deleted');
      await removePorts(tx, [id]);
    });
  }

  async #add(tx: Transaction, caller: Caller, request: PortRequest): Promise<Port> {
    const site = await loadSite(tx, viewerOf(caller, policy.network.read), request.networkId);
    await checkDevice(tx, caller, site.network, request);
    const { deviceId = '', deviceOwner = '', host } = request;
    const attachment = { ...UNATTACHED, device_id: deviceId, device_owner: deviceOwner };
    const id = await addPort(tx, this.#platform.clock, caller, site, request, attachment);
    if (host) await bindToNamedHost(tx, { id, network_id: site.network.id }, host, this.#findLiveHost);
    return load(tx, caller, id);
  }

  /** Naming the same host again is how a failed binding is retried. */
  async #changeHost(tx: Transaction, port: store.PortRow, host: string | null): Promise<void> {
    if (host === port.host && port.failure === null) return;
    refuseIfHeld(port, 'be rebound');
    if (host === null) await deleteBindings(tx, [port.id]);
    else await bindToNamedHost(tx, port, host, this.#findLiveHost);
  }
}
