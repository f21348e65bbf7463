import type { BootImage } from '../../image/index.ts';
import { badRequest, unsupported } from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';
import type { ServerUsage } from '../quotas/index.ts';

const GIB = 1024 ** 3;

/** The extra specs and image properties that change a guest, or where it goes, upstream. */
const ACTIVE_SPEC =
  /^(hw|hw_rng|hw_video|os|quota|accel|pci_passthrough|capabilities|aggregate_instance_extra_specs|(trait|resources)[\w-]*):/;
const ACTIVE_PROPERTY =
  /^(hw_|trait:|img_(signature|hv_)|(architecture|hypervisor_type|os_secure_boot|kernel_id|ramdisk_id)$)/;

/** Those that ask for what every guest gets anyway. */
const USUAL_SETTINGS: Readonly<Record<string, string>> = {
  'hw:cpu_policy': 'shared',
  architecture: 'x86_64',
  hw_architecture: 'x86_64',
  hw_disk_bus: 'virtio',
  hw_vif_model: 'virtio',
  hw_firmware_type: 'bios',
  hypervisor_type: 'qemu',
};

function refuseUnimplemented(kind: string, settings: Readonly<Record<string, string>>, active: RegExp): void {
  for (const [key, value] of Object.entries(settings)) {
    if (active.test(key) && USUAL_SETTINGS[key] !== value) throw unsupported(`the ${kind} ${key}=${value}`);
  }
}

/** Throws a 400 unless a guest can be made of this flavor and image, just as they describe it. */
export function checkBootable(flavor: Flavor, image: BootImage): void {
  refuseUnimplemented('flavor extra spec', flavor.extraSpecs, ACTIVE_SPEC);
  refuseUnimplemented('image property', image.properties, ACTIVE_PROPERTY);
  if (flavor.memoryMb < image.minRamMb) {
    throw badRequest(`Flavor's memory is too small for requested image, which needs ${image.minRamMb} MB.`);
  }
  const neededBytes = Math.max(image.virtualSizeBytes, image.minDiskGb * GIB);
  if (flavor.rootDiskGb > 0 && flavor.rootDiskGb * GIB < neededBytes) {
    throw badRequest(
      `Flavor's disk is too small for requested image, which needs ${Math.ceil(neededBytes / GIB)} GB.`,
    );
  }
}

/** A flavor with no root disk gets one the size of the image, and the ledger counts that too. */
export function resourcesOf(flavor: Flavor, image: { virtualSizeBytes: number }): Record<string, number> {
  const rootDiskGb = flavor.rootDiskGb || Math.max(1, Math.ceil(image.virtualSizeBytes / GIB));
  return {
    VCPU: flavor.vcpus,
    MEMORY_MB: flavor.memoryMb,
    DISK_GB: rootDiskGb + flavor.ephemeralDiskGb + Math.ceil(flavor.swapMb / 1024),
  };
}

export function quotaUsageOf(flavor: Flavor, count: number): ServerUsage {
  return { instances: count, cores: count * flavor.vcpus, ram: count * flavor.memoryMb };
}
