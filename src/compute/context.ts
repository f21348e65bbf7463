import type { Baremetal } from '../baremetal/index.ts';
import type { Fleet } from '../fleet/index.ts';
import type { BootImages } from '../image/index.ts';
import type { ServerPorts } from '../network/index.ts';
import type { Placement } from '../placement/index.ts';
import type { Platform, Route } from '../platform/index.ts';
import type { Zones } from './aggregates/zones.ts';
import type { BookingHooks } from './bookings/hooks.ts';
import type { DeviceSettings } from './devices/index.ts';

export { DEFAULT_ZONE } from './aggregates/zones.ts';

export interface ComputeSettings {
  /** Whether a server goes to the emptiest host, which is the default, or to the fullest that has room. */
  readonly scheduling?: 'spread' | 'pack' | undefined;
  readonly devices?: DeviceSettings | undefined;
}

/** The platform, and the modules that a server is made from. */
export interface Compute extends Platform {
  readonly placement: Placement;
  readonly fleet: Fleet;
  readonly images: BootImages;
  readonly ports: ServerPorts;
  readonly baremetal: Baremetal;
  readonly zones: Zones;
  readonly bookings: BookingHooks;
  readonly settings: ComputeSettings;
}

/** Routes of Nova's API, and Berth's own with their whole paths. */
export interface RouteSets {
  readonly nova: readonly Route[];
  readonly own: readonly Route[];
}
