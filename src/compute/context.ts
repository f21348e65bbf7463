import type { Fleet } from '../fleet/index.ts';
import type { BootImages } from '../image/index.ts';
import type { ServerPorts } from '../network/index.ts';
import type { Placement } from '../placement/index.ts';
import type { Platform } from '../platform/index.ts';

/** The platform, and the modules that a server is made from. */
export interface Compute extends Platform {
  readonly placement: Placement;
  readonly fleet: Fleet;
  readonly images: BootImages;
  readonly ports: ServerPorts;
}

/** Every host is in this one zone. */
export const DEFAULT_ZONE = 'nova';
