import type { Expression, ExpressionBuilder, SelectQueryBuilder, SqlBool } from 'kysely';
import { flag, marksFor, type Reader, type Transaction } from '../../platform/index.ts';
import { type ImageRow, type ImageTables, sql } from '../schema.ts';
import type { Image, ImageData, MemberStatus } from './image.ts';

/** Whose eyes a query looks through. */
export interface Viewer {
  readonly projectId: string | undefined;
  readonly seesAll: boolean;
}

export type ImageQuery = SelectQueryBuilder<ImageTables, 'images', ImageRow>;

function isSharedWith(
  eb: ExpressionBuilder<ImageTables, 'images'>,
  projectId: string,
  status: MemberStatus | undefined,
): Expression<SqlBool> {
  let membership = eb
    .selectFrom('image_members')
    .select('image_id')
    .whereRef('image_id', '=', 'images.id')
    .where('project_id', '=', projectId);
  if (status !== undefined) membership = membership.where('image_members.status', '=', status);
  return eb.and([eb('visibility', '=', 'shared'), eb.exists(membership)]);
}

/** The one statement of who sees which image. With no `memberStatus`, any membership counts. */
export function visibleImages(reader: Reader, viewer: Viewer, memberStatus?: MemberStatus): ImageQuery {
  const all = sql(reader).selectFrom('images').selectAll();
  if (viewer.seesAll) return all;
  const { projectId } = viewer;
  return all.where((eb) => {
    const isOpen = eb('visibility', 'in', ['public', 'community']);
    if (projectId === undefined) return isOpen;
    return eb.or([isOpen, eb('owner', '=', projectId), isSharedWith(eb, projectId, memberStatus)]);
  });
}

function dataOf(row: ImageRow): ImageData | null {
  if (row.size_bytes === null || row.md5 === null || row.sha512 === null) return null;
  return {
    sizeBytes: row.size_bytes,
    md5: row.md5,
    sha512: row.sha512,
    detectedFormat: row.detected_format,
    virtualSizeBytes: row.virtual_size_bytes,
  };
}

function imageOf(row: ImageRow, tags: readonly string[], properties: ReadonlyMap<string, string>): Image {
  return {
    id: row.id,
    owner: row.owner,
    name: row.name,
    status: row.status,
    visibility: row.visibility,
    protected: row.protected === 1,
    hidden: row.hidden === 1,
    diskFormat: row.disk_format,
    containerFormat: row.container_format,
    minDiskGb: row.min_disk_gb,
    minRamMb: row.min_ram_mb,
    tags,
    properties,
    data: dataOf(row),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

function rowOf(image: Image): ImageRow {
  return {
    id: image.id,
    owner: image.owner,
    name: image.name,
    status: image.status,
    visibility: image.visibility,
    protected: flag(image.protected),
    hidden: flag(image.hidden),
    disk_format: image.diskFormat,
    container_format: image.containerFormat,
    min_disk_gb: image.minDiskGb,
    min_ram_mb: image.minRamMb,
    size_bytes: image.data?.sizeBytes ?? null,
    virtual_size_bytes: image.data?.virtualSizeBytes ?? null,
    md5: image.data?.md5 ?? null,
    sha512: image.data?.sha512 ?? null,
    detected_format: image.data?.detectedFormat ?? null,
    created_at: image.createdAt,
    updated_at: image.updatedAt,
  };
}

/** Adds the tags and properties, in two queries for any number of rows. */
export async function imagesOf(reader: Reader, rows: readonly ImageRow[]): Promise<Image[]> {
  if (rows.length === 0) return [];
  const ids = rows.map((row) => row.id);
  const tags = new Map(ids.map((id) => [id, [] as string[]]));
  const properties = new Map(ids.map((id) => [id, new Map<string, string>()]));

  const ofImages = `where image_id in ${marksFor(ids.length)}`;
  const tagRows = await reader.run<ImageTables['image_tags']>(
    `select * from image_tags ${ofImages} order by tag`,
    ids,
  );
  for (const { image_id, tag } of tagRows) tags.get(image_id)?.push(tag);

  const propertyRows = await reader.run<ImageTables['image_properties']>(
    `select * from image_properties ${ofImages} order by name`,
    ids,
  );
  for (const { image_id, name, value } of propertyRows) {
    properties.get(image_id)?.set(name, value);
  }
  return rows.map((row) => imageOf(row, tags.get(row.id) ?? [], properties.get(row.id) ?? new Map()));
}

/** With no viewer, it finds any image. */
export async function findImage(
  reader: Reader,
  id: string,
  viewer: Viewer = { projectId: undefined, seesAll: true },
): Promise<Image | undefined> {
  const rows = await visibleImages(reader, viewer).where('id', '=', id).execute();
  const [image] = await imagesOf(reader, rows);
  return image;
}

/** False if any image, living or deleted, has had this id. */
export async function claimId(tx: Transaction, id: string): Promise<boolean> {
  const claimed = await sql(tx)
    .insertInto('used_image_ids')
    .values({ id: id.toLowerCase() })
    .onConflict((conflict) => conflict.doNothing())
    .returning('id')
    .execute();
  return claimed.length > 0;
}

async function insertTags(tx: Transaction, { id, tags }: Image): Promise<void> {
  const rows = tags.map((tag) => ({ image_id: id, tag }));
  if (rows.length > 0) await sql(tx).insertInto('image_tags').values(rows).execute();
}

async function insertProperties(tx: Transaction, { id, properties }: Image): Promise<void> {
  const rows = [...properties].map(([name, value]) => ({ image_id: id, name, value }));
  if (rows.length > 0) await sql(tx).insertInto('image_properties').values(rows).execute();
}

export async function insertImage(tx: Transaction, image: Image): Promise<void> {
  await sql(tx).insertInto('images').values(rowOf(image)).execute();
  await insertTags(tx, image);
  await insertProperties(tx, image);
}

/** `before` must have been read under the image's lock. */
export async function updateImage(tx: Transaction, before: Image, after: Image): Promise<void> {
  const { id, ...columns } = rowOf(after);
  await sql(tx).updateTable('images').set(columns).where('id', '=', id).execute();
  if (after.tags !== before.tags) {
    await sql(tx).deleteFrom('image_tags').where('image_id', '=', id).execute();
    await insertTags(tx, after);
  }
  if (after.properties !== before.properties) {
    await sql(tx).deleteFrom('image_properties').where('image_id', '=', id).execute();
    await insertProperties(tx, after);
  }
}

export async function deleteImage(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('images').where('id', '=', id).execute();
}
