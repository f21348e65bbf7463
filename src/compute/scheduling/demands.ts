import type { BootImage } from '../../image/index.ts';
import { badRequest, unsupported } from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';
import type { ServerUsage } from '../quotas/index.ts';

const GIB = 1024 ** 3;

/** The extra specs and image properties that change a guest, or where it goes, upstream. */
const ACTIVE_SPECS = [
  /^(hw|hw_rng|hw_video|os|quota|accel|pci_passthrough):/,
  /^(capabilities|aggregate_instance_extra_specs):/,
  /^(trait|resources)[\w-]*:/,
];
const ACTIVE_PROPERTIES = [
  /^(hw_|trait:|img_(signature|hv_|bdm_|block_device_mapping|mappings))/,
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

function refuseUnimplemented(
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

/** Throws a 400 unless a guest can be made of this flavor and image, just as they describe it. */
export function checkBootable(flavor: Flavor, image: BootImage): void {
  refuseUnimplemented('flavor extra spec', flavor.extraSpecs, ACTIVE_SPECS);
  refuseUnimplemented('image property', image.properties, ACTIVE_PROPERTIES);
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
