import type { Reader } from '../../platform/index.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type QuotaResource = NetworkTables['network_quotas']['resource'];
export type Limits = Record<QuotaResource, number>;

/** Only the limits that were set for the project. */
export async function findLimits(reader: Reader, projectId: string): Promise<Partial<Limits>> {
  const rows = await sql(reader)
    .selectFrom('network_quotas')
    .select(['resource', 'hard_limit'])
    .where('project_id', '=', projectId)
    .execute();
  return Object.fromEntries(rows.map((row) => [row.resource, row.hard_limit]));
}

export async function countUsed(reader: Reader, projectId: string, resource: QuotaResource): Promise<number> {
  const { used } = await sql(reader)
    .selectFrom(`${resource}s`)
    .select((eb) => eb.fn.countAll<number>().as('used'))
    .where('project_id', '=', projectId)
    .executeTakeFirstOrThrow();
  return used;
}
