import { policy } from '../../identity/index.ts';
import { allows, type Caller, type Reader } from '../../platform/index.ts';
import { sql } from '../schema.ts';

/** A server's `hints`, as stored. Each is a list of servers' ids. */
export interface Hints {
  readonly sameHost?: readonly string[] | undefined;
  readonly differentHost?: readonly string[] | undefined;
}

/** A server that the caller may not see counts as one that is on no host, so that hints tell nothing about it. */
export async function storedHints(reader: Reader, caller: Caller, hints: Hints): Promise<string | null> {
  const { sameHost, differentHost } = hints;
  const ids = [...(sameHost ?? []), ...(differentHost ?? [])];
  if (ids.length === 0) return null;
  const named = await sql(reader)
    .selectFrom('servers')
    .select(['id', 'project_id'])
    .where('id', 'in', ids)
    .execute();
  const visible = named.filter((server) =>
    allows(caller, policy.server.read, { projectId: server.project_id }),
  );
  const isVisible = (id: string): boolean => visible.some((server) => server.id === id);
  const kept: Hints = {
    sameHost: sameHost?.filter(isVisible),
    differentHost: differentHost?.filter(isVisible),
  };
  return JSON.stringify(kept);
}
