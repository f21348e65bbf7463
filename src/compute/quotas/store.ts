import type { Reader, Transaction } from '../../platform/index.ts';
import { countsInQuota } from '../bookings/tenure.ts';
import type { Flavor } from '../flavors/index.ts';
import {
  BUILT_IN_LIMITS,
  type Holder,
  type Limit,
  type Limits,
  type Quota,
  type ServerUsage,
} from './resources.ts';
import { sql } from './tables.ts';

const NO_USAGE: ServerUsage = { instances: 0, cores: 0, ram: 0 };

/** A later row wins. */
function overrideBuiltIns(rows: readonly Limit[]): Limits {
  const limits = { ...BUILT_IN_LIMITS };
  for (const { resource, amount } of rows) limits[resource] = amount;
  return limits;
}

export async function readDefaults(reader: Reader): Promise<Limits> {
  return overrideBuiltIns(await sql(reader).selectFrom('compute_default_limits').selectAll().execute());
}

/** With a user, that user's own limits take the place of the project's. */
export async function readLimits(reader: Reader, projectId: string, userId?: string): Promise<Limits> {
  const statement = `select resource, amount, 0 as precedence from compute_default_limits
    union all select resource, amount, 1 from compute_project_limits where project_id = ?
    order by precedence`;
  const rows = await reader.run<Limit>(statement, [projectId]);
  return overrideBuiltIns([...rows, ...(await readUserLimits(reader, projectId, userId))]);
}

export async function readUserLimits(
  reader: Reader,
  projectId: string,
  userId: string | undefined,
): Promise<Limit[]> {
  if (userId === undefined) return [];
  const statement = 'select resource, amount from compute_user_limits where project_id = ? and user_id = ?';
  return reader.run(statement, [projectId, userId]);
}

/**
 * Few users have limits of their own, so their servers are counted when needed. One that is being resized counts
 * with the larger of its two sizes.
 */
async function countUserUsage(reader: Reader, projectId: string, userId: string): Promise<ServerUsage> {
  const living = await sql(reader)
    .selectFrom('servers')
    .leftJoin('server_migrations as move', (join) =>
      join.onRef('move.server_id', '=', 'servers.id').on('move.source_id', 'is not', null),
    )
    .select(['flavor', 'old_flavor', 'new_flavor', 'tenure'])
    .where('servers.project_id', '=', projectId)
    .where('servers.user_id', '=', userId)
    .where('deleted_at', 'is', null)
    .execute();
  const servers = living.filter(countsInQuota);
  const usage = { instances: servers.length, cores: 0, ram: 0 };
  for (const server of servers) {
    const stored = [server.flavor, server.old_flavor, server.new_flavor].filter((json) => json !== null);
    const flavors = stored.map((json): Flavor => JSON.parse(json));
    usage.cores += Math.max(...flavors.map((flavor) => flavor.vcpus));
    usage.ram += Math.max(...flavors.map((flavor) => flavor.memoryMb));
  }
  return usage;
}

export async function readUsage(reader: Reader, projectId: string): Promise<ServerUsage> {
  const statement = 'select instances, cores, ram from compute_usage where project_id = ?';
  const [usage] = await reader.run<ServerUsage>(statement, [projectId]);
  return usage ?? NO_USAGE;
}

export async function readQuota(reader: Reader, { projectId, userId }: Holder): Promise<Quota> {
  const limits = await readLimits(reader, projectId, userId);
  if (userId === undefined) return { limits, usage: await readUsage(reader, projectId) };
  return { limits, usage: await countUserUsage(reader, projectId, userId) };
}

/** The quota with the usage that only reports need. */
export async function readStanding(reader: Reader, holder: Holder): Promise<Quota> {
  const { limits, usage } = await readQuota(reader, holder);
  let groups = sql(reader)
    .selectFrom('server_groups')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('project_id', '=', holder.projectId);
  if (holder.userId !== undefined) groups = groups.where('user_id', '=', holder.userId);
  const { count } = await groups.executeTakeFirstOrThrow();
  return { limits, usage: { ...usage, server_groups: count } };
}

export async function saveUsage(tx: Transaction, projectId: string, usage: ServerUsage): Promise<void> {
  const statement = `insert into compute_usage (project_id, instances, cores, ram) values (?, ?, ?, ?)
    on conflict (project_id) do update set instances = excluded.instances, cores = excluded.cores, ram = excluded.ram`;
  await tx.run(statement, [projectId, usage.instances, usage.cores, usage.ram]);
}

export async function saveDefaults(tx: Transaction, limits: readonly Limit[]): Promise<void> {
  if (limits.length === 0) return;
  await sql(tx)
    .insertInto('compute_default_limits')
    .values(limits)
    .onConflict((conflict) =>
      conflict.column('resource').doUpdateSet(({ ref }) => ({ amount: ref('excluded.amount') })),
    )
    .execute();
}

export async function saveLimits(
  tx: Transaction,
  { projectId, userId }: Holder,
  limits: readonly Limit[],
): Promise<void> {
  if (limits.length === 0) return;
  const table = userId === undefined ? 'compute_project_limits' : 'compute_user_limits';
  const owner = { project_id: projectId, ...(userId !== undefined && { user_id: userId }) };
  const key = Object.keys(owner) as (keyof typeof owner)[];
  await sql(tx)
    .insertInto(table)
    .values(limits.map((limit) => ({ ...owner, ...limit })))
    .onConflict((conflict) =>
      conflict.columns([...key, 'resource']).doUpdateSet(({ ref }) => ({ amount: ref('excluded.amount') })),
    )
    .execute();
}

/** A project's limits take those of its users with them. */
export async function removeLimits(tx: Transaction, { projectId, userId }: Holder): Promise<void> {
  const ofUsers = sql(tx).deleteFrom('compute_user_limits').where('project_id', '=', projectId);
  if (userId !== undefined) {
    await ofUsers.where('user_id', '=', userId).execute();
    return;
  }
  await ofUsers.execute();
  await sql(tx).deleteFrom('compute_project_limits').where('project_id', '=', projectId).execute();
}
