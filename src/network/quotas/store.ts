import type { Reader, Transaction } from '../../platform/index.ts';
import { type QuotaResource, sql } from '../schema.ts';
import { countPorts } from './port-counts.ts';

export type Limits = Record<QuotaResource, number>;

/** Only the limits that were set for the project. */
export async function findLimits(reader: Reader, projectId: string): Promise<Partial<Limits>> {
  const statement = 'select resource, hard_limit from network_quotas where project_id = ?';
  const rows = await reader.run<{ resource: QuotaResource; hard_limit: number }>(statement, [projectId]);
  return Object.fromEntries(rows.map((row) => [row.resource, row.hard_limit]));
}

export async function countUsed(reader: Reader, projectId: string, resource: QuotaResource): Promise<number> {
  if (resource === 'port') return countPorts(reader, projectId);
  const { used } = await sql(reader)
    .selectFrom(`${resource}s`)
    .select((eb) => eb.fn.countAll<number>().as('used'))
    .where('project_id', '=', projectId)
    .executeTakeFirstOrThrow();
  return used;
}

export async function allLimits(reader: Reader): Promise<Map<string, Partial<Limits>>> {
  const rows = await sql(reader).selectFrom('network_quotas').selectAll().orderBy('project_id').execute();
  const limits = new Map<string, Partial<Limits>>();
  for (const { project_id: projectId, resource, hard_limit: limit } of rows) {
    limits.set(projectId, { ...limits.get(projectId), [resource]: limit });
  }
  return limits;
}

export async function saveLimit(
  tx: Transaction,
  projectId: string,
  resource: QuotaResource,
  limit: number,
): Promise<void> {
  await sql(tx)
    .insertInto('network_quotas')
    .values({ project_id: projectId, resource, hard_limit: limit })
    .onConflict((clash) => clash.columns(['project_id', 'resource']).doUpdateSet({ hard_limit: limit }))
    .execute();
}

export async function deleteLimits(tx: Transaction, projectId: string): Promise<void> {
  await sql(tx).deleteFrom('network_quotas').where('project_id', '=', projectId).execute();
}
