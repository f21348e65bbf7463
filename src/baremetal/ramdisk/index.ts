import type { Route } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { agentRamdisk } from './agent-ramdisk.ts';
import { agentRoutes } from './agent-routes.ts';
import { bootRoutes } from './boot-routes.ts';
import type { Ramdisk } from './ramdisk.ts';
import { Registration } from './registration.ts';
import { Sessions } from './sessions.ts';

export interface Ramdisks {
  readonly ramdisk: Ramdisk;
  /** For Ironic's API. */
  readonly apiRoutes: readonly Route[];
  /** Berth's own. */
  readonly routes: readonly Route[];
}

export function createRamdisks(bm: Baremetal): Ramdisks {
  const sessions = new Sessions(bm);
  const registration = new Registration(bm, sessions);
  return {
    ramdisk: agentRamdisk(bm, sessions),
    apiRoutes: agentRoutes(registration),
    routes: bootRoutes(bm, sessions, registration),
  };
}
