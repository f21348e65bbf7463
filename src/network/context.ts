import type { Fleet } from '../fleet/index.ts';
import type { Hook, Platform, Transaction } from '../platform/index.ts';
import type { BindingRow } from './bindings/store.ts';
import type { SegmentRanges } from './segments/ranges.ts';
import type { SegmentRow } from './segments/store.ts';

/** Ids of what has changed, come or gone. */
export interface Subjects {
  readonly ports?: readonly string[];
  /** For their subnets, MTU and tunnel peers. */
  readonly networks?: readonly string[];
  /** For their rules. A change of membership is a change of the port. */
  readonly groups?: readonly string[];
  readonly routers?: readonly string[];
}

export interface Carrying {
  readonly segment: SegmentRow;
  readonly host: string;
  /** True for the segment's first binding on the host, and false after its last. */
  readonly carried: boolean;
}

/** How the module's core tells the parts that build on it. Port and network handlers hold the network's lock. */
export interface NetworkHooks {
  /** After a user has changed the port with this id. */
  readonly portChanged: Hook<string>;
  readonly portsDeleting: Hook<readonly string[]>;
  /** Before the check that the network with this id has no ports. */
  readonly networkDeleting: Hook<string>;
  /** It may run at the end of a boot, so its handlers take no lock. */
  readonly carrying: Hook<Carrying>;
  /** These bindings have come or gone. Its handlers take no lock either. */
  readonly rebound: Hook<readonly BindingRow[]>;
  /** The hosts of these names have connected, been changed or been deleted. It holds only `network` locks. */
  readonly hostsChanged: Hook<readonly string[]>;
  /** A switch has been called about the ports of the nodes with these ids. */
  readonly accessChanged: Hook<readonly string[]>;
}

/** What every part of the module is given. */
export interface NetworkContext extends Platform {
  readonly fleet: Fleet;
  readonly ranges: SegmentRanges;
  readonly hooks: NetworkHooks;
  /** After the commit, the hosts that these concern are sent their new state. */
  announce(tx: Transaction, subjects: Subjects): void;
}
