import type { Logger } from 'pino';
import type { NetworkState, PortReport } from '../../protocol/index.ts';
import type { Accounts } from '../accounts.ts';

/**
 * The first letters of the interfaces by which services join a segment's bridge. A service makes and removes its
 * own, in `OWN_GROUP`. The firewall trusts what comes from them.
 */
export const LEG_PREFIX = { dhcp: 'bdh', tftp: 'btf', router: 'brt', replica: 'bdr' } as const;

export interface ServiceOptions {
  /** For this service alone. It may not exist yet. */
  readonly dir: string;
  readonly accounts: Accounts;
  readonly log: Logger;
}

/** Something that runs on top of the segments' bridges, and outlives the agent. */
export interface NetworkService {
  /**
   * Brings the service in step with the state, repairs what has died, and removes what is no longer wanted.
   * `bridges` has the name of each segment's bridge that is ready, by segment id. Calls never overlap, and the
   * state does not change during one. One port's or network's fault is reported, and stops no other.
   */
  sync(state: NetworkState, bridges: ReadonlyMap<string, string>): Promise<PortReport[]>;
}
