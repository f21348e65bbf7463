import { deviceAddressOf, deviceIdOf, type Host } from '../../fleet/index.ts';
import { conflict, notFound, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { beginCleaning } from './cleaning.ts';
import { type Device, deviceOf, needsCleaning } from './device.ts';
import { loadCleanings, loadServerIds } from './store.ts';
import type { CleaningRow } from './tables.ts';

export interface ListedDevice extends Device {
  readonly holder:
    | { readonly consumerId: string; readonly type: string | null; readonly serverId: string | undefined }
    | undefined;
  readonly cleaning: CleaningRow | undefined;
}

export interface DevicePlace {
  readonly host: string;
  readonly address: string;
}

function requireHost({ fleet }: Compute, name: string): Host {
  const host = fleet.directory.byName(name);
  if (!host) throw notFound(`Host ${name} could not be found.`);
  return host;
}

/** In the order of their hosts, then of their addresses. */
export function listDevices(compute: Compute, hostName: string | undefined): Promise<ListedDevice[]> {
  const { db, fleet, placement } = compute;
  const hosts = hostName === undefined ? fleet.directory.all() : [requireHost(compute, hostName)];
  return db.read(async (reader) => {
    const providers = await fleet.hosts.devices.of(reader, hosts);
    const ids = [...providers.keys()];
    const cleanings = await loadCleanings(reader, ids);
    const held = await placement.ledger.holdersOf(reader, ids);
    const consumerIds = held.map((holder) => holder.consumerId);
    const serverIds = await loadServerIds(reader, consumerIds);
    const holders = new Map(
      held.map((holder) => [holder.providerId, { ...holder, serverId: serverIds.get(holder.consumerId) }]),
    );

    const listed: ListedDevice[] = [];
    for (const [id, provider] of providers) {
      const device = deviceOf(compute, provider);
      if (device) listed.push({ ...device, holder: holders.get(id), cleaning: cleanings.get(id) });
    }
    return listed.sort((a, b) => a.host.number - b.host.number || a.address.localeCompare(b.address));
  });
}

/** Locks a device that nobody holds. */
async function lockIdleDevice(compute: Compute, tx: Transaction, place: DevicePlace): Promise<Device> {
  const host = requireHost(compute, place.host);
  const id = deviceIdOf(host, place.address);
  const isThere =
    deviceAddressOf(host, id) === place.address && (await compute.fleet.hosts.devices.of(tx, [host])).has(id);
  const device = isThere
    ? deviceOf(compute, await compute.placement.providers.lockForEdit(tx, id))
    : undefined;
  if (!device) throw notFound(`Host ${host.name} has no device ${place.address}.`);
  if (device.held) throw conflict(`The device ${place.address} of ${host.name} is in use.`);
  return device;
}

/** An operator's word that the device is clean. One that its host no longer reports is then forgotten. */
export function releaseDevice(compute: Compute, place: DevicePlace): Promise<void> {
  return compute.db.write(async (tx) => {
    const device = await lockIdleDevice(compute, tx, place);
    if (device.reserved) await compute.placement.providers.setDeviceReserved(tx, device.providerId, false);
    if (!device.present) await compute.placement.providers.delete(tx, 'berth', device.providerId);
  });
}

/** Asks the host to clean a device, as after a cleaning that failed. One that is under way is left to finish. */
export function cleanDevice(compute: Compute, place: DevicePlace): Promise<void> {
  return compute.db.write(async (tx) => {
    const device = await lockIdleDevice(compute, tx, place);
    const subject = `The device ${place.address} of ${place.host}`;
    if (!needsCleaning(device)) throw conflict(`${subject} needs no cleaning.`);
    if (!device.present) throw conflict(`${subject} is missing.`);
    if (!device.cleanable)
      throw conflict(`${subject} has no cleaning command. Clean it yourself, then release it.`);
    const cleaning = (await loadCleanings(tx, [device.providerId])).get(device.providerId);
    if (cleaning?.failure !== null) await beginCleaning(compute, tx, device);
  });
}
