import type { Logger } from 'pino';
import type { Accounts } from '../../accounts.ts';
import type { HostNetwork } from '../../network/host-network.ts';
import type { ImageCache } from '../disks/image-cache.ts';
import type { Processor } from './processor.ts';
import type { QemuBuild } from './report.ts';
import type { VfioGroups } from './vfio.ts';

/** What all of a host's guests share. */
export interface QemuHost {
  /** Holds a directory for each guest. Only the agent can enter it. */
  readonly guestsDir: string;
  readonly qemu: QemuBuild;
  readonly processor: Processor;
  readonly accounts: Accounts;
  readonly images: ImageCache;
  readonly network: HostNetwork;
  readonly vfio: VfioGroups;
  readonly wiringTimeoutMs: number;
  readonly log: Logger;
}
