import { policy } from '../../identity/index.ts';
import { badRequest, type Caller, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { checkMetadataQuota } from '../quotas/index.ts';
import { MOST_TAGS } from '../wire.ts';
import { checkServer, detailsOf, type ServerDetails } from './lookup.ts';
import { checkState } from './rules.ts';
import { lockServer, type Server, tagsOf, updateServer } from './store.ts';
import { replaceTags } from './tag-store.ts';

export type Metadata = Readonly<Record<string, string>>;

export type ServerEdit = Partial<
  Pick<Server, 'name' | 'description' | 'hostname' | 'access_ip_v4' | 'access_ip_v6' | 'auto_disk_config'>
>;

async function lockOwn(tx: Transaction, caller: Caller, id: string): Promise<Server> {
  return checkServer(caller, policy.server.write, id, await lockServer(tx, id));
}

/** Only the record changes, so this is allowed in any state, and on a locked server. */
export function editServer(
  compute: Compute,
  caller: Caller,
  id: string,
  edit: ServerEdit,
): Promise<ServerDetails> {
  return compute.db.write(async (tx) => {
    const server = await lockOwn(tx, caller, id);
    const now = compute.clock.now();
    await updateServer(tx, id, now, edit);
    return detailsOf(compute, tx, { ...server, ...edit, updated_at: now });
  });
}

/** Stores and returns what `change` makes of the current metadata. */
export function changeMetadata(
  { db, clock }: Compute,
  caller: Caller,
  id: string,
  change: (current: Metadata) => Metadata,
): Promise<Metadata> {
  return db.write(async (tx) => {
    const server = await lockOwn(tx, caller, id);
    const current: Metadata = JSON.parse(server.metadata);
    const metadata = change(current);
    checkState(caller, server, 'changeMetadata');
    // A server above a lowered limit may still shed items.
    const count = Object.keys(metadata).length;
    if (count >= Object.keys(current).length)
      await checkMetadataQuota(tx, server.project_id, count, server.user_id);
    await updateServer(tx, id, clock.now(), { metadata: JSON.stringify(metadata) });
    return metadata;
  });
}

/** Stores what `change` makes of the current tags. */
export function changeTags(
  { db, clock }: Compute,
  caller: Caller,
  id: string,
  change: (current: readonly string[]) => readonly string[],
): Promise<{ before: readonly string[]; after: readonly string[] }> {
  return db.write(async (tx) => {
    checkState(caller, await lockOwn(tx, caller, id), 'changeTags');
    const before = (await tagsOf(tx, [id])).get(id) ?? [];
    const after = [...new Set(change(before))];
    if (after.length > MOST_TAGS)
      throw badRequest(`The number of tags exceeded the per-server limit ${MOST_TAGS}`);
    await replaceTags(tx, id, after);
    await updateServer(tx, id, clock.now(), {});
    return { before, after };
  });
}
