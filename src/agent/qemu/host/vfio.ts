import { chmod, chown, readlink, stat } from 'node:fs/promises';
import path from 'node:path';
import { type GuestSpec, PCI_ADDRESS } from '../../../protocol/index.ts';
import type { Account } from '../../accounts.ts';
import { unlessMissing } from '../../files.ts';

const ADDRESS = new RegExp(PCI_ADDRESS.pattern);

/** What QEMU pins beyond the guest's memory, such as its firmware and the devices' registers. */
const PINNED_MARGIN_MB = 1024;

export function checkDeviceAddress(address: string): void {
  if (!ADDRESS.test(address)) throw new Error('A PCI address is malformed.');
}

/** A device may write anywhere in its guest's memory at any time, so all of that is pinned. */
export function lockedBytesOf({ devices = [], memoryMb }: GuestSpec): number | undefined {
  return devices.length === 0 ? undefined : (memoryMb + PINNED_MARGIN_MB) * 2 ** 20;
}

/** Throws for a guest whose state is partly in hardware, where QEMU cannot save it. */
export function requireNoDevices({ devices = [] }: GuestSpec, wish: string): void {
  if (devices.length > 0) throw new Error(`A guest with PCI devices cannot be ${wish}.`);
}

/** Lends IOMMU groups to guests' accounts. QEMU opens a group by its path, and takes no descriptor for it. */
export class VfioGroups {
  readonly #root: string;

  /** `root` holds `sys` and `dev`. */
  constructor(root = '/') {
    this.#root = root;
  }

  async grant(addresses: readonly string[], account: Account): Promise<void> {
    for (const address of addresses) {
      const driver = await this.#linkOf(address, 'driver');
      if (driver !== 'vfio-pci')
        throw new Error(`The host has no device ${address} that is bound to vfio-pci.`);
      const group = await this.#groupOf(address);
      if (!group) throw new Error(`Device ${address} has no IOMMU group. Turn the host's IOMMU on.`);
      if (group.uid !== 0 && group.uid !== account.uid) {
        throw new Error(`The IOMMU group of device ${address} is in use by uid ${group.uid}.`);
      }
      await chmod(group.file, 0o600);
      await chown(group.file, account.uid, 0);
    }
  }

  /** Leaves alone a group that has passed to another guest since. */
  async revoke(addresses: readonly string[], account: Account): Promise<void> {
    for (const address of addresses.filter((address) => ADDRESS.test(address))) {
      const group = await this.#groupOf(address);
      if (group?.uid === account.uid) await chown(group.file, 0, 0);
    }
  }

  async #groupOf(address: string): Promise<{ file: string; uid: number } | undefined> {
    const number = await this.#linkOf(address, 'iommu_group');
    if (number === undefined) return undefined;
    const file = path.join(this.#root, 'dev/vfio', number);
    const status = await unlessMissing(stat(file));
    return status && { file, uid: status.uid };
  }

  async #linkOf(address: string, name: string): Promise<string | undefined> {
    checkDeviceAddress(address);
    const target = await unlessMissing(readlink(path.join(this.#root, 'sys/bus/pci/devices', address, name)));
    return target && path.basename(target);
  }
}
