import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  conflict,
  forbidden,
  type Page,
  type PageRequest,
  type Platform,
  projectOf,
} from '../../platform/index.ts';
import type { Uploads } from '../data/uploads.ts';
import { imageToChange, viewerOf, visibleImage } from './access.ts';
import { type Change, withChanges } from './changes.ts';
import type { Image } from './image.ts';
import { type ImageFilter, searchImages } from './search.ts';
import { claimId, deleteImage, insertImage } from './store.ts';

function blankImage(id: string, owner: string, now: number): Image {
  return {
    id,
    owner,
    name: null,
    status: 'queued',
    visibility: 'shared',
    protected: false,
    hidden: false,
    diskFormat: null,
    containerFormat: null,
    minDiskGb: 0,
    minRamMb: 0,
    tags: [],
    properties: new Map(),
    data: null,
    createdAt: now,
    updatedAt: now,
  };
}

/** The records of images, as opposed to their bytes. */
export class Catalog {
  readonly #platform: Platform;
  readonly #uploads: Uploads;

  constructor(platform: Platform, uploads: Uploads) {
    this.#platform = platform;
    this.#uploads = uploads;
  }

  async create(caller: Caller, changes: readonly Change[], id: string = randomUUID()): Promise<Image> {
    const { db, clock } = this.#platform;
    const image = withChanges(caller, blankImage(id, projectOf(caller), clock.now()), changes);
    authorize(caller, policy.image.write, { projectId: image.owner });
    await db.write(async (tx) => {
      if (!(await claimId(tx, id))) {
        throw conflict(`Image with identifier ${id} already exists, or once did. An id is never used twice.`);
      }
      await insertImage(tx, image);
    });
    return image;
  }

  show(caller: Caller, id: string): Promise<Image> {
    return this.#platform.db.read((reader) => visibleImage(reader, caller, id));
  }

  list(caller: Caller, filter: ImageFilter, page: PageRequest): Promise<Page<Image>> {
    return this.#platform.db.read((reader) => searchImages(reader, viewerOf(caller), filter, page));
  }

  async delete(caller: Caller, id: string): Promise<void> {
    await this.#platform.db.write(async (tx) => {
      const image = await imageToChange(tx, caller, id, policy.image.write);
      if (image.protected) throw forbidden(`Image ${id} is protected and cannot be deleted.`);
      await deleteImage(tx, id);
    });
    await this.#uploads.discard(id);
  }
}
