import { badRequest, unsupported } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';
import type { ServerUsage } from '../quotas/index.ts';
import type { StoredImage } from '../servers/store.ts';
import { metadataWishesOf } from './aggregate-rules.ts';
import { GIB, needsOf } from './needs.ts';

/** The extra specs and image properties that change a guest, or where it goes, upstream. */
const ACTIVE_SPECS = [/^(hw|hw_rng|hw_video|os|quota|accel|capabilities):/, /^pci_passthrough:(?!alias$)/];
const ACTIVE_PROPERTIES = [
  /^(hw_|img_(signature|hv_|bdm_|block_device_mapping|mappings))/,
  /^(architecture|hypervisor_type|vm_mode|kernel_id|ramdisk_id)$/,
  /^(block_device_mapping|bdm_v2|mappings)$/,
  /^os_(secure_boot|command_line|shutdown_timeout|require_quiesce)$/,
];

/** Those that ask for what every guest gets anyway. */
const USUAL_SETTINGS: Readonly<Record<string, string>> = {
  'hw:cpu_policy': 'shared',
  architecture: 'x86_64',
  hw_architecture: 'x86_64',
  hw_disk_bus: 'virtio',
  hw_vif_model: 'virtio',
  hw_firmware_type: 'bios',
  hw_rng_model: 'virtio',
  hw_qemu_guest_agent: 'no',
  hw_machine_type: 'pc',
  hypervisor_type: 'qemu',
  vm_mode: 'hvm',
  os_secure_boot: 'disabled',
  os_require_quiesce: 'no',
  os_shutdown_timeout: '60',
};

export function refuseUnimplemented(
  kind: string,
  settings: Readonly<Record<string, string>>,
  active: readonly RegExp[],
): void {
  for (const [key, value] of Object.entries(settings)) {
    const isActive = active.some((pattern) => pattern.test(key));
    if (isActive && USUAL_SETTINGS[key] !== value.toLowerCase())
      throw unsupported(`the ${kind} ${key}=${value}`);
  }
}

export function checkImageFits(flavor: Flavor, image: StoredImage): void {
  const { minRamMb = 0, minDiskGb = 0 } = image;
  if (flavor.memoryMb < minRamMb) {
    throw badRequest(`Flavor's memory is too small for requested image, which needs ${minRamMb} MB.`);
  }
  const neededBytes = Math.max(image.virtualSizeBytes, minDiskGb * GIB);
  if (flavor.rootDiskGb > 0 && flavor.rootDiskGb * GIB < neededBytes) {
    throw badRequest(
      `Flavor's disk is too small for requested image, which needs ${Math.ceil(neededBytes / GIB)} GB.`,
    );
  }
}

/** Throws a 400 unless a guest can be made of this flavor and image, just as they describe it. */
export function checkBootable(compute: Compute, flavor: Flavor, image: StoredImage): void {
  refuseUnimplemented('flavor extra spec', flavor.extraSpecs, ACTIVE_SPECS);
  refuseUnimplemented('image property', image.properties ?? {}, ACTIVE_PROPERTIES);
  checkImageFits(flavor, image);
  // Reading these refuses the ones that are malformed.
  needsOf(compute, flavor, image);
  metadataWishesOf(flavor);
}

export function quotaUsageOf(flavor: Flavor, count: number): ServerUsage {
  return { instances: count, cores: count * flavor.vcpus, ram: count * flavor.memoryMb };
}
