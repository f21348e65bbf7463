import { isUnicastMac } from '../../network/index.ts';
import { quote } from '../bmc/quote.ts';
import type { Json } from '../nodes/node.ts';
import type { Findings } from './ramdisk.ts';
import type { Report } from './report.ts';

const GIB = 2 ** 30;
const MIB = 2 ** 20;
/** Without hints, the agent takes the smallest disk that has this much. */
const SMALLEST_ROOT_DISK = 4 * GIB;
const DISPLAY_CLASS = '03';
/** NVIDIA and AMD. A BMC's own screen is a display controller too, from other vendors. */
export const GPU_VENDORS = ['10de', '1002'];

/** What is kept of a ramdisk's report. */
export interface Inventory {
  readonly findings: Findings;
  readonly disks: readonly string[];
  readonly bootMode: 'bios' | 'uefi';
  /** The names of the agent's hardware managers. */
  readonly managers: readonly string[];
  readonly error: string | null;
}

/** The Ethernet addresses among them, once each. A report also has InfiniBand's, and those of tunnels. */
export function macsAmong(texts: readonly (string | null | undefined)[]): string[] {
  const macs = texts.map((text) => text?.toLowerCase() ?? '');
  return [...new Set(macs)].filter(isUnicastMac);
}

export function macsOf({ inventory }: Report): string[] {
  return macsAmong(inventory.interfaces.map((nic) => nic.mac_address));
}

export function bootMacOf({ inventory }: Report): string | undefined {
  return macsAmong([inventory.boot.pxe_interface])[0];
}

function localGbOf({ inventory }: Report): number {
  const sizes = inventory.disks.map(({ size }) => size).sort((a, b) => a - b);
  const size = sizes.find((bytes) => bytes >= SMALLEST_ROOT_DISK) ?? sizes.at(-1) ?? 0;
  // Ironic too keeps one GiB back, for the partition table and the config drive.
  return Math.max(0, Math.floor(size / GIB) - 1);
}

function gpusOf({ pci_devices: devices }: Report): Json {
  const gpus = (devices ?? []).filter(
    (device) => device.class.startsWith(DISPLAY_CLASS) && GPU_VENDORS.includes(device.vendor_id),
  );
  if (gpus.length === 0) return {};
  const models = gpus.map((gpu) => `${gpu.vendor_id}:${gpu.product_id}`);
  return { gpu_count: gpus.length, gpu_pci_id: [...new Set(models)].sort().join(',') };
}

function findingsOf(report: Report): Findings {
  const { cpu, memory } = report.inventory;
  return {
    properties: {
      cpus: cpu.count,
      cpu_arch: cpu.architecture,
      memory_mb: memory.physical_mb || Math.floor((memory.total ?? 0) / MIB),
      local_gb: localGbOf(report),
      ...gpusOf(report),
    },
    bootMac: bootMacOf(report),
  };
}

export function inventoryOf(report: Report): Inventory {
  return {
    findings: findingsOf(report),
    disks: report.inventory.disks.map(({ name }) => name),
    bootMode: report.inventory.boot.current_boot_mode,
    managers: report.configuration?.managers.map(({ name }) => name) ?? [],
    error: report.error ? quote(report.error, '') : null,
  };
}
