import type { BootImages } from '../image/index.ts';
import type { Placement } from '../placement/index.ts';
import type { Platform } from '../platform/index.ts';
import type { NodeConsoles } from './console/node-consoles.ts';
import type { Hardware } from './hardware.ts';
import type { NodeNetworks } from './networking/node-networks.ts';
import type { Nodes } from './nodes/nodes.ts';
import type { PowerSwitch } from './power/switching.ts';

export interface BaremetalSettings {
  /** The name or id of the flat or VLAN network on which nodes boot the ramdisk. */
  readonly provisioningNetwork?: string | undefined;
  /** Berth's own address, as a node on that network reaches it. */
  readonly provisioningUrl?: string | undefined;
  /** Files on the control plane's machine. */
  readonly deployKernel?: string | undefined;
  readonly deployRamdisk?: string | undefined;
  /** Added to the ramdisk's kernel command line. */
  readonly kernelParameters?: string | undefined;
  /** How disks are erased between tenants. The default is `quick`. */
  readonly erase?: 'quick' | 'full' | undefined;
  readonly powerCheckMs?: number | undefined;
  /** For each step of a deploy, cleaning or inspection, but a full erase. */
  readonly stepTimeoutMs?: number | undefined;
}

/** What every part of the module is given. */
export interface Baremetal extends Platform {
  readonly settings: BaremetalSettings;
  readonly placement: Placement;
  readonly images: BootImages;
  readonly nodes: Nodes;
  readonly hardware: Hardware;
  readonly powerSwitch: PowerSwitch;
  readonly consoles: NodeConsoles;
  readonly networks: NodeNetworks;
}
