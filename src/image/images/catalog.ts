import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  conflict,
  forbidden,
  noteMade,
  notFound,
  type Page,
  type PageRequest,
  type Platform,
  projectOf,
  type Rule,
} from '../../platform/index.ts';
import type { Uploads } from '../data/uploads.ts';
import { imageToChange, viewerOf, visibleImage } from './access.ts';
import { type Change, withChanges } from './changes.ts';
import type { Image } from './image.ts';
import { type ImageFilter, searchImages } from './search.ts';
import { claimId, deleteImage, insertImage, updateImage } from './store.ts';

export function blankImage(id: string, owner: string, now: number): Image {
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
      noteMade(tx, [id]);
    });
    return image;
  }

  show(caller: Caller, id: string): Promise<Image> {
    return this.#platform.db.read((reader) => visibleImage(reader, caller, id));
  }

  list(caller: Caller, filter: ImageFilter, page: PageRequest): Promise<Page<Image>> {
    return this.#platform.db.read((reader) => searchImages(reader, viewerOf(caller), filter, page));
  }

  update(caller: Caller, id: string, changes: readonly Change[]): Promise<Image> {
    return this.#change(caller, id, policy.image.write, (image) => withChanges(caller, image, changes));
  }

  async addTag(caller: Caller, id: string, tag: string): Promise<void> {
    await this.#change(caller, id, policy.image.write, (image) => {
      if (image.tags.includes(tag)) return image;
      return withChanges(caller, image, [{ kind: 'settings', settings: { tags: [...image.tags, tag] } }]);
    });
  }

  async removeTag(caller: Caller, id: string, tag: string): Promise<void> {
    await this.#change(caller, id, policy.image.write, (image) => {
      if (!image.tags.includes(tag)) throw notFound(`Image ${id} has no tag ${tag}.`);
      return { ...image, tags: image.tags.filter((other) => other !== tag) };
    });
  }

  async setStatus(caller: Caller, id: string, status: 'active' | 'deactivated'): Promise<void> {
    await this.#change(caller, id, policy.image.deactivate, (image) => {
      if (!image.data) throw forbidden(`Image ${id} is ${image.status}, so it cannot be made ${status}.`);
      return image.status === status ? image : { ...image, status };
    });
  }

  async delete(caller: Caller, id: string): Promise<void> {
    await this.#platform.db.write(async (tx) => {
      const image = await imageToChange(tx, caller, id, policy.image.write);
      if (image.protected) throw forbidden(`Image ${id} is protected and cannot be deleted.`);
      await deleteImage(tx, id);
    });
    await this.#uploads.discard(id);
  }

  #change(caller: Caller, id: string, rule: Rule, edit: (image: Image) => Image): Promise<Image> {
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      const before = await imageToChange(tx, caller, id, rule);
      const edited = edit(before);
      if (edited === before) return before;
      const after = { ...edited, updatedAt: clock.now() };
      await updateImage(tx, before, after);
      return after;
    });
  }
}
