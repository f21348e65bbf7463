import { bridge } from './bridge.ts';
import type { Mechanism } from './mechanism.ts';
import { ovs } from './ovs.ts';

/** In the order in which they are asked. */
export const MECHANISMS: readonly Mechanism[] = [bridge, ovs];
