import type { Reader, Transaction } from '../../platform/index.ts';
import { BUILT_IN_LIMITS, type Limit, type Limits, type Quota, type ServerUsage } from './resources.ts';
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

export async function readLimits(reader: Reader, projectId: string): Promise<Limits> {
  const own = sql(reader)
    .selectFrom('compute_project_limits')
    .select(({ lit }) => ['resource', 'amount', lit<number>(1).as('precedence')])
    .where('project_id', '=', projectId);
  const rows = await sql(reader)
    .selectFrom('compute_default_limits')
    .select(({ lit }) => ['resource', 'amount', lit<number>(0).as('precedence')])
    .unionAll(own)
    .orderBy('precedence')
    .execute();
  return overrideBuiltIns(rows);
}

export async function readUsage(reader: Reader, projectId: string): Promise<ServerUsage> {
  const usage = await sql(reader)
    .selectFrom('compute_usage')
    .select(['instances', 'cores', 'ram'])
    .where('project_id', '=', projectId)
    .executeTakeFirst();
  return usage ?? NO_USAGE;
}

export async function readQuota(reader: Reader, projectId: string): Promise<Quota> {
  return { limits: await readLimits(reader, projectId), usage: await readUsage(reader, projectId) };
}

export async function saveUsage(tx: Transaction, projectId: string, usage: ServerUsage): Promise<void> {
  await sql(tx)
    .insertInto('compute_usage')
    .values({ project_id: projectId, ...usage })
    .onConflict((conflict) => conflict.column('project_id').doUpdateSet(usage))
    .execute();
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
  projectId: string,
  limits: readonly Limit[],
): Promise<void> {
  if (limits.length === 0) return;
  await sql(tx)
    .insertInto('compute_project_limits')
    .values(limits.map((limit) => ({ project_id: projectId, ...limit })))
    .onConflict((conflict) =>
      conflict
        .columns(['project_id', 'resource'])
        .doUpdateSet(({ ref }) => ({ amount: ref('excluded.amount') })),
    )
    .execute();
}

export async function removeLimits(tx: Transaction, projectId: string): Promise<void> {
  await sql(tx).deleteFrom('compute_project_limits').where('project_id', '=', projectId).execute();
}
