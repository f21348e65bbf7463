import { randomUUID } from 'node:crypto';
import { noteMade, type Platform, type Reader, type Transaction } from '../platform/index.ts';
import type { Uploads } from './data/uploads.ts';
import { blankImage } from './images/catalog.ts';
import { checkCount, type Image, type ImageSettings } from './images/image.ts';
import { claimId, deleteImage, findImage, insertImage } from './images/store.ts';
import { sql } from './schema.ts';

export type NewSnapshot = Pick<Image, 'properties'> &
  Pick<ImageSettings, 'owner' | 'name' | 'protected' | 'diskFormat' | 'minDiskGb' | 'minRamMb'>;

/** The images that Berth makes of servers. Whoever calls has authorised. */
export class Snapshots {
  readonly #platform: Platform;
  readonly #uploads: Uploads;

  constructor(platform: Platform, uploads: Uploads) {
    this.#platform = platform;
    this.#uploads = uploads;
  }

  /** Makes the record of a private image with no bytes yet, and gives its id. */
  async reserve(tx: Transaction, snapshot: NewSnapshot): Promise<string> {
    checkCount('properties', snapshot.properties.size);
    const blank = blankImage(randomUUID(), snapshot.owner, this.#platform.clock.now());
    await claimId(tx, blank.id);
    await insertImage(tx, { ...blank, ...snapshot, visibility: 'private', containerFormat: 'bare' });
    await sql(tx).insertInto('server_images').values({ image_id: blank.id }).execute();
    noteMade(tx, [blank.id]);
    return blank.id;
  }

  /** The bytes are inspected like any upload. If `chunks` throws, the image stays empty. */
  fill(id: string, chunks: AsyncIterable<Buffer>): Promise<void> {
    return this.#uploads.upload(undefined, id, { chunks, declaredBytes: undefined });
  }

  async isFilled(reader: Reader, id: string): Promise<boolean> {
    return Boolean((await findImage(reader, id))?.data);
  }

  /** Deletes the image, if it is still there, even if it is protected. */
  async drop(tx: Transaction, id: string): Promise<void> {
    await tx.lock('image', id);
    await deleteImage(tx, id);
    const { log } = this.#platform;
    // A file that stays is removed at the next start.
    tx.afterCommit(
      () => void this.#uploads.discard(id).catch((err) => log.warn({ err }, 'Cannot remove an image')),
    );
  }

  /** The ids of a project's whole, unprotected images that have all of the properties, newest first. */
  async matching(
    reader: Reader,
    owner: string,
    properties: Readonly<Record<string, string>>,
  ): Promise<string[]> {
    let query = sql(reader)
      .selectFrom('images')
      .select('id')
      .where('owner', '=', owner)
      .where('status', '=', 'active')
      .where('protected', '=', 0);
    for (const [name, value] of Object.entries(properties)) {
      const holders = sql(reader).selectFrom('image_properties').select('image_id');
      query = query.where('id', 'in', holders.where('name', '=', name).where('value', '=', value));
    }
    return (await query.orderBy('created_at', 'desc').execute()).map((row) => row.id);
  }
}
