import type { Expression, ExpressionBuilder, Selectable, SqlBool } from 'kysely';
import {
  fetchPage,
  flag,
  type Page,
  type PageRequest,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Flavor, FlavorFilter } from './flavor.ts';
import { type FlavorTables, sql } from './tables.ts';

type FlavorRow = Selectable<FlavorTables['flavors']>;
type Condition = (flavors: ExpressionBuilder<FlavorTables, 'flavors'>) => Expression<SqlBool>;

export interface Viewer {
  readonly projectId: string | undefined;
  readonly seesAll: boolean;
}

function toFlavor(row: FlavorRow): Flavor {
  return {
    id: row.id,
    name: row.name,
    description: row.description,
    vcpus: row.vcpus,
    memoryMb: row.memory_mb,
    rootDiskGb: row.root_disk_gb,
    ephemeralDiskGb: row.ephemeral_disk_gb,
    swapMb: row.swap_mb,
    rxtxFactor: row.rxtx_factor,
    isPublic: row.is_public === 1,
    extraSpecs: JSON.parse(row.extra_specs),
  };
}

function usableBy({ projectId }: Viewer): Condition {
  return (flavors) => {
    const isPublic = flavors('is_public', '=', 1);
    if (projectId === undefined) return isPublic;
    const access = flavors
      .selectFrom('flavor_access')
      .select('project_id')
      .whereRef('flavor_id', '=', 'flavors.id')
      .where('project_id', '=', projectId);
    return flavors.or([isPublic, flavors.exists(access)]);
  };
}

function findRow(reader: Reader, viewer: Viewer, id: string): Promise<FlavorRow | undefined> {
  const query = sql(reader).selectFrom('flavors').selectAll().where('id', '=', id);
  return (viewer.seesAll ? query : query.where(usableBy(viewer))).executeTakeFirst();
}

export async function findFlavor(reader: Reader, viewer: Viewer, id: string): Promise<Flavor | undefined> {
  const row = await findRow(reader, viewer, id);
  return row && toFlavor(row);
}

export async function selectFlavors(
  reader: Reader,
  viewer: Viewer,
  filter: FlavorFilter,
  page: PageRequest,
): Promise<Page<Flavor>> {
  let query = sql(reader)
    .selectFrom('flavors')
    .selectAll()
    .where('memory_mb', '>=', filter.minMemoryMb)
    .where('root_disk_gb', '>=', filter.minRootDiskGb);
  if (!viewer.seesAll || filter.visibility === 'usable') query = query.where(usableBy(viewer));
  if (filter.visibility === 'private') query = query.where('is_public', '=', 0);

  const findMarker = (id: string): Promise<FlavorRow | undefined> => findRow(reader, viewer, id);
  const { items, hasMore } = await fetchPage(query, page, findMarker, 'position');
  return { items: items.map(toFlavor), hasMore };
}

export async function isTaken(reader: Reader, column: 'id' | 'name', value: string): Promise<boolean> {
  const row = await sql(reader)
    .selectFrom('flavors')
    .select('id')
    .where(column, '=', value)
    .executeTakeFirst();
  return row !== undefined;
}

export async function insertFlavor(tx: Transaction, flavor: Flavor): Promise<void> {
  await sql(tx)
    .insertInto('flavors')
    .values({
      id: flavor.id,
      name: flavor.name,
      description: flavor.description,
      vcpus: flavor.vcpus,
      memory_mb: flavor.memoryMb,
      root_disk_gb: flavor.rootDiskGb,
      ephemeral_disk_gb: flavor.ephemeralDiskGb,
      swap_mb: flavor.swapMb,
      rxtx_factor: flavor.rxtxFactor,
      is_public: flag(flavor.isPublic),
      extra_specs: JSON.stringify(flavor.extraSpecs),
    })
    .execute();
}

/** Only the description and the extra specs can change. */
export async function updateFlavor(tx: Transaction, flavor: Flavor, now: number): Promise<void> {
  await sql(tx)
    .updateTable('flavors')
    .set({ description: flavor.description, extra_specs: JSON.stringify(flavor.extraSpecs), updated_at: now })
    .where('id', '=', flavor.id)
    .execute();
}

export async function removeFlavor(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('flavors').where('id', '=', id).execute();
}

export async function projectsWithAccess(reader: Reader, flavorId: string): Promise<string[]> {
  const rows = await sql(reader)
    .selectFrom('flavor_access')
    .select('project_id')
    .where('flavor_id', '=', flavorId)
    .orderBy('project_id')
    .execute();
  return rows.map((row) => row.project_id);
}

/** False if the project had access already. */
export async function insertAccess(tx: Transaction, flavorId: string, projectId: string): Promise<boolean> {
  const inserted = await sql(tx)
    .insertInto('flavor_access')
    .values({ flavor_id: flavorId, project_id: projectId })
    .onConflict((conflict) => conflict.doNothing())
    .returning('project_id')
    .executeTakeFirst();
  return inserted !== undefined;
}

/** False if the project had no access. */
export async function removeAccess(tx: Transaction, flavorId: string, projectId: string): Promise<boolean> {
  const removed = await sql(tx)
    .deleteFrom('flavor_access')
    .where('flavor_id', '=', flavorId)
    .where('project_id', '=', projectId)
    .returning('project_id')
    .executeTakeFirst();
  return removed !== undefined;
}
