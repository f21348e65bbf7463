import { EventEmitter } from 'node:events';
import { type Caller, Hook } from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';
import { isReservationFlavor } from './tenure.ts';

export interface ReservationUse {
  readonly caller: Caller;
  readonly reservationId: string;
  readonly flavor: Flavor;
  readonly minCount: number;
  /** A handler lowers it to what the reservation may still have room for. */
  maxCount: number;
}

export interface FailedDeploy {
  readonly serverId: string;
  readonly reservationId: string;
  readonly nodeId: string;
}

/** How compute asks and tells the reservation module. */
export class BookingHooks {
  /** Servers are about to be made on a reservation. A handler may refuse. The calendar's lock is shared. */
  readonly using = new Hook<ReservationUse>();
  /** A reserved server has left a node that failed it, and is about to look for another. A handler may add one. */
  readonly deployFailed = new Hook<FailedDeploy>();
  /** After the commit that ends any server's action. */
  readonly events = new EventEmitter<{ actionEnded: [] }>();
  /** The names of the machines that leases put in the aggregate of this name. Nothing if it is the operator's. */
  keptHosts: (aggregateName: string) => string[] | undefined = () => undefined;

  /** Whether it is the flavor of a lease that has not ended. */
  keepsFlavor(flavor: Flavor): boolean {
    return isReservationFlavor(flavor) && this.keptHosts(flavor.id) !== undefined;
  }
}
