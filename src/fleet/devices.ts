import {
  type DeviceState,
  deviceStateOf,
  isDevice,
  isLabelled,
  type Placement,
  type Provider,
} from '../placement/index.ts';
import type { Reader, Transaction } from '../platform/index.ts';
import type { PciDevice } from '../protocol/index.ts';
import { deviceClassOf, deviceIdOf, deviceNameOf } from './device-names.ts';
import type { Host } from './directory.ts';

type Reporter = Pick<Host, 'name' | 'providerId' | 'report'>;

function reportedBy(host: Reporter): Map<string, PciDevice> {
  return new Map(host.report.devices?.map((device) => [deviceIdOf(host, device.address), device]));
}

/** Whether a device that is new to its slot may have been in a guest. `departed` are the host's that have gone. */
function mayBeDirty(id: string, device: PciDevice, departed: ReadonlyMap<string, DeviceState>): boolean {
  // The last holder of the slot may have been started with this card in it.
  if (device.oneTimeUse && departed.get(id)?.present === false) return true;
  // A dirty card may be back at another address.
  return [...departed.values()].some(
    (gone) => gone.oneTimeUse && gone.reserved && gone.resourceClass === deviceClassOf(device),
  );
}

/** Keeps a provider below each host for each of its devices. The caller of a change holds the host's lock. */
export class HostDevices {
  readonly #providers: Placement['providers'];

  constructor({ providers }: Placement) {
    this.#providers = providers;
  }

  /** By id, with those that their hosts no longer report. */
  async of(reader: Reader, hosts: readonly Pick<Host, 'providerId'>[]): Promise<Map<string, Provider>> {
    const rootIds = hosts.map((host) => host.providerId);
    const children = await this.#providers.find(reader, await this.#providers.childIds(reader, rootIds));
    return new Map([...children].filter(([, child]) => isDevice(child)));
  }

  /** Takes the locks that come before any provider's, also for `otherNames`. */
  async prepare(tx: Transaction, host: Reporter, otherNames: readonly string[] = []): Promise<void> {
    const devices = host.report.devices ?? [];
    const names = devices.map(({ address }) => deviceNameOf(host, address));
    await this.#providers.prepare(tx, [...otherNames, ...names], [...new Set(devices.map(deviceClassOf))]);
  }

  async sync(tx: Transaction, host: Reporter): Promise<void> {
    const reported = reportedBy(host);
    const knownIds = [...(await this.of(tx, [host])).keys()];
    if (reported.size === 0 && knownIds.length === 0) return;
    await this.prepare(tx, host);
    await tx.lock('provider', [host.providerId, ...knownIds, ...reported.keys()]);
    const known = await this.#providers.find(tx, knownIds);

    const arrivals = new Map(reported);
    const departed = new Map<string, DeviceState>();
    for (const [id, provider] of known) {
      const state = deviceStateOf(provider);
      const device = reported.get(id);
      if (device && deviceClassOf(device) === state.resourceClass) {
        arrivals.delete(id);
        await this.#confirm(tx, id, state, device);
        continue;
      }
      departed.set(id, state);
      // Another kind of card in its slot has to wait until the holder has gone.
      if (state.held) arrivals.delete(id);
      if (!arrivals.has(id)) await this.#markMissing(tx, provider);
    }

    for (const [id, device] of arrivals) {
      const name = deviceNameOf(host, device.address);
      if (!known.has(id)) await this.#providers.create(tx, 'berth', { id, name, parentId: host.providerId });
      await this.#describe(tx, id, device);
      if (mayBeDirty(id, device, departed)) await this.#providers.setDeviceReserved(tx, id, true);
    }
  }

  async #confirm(tx: Transaction, id: string, state: DeviceState, device: PciDevice): Promise<void> {
    if (!state.present || state.oneTimeUse !== device.oneTimeUse) await this.#describe(tx, id, device);
  }

  async #describe(tx: Transaction, id: string, device: PciDevice): Promise<void> {
    const facts = { resourceClass: deviceClassOf(device), oneTimeUse: device.oneTimeUse, present: true };
    await this.#providers.describeDevice(tx, id, facts);
  }

  /** Its provider goes only if that loses nothing: no holder, no reservation, and nothing that an operator added. */
  async #markMissing(tx: Transaction, provider: Provider): Promise<void> {
    const state = deviceStateOf(provider);
    const hasChildren = (await this.#providers.childIds(tx, [provider.id])).length > 0;
    if (!state.held && !state.reserved && !isLabelled(provider) && !hasChildren) {
      await this.#providers.delete(tx, 'berth', provider.id);
    } else if (state.present) {
      await this.#providers.describeDevice(tx, provider.id, { ...state, present: false });
    }
  }
}
