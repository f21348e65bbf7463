import { policy } from '../../identity/index.ts';
import { authorize, type Caller, type Page, type Platform } from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';
import { flavorOf } from '../servers/store.ts';
import {
  type LaunchedServer,
  type Period,
  type Resize,
  resizesOf,
  serversAliveIn,
  type UsageFilter,
} from './store.ts';

const HOUR_MS = 3_600_000;

/** The time that a server spent with one flavor. */
export interface Stint {
  readonly flavor: Flavor;
  readonly hours: number;
}

export interface ServerUse {
  readonly server: LaunchedServer;
  readonly stints: readonly Stint[];
}

/** A new size counts from the request for the resize, which is when it is claimed. */
function stintsOf(server: LaunchedServer, resizes: readonly Resize[], period: Period): Stint[] {
  const end = Math.min(period.end, server.deleted_at ?? period.end);
  let start = Math.max(period.start, server.launched_at);
  const stints: Stint[] = [];
  for (const { at, from } of [...resizes, { at: end, from: flavorOf(server) }]) {
    const until = Math.min(at, end);
    if (until <= start) continue;
    stints.push({ flavor: from, hours: (until - start) / HOUR_MS });
    start = until;
  }
  return stints;
}

export function readUse({ db }: Platform, caller: Caller, filter: UsageFilter): Promise<Page<ServerUse>> {
  const { projectId } = filter;
  authorize(caller, projectId === undefined ? policy.usage.readAll : policy.usage.read, { projectId });
  return db.read(async (reader) => {
    const { items: servers, hasMore } = await serversAliveIn(reader, filter);
    const resizes = await resizesOf(
      reader,
      servers.map((server) => server.id),
    );
    const items = servers.map((server) => ({
      server,
      stints: stintsOf(server, resizes.get(server.id) ?? [], filter),
    }));
    return { items, hasMore };
  });
}
