import { ApiError, authorize, badRequest, type Caller, notFound, type Reader } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { ownerOf, viewerOf } from '../resource/standard.ts';
import { decodeTags } from '../resource/tags.ts';
import { findTagged, lockTags, saveTags, type TaggedRow } from './store.ts';
import type { Taggable } from './taggables.ts';

const MAX_TAGS = 50;

function checkHas(tags: readonly string[], tag: string): void {
  if (!tags.includes(tag)) throw notFound(`Tag ${tag} could not be found.`, 'TagNotFound');
}

/** The tags of one kind of resource. */
export class Tags {
  readonly #net: NetworkContext;
  readonly #kind: Taggable;

  constructor(net: NetworkContext, kind: Taggable) {
    this.#net = net;
    this.#kind = kind;
  }

  list(caller: Caller, id: string): Promise<string[]> {
    return this.#net.db.read(async (reader) => decodeTags((await this.#load(reader, caller, id)).tags));
  }

  async check(caller: Caller, id: string, tag: string): Promise<void> {
    checkHas(await this.list(caller, id), tag);
  }

  add(caller: Caller, id: string, added: readonly string[]): Promise<void> {
    return this.#change(caller, id, (tags) => [...new Set([...tags, ...added])]);
  }

  replace(caller: Caller, id: string, tags: readonly string[]): Promise<void> {
    return this.#change(caller, id, () => tags);
  }

  remove(caller: Caller, id: string, tag: string): Promise<void> {
    return this.#change(caller, id, (tags) => {
      checkHas(tags, tag);
      return tags.filter((other) => other !== tag);
    });
  }

  #change(caller: Caller, id: string, edit: (tags: readonly string[]) => readonly string[]): Promise<void> {
    const { table, rules } = this.#kind;
    return this.#net.db.write(async (tx) => {
      authorize(caller, rules.write, ownerOf(await this.#load(tx, caller, id)));
      const before = await lockTags(tx, table, id);
      if (!before) throw this.#missing(id);
      const after = edit(before);
      if (after.length > MAX_TAGS) {
        throw badRequest(`The number of tags exceeds the per-resource limit of ${MAX_TAGS}.`, 'BadRequest');
      }
      const isSame = after.length === before.length && after.every((tag) => before.includes(tag));
      if (!isSame) await saveTags(tx, this.#net.clock, table, id, after);
    });
  }

  /** The resource's tags, and the project that may change them. */
  async #load(reader: Reader, caller: Caller, id: string): Promise<TaggedRow> {
    const { table, rules, getOwner } = this.#kind;
    const viewer = viewerOf(caller, rules.read);
    const row = await findTagged(reader, table, id);
    if (!row) throw this.#missing(id);
    if (!getOwner) {
      if (viewer !== 'operator' && viewer.projectId !== row.project_id) throw this.#missing(id);
      return row;
    }
    const owner = await getOwner(reader, viewer, id).catch((error: unknown) => {
      // What is hidden must read the same as what is not there.
      throw error instanceof ApiError && error.status === 404 ? this.#missing(id) : error;
    });
    return { tags: row.tags, project_id: owner.project_id };
  }

  #missing(id: string): ApiError {
    return notFound(`Resource ${this.#kind.table} ${id} could not be found.`, 'TagResourceNotFound');
  }
}
