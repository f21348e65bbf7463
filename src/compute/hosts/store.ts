import type { Reader } from '../../platform/index.ts';
import { sql } from '../schema.ts';

export function sizesOnHost(
  reader: Reader,
  hostId: string,
): Promise<{ project_id: string; flavor: string }[]> {
  return sql(reader)
    .selectFrom('servers')
    .select(['project_id', 'flavor'])
    .where('host_id', '=', hostId)
    .execute();
}
