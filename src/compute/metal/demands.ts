import { bootModeOf, capabilitiesOf, type Json, type Node } from '../../baremetal/index.ts';
import type { Group } from '../../placement/index.ts';
import { badRequest, unsupported } from '../../platform/index.ts';
import { ownSpecsOf } from '../bookings/tenure.ts';
import type { Flavor } from '../flavors/index.ts';
import { checkImageFits, refuseUnimplemented } from '../scheduling/demands.ts';
import { askedGroupsOf, GIB } from '../scheduling/needs.ts';
import type { StoredImage } from '../servers/store.ts';

const GUEST_CLASSES = ['VCPU', 'MEMORY_MB', 'DISK_GB'];
const CAPABILITY = 'capabilities:';
const FOR_GUESTS = [/^(hw|hw_rng|hw_video|os|quota|accel|pci_passthrough|aggregate_instance_extra_specs):/];
/** An image's `hw_` properties describe virtual hardware, and so ask nothing of a node. */
const BEYOND_WHOLE_DISKS = [
  /^img_(signature|bdm_|block_device_mapping|mappings)/,
  /^(kernel_id|ramdisk_id|block_device_mapping|bdm_v2|mappings|os_secure_boot|os_command_line)$/,
];

/** As in Nova, such a flavor claims nothing but a node. Its sizes are for show, and for quotas. */
export function isMetalFlavor({ extraSpecs }: Flavor): boolean {
  return GUEST_CLASSES.every((name) => extraSpecs[`resources:${name}`]?.trim() === '0');
}

/** One unit of one class, and traits. */
export function nodeGroupOf(flavor: Flavor, image: StoredImage): Group {
  const [group, ...others] = askedGroupsOf(flavor, image);
  const amounts = [...(group?.resources.values() ?? [])];
  if (group?.suffix !== '' || others.length > 0 || amounts.length !== 1 || amounts[0] !== 1) {
    throw badRequest(
      'A bare-metal flavor asks for exactly one node, as resources:CUSTOM_<CLASS>=1, and has no numbered groups.',
    );
  }
  return group;
}

function capabilitiesAskedBy({ extraSpecs }: Flavor): [name: string, value: string][] {
  const specs = Object.entries(extraSpecs).filter(([key]) => key.startsWith(CAPABILITY));
  return specs.map(([key, value]) => [key.slice(CAPABILITY.length), value]);
}

/** Throws a 400 unless a node can be deployed with this flavor and image, just as they describe it. */
export function checkDeployable(flavor: Flavor, image: StoredImage): void {
  refuseUnimplemented('bare-metal flavor extra spec', ownSpecsOf(flavor), FOR_GUESTS);
  refuseUnimplemented('bare-metal image property', image.properties ?? {}, BEYOND_WHOLE_DISKS);
  if (flavor.ephemeralDiskGb > 0 || flavor.swapMb > 0)
    throw unsupported('an ephemeral disk or swap on a node');
  const comparison = capabilitiesAskedBy(flavor).find(([, value]) => /^(s?[<>=!])/.test(value));
  if (comparison)
    throw unsupported(`the comparison in the flavor extra spec ${CAPABILITY}${comparison.join('=')}`);
  checkImageFits(flavor, image);
  nodeGroupOf(flavor, image);
}

/** What the ledger cannot tell of whether a node suits, as it would follow "3 nodes". */
export function whyUnsuited(node: Node, flavor: Flavor, image: StoredImage): string | undefined {
  const has = capabilitiesOf(node.properties);
  const lacking = capabilitiesAskedBy(flavor).find(([name, value]) => String(has[name]) !== value);
  if (lacking) return `lack the capability ${lacking.join('=')}`;

  const {
    hw_firmware_type: firmware,
    hw_architecture,
    architecture = hw_architecture,
  } = image.properties ?? {};
  const { local_gb: diskGb, cpu_arch: nodeArchitecture = architecture } = node.properties;
  if (firmware && (bootModeOf(node) ?? firmware) !== firmware) return `lack the firmware ${firmware}`;
  if (architecture && nodeArchitecture !== architecture) return `lack the architecture ${architecture}`;
  const isTooSmall = Number(diskGb) > 0 && Number(diskGb) * GIB < image.virtualSizeBytes;
  return isTooSmall ? 'have too small a disk for the image' : undefined;
}

/** A node's `instance_info`, as Nova would write it. Its traits choose the deploy templates. */
export function instanceInfoOf(flavor: Flavor, image: StoredImage): Json {
  return {
    image_source: image.id,
    root_gb: String(flavor.rootDiskGb),
    vcpus: String(flavor.vcpus),
    memory_mb: String(flavor.memoryMb),
    traits: nodeGroupOf(flavor, image).traits.required.flat(),
  };
}
