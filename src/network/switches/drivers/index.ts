import type { DriverFactory } from './driver.ts';
import { ovs } from './ovs.ts';
import { ssh } from './ssh.ts';

/** By the name that a plan gives as `driver`. */
export const DRIVERS: ReadonlyMap<string, DriverFactory> = new Map(Object.entries({ ovs, ssh }));
