import {
  authorize,
  type Caller,
  conflict,
  forbidden,
  invalidField,
  type Reader,
} from '../../platform/index.ts';
import { type Attributes, storedAttributes } from '../attributes.ts';
import type { Directory } from '../directory.ts';
import { newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import type { Region } from '../schema.ts';
import { endpoints, regions } from './store.ts';

export interface RegionFields {
  readonly parentId: string | null | undefined;
  readonly attributes: Attributes;
}

/** The ids of a region and of all below it. */
async function subtreeIds(reader: Reader, id: string): Promise<Set<string>> {
  const all = await regions.list(reader);
  const ids = new Set([id]);
  for (const parentId of ids) {
    for (const region of all) if (region.parent_id === parentId) ids.add(region.id);
  }
  return ids;
}

export class Regions {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(caller: Caller, parentId: string | undefined): Promise<Region[]> {
    authorize(caller, policy.region.read);
    return this.#directory.read((reader) => regions.list(reader, { parent_id: parentId }));
  }

  show(caller: Caller, id: string): Promise<Region> {
    authorize(caller, policy.region.read);
    return this.#directory.read((reader) => regions.get(reader, id));
  }

  create(caller: Caller, chosenId: string | undefined, fields: RegionFields): Promise<Region> {
    authorize(caller, policy.region.write);
    const id = chosenId ?? newId();
    const attributes = storedAttributes(fields.attributes);
    return this.#directory.change(async (tx) => {
      if (await regions.find(tx, id)) throw conflict(`A region with the id ${id} already exists.`);
      if (fields.parentId) await regions.get(tx, fields.parentId);
      return regions.insert(tx, { id, parent_id: fields.parentId ?? null, attributes });
    });
  }

  update(caller: Caller, id: string, { parentId, attributes }: RegionFields): Promise<Region> {
    authorize(caller, policy.region.write);
    return this.#directory.change(async (tx) => {
      const region = await regions.get(tx, id);
      if (parentId) {
        await regions.get(tx, parentId);
        if ((await subtreeIds(tx, id)).has(parentId)) {
          throw invalidField('parent_region_id', 'A region cannot be inside itself.');
        }
      }
      return regions.update(tx, region, {
        parent_id: parentId,
        attributes: storedAttributes(attributes, region),
      });
    });
  }

  /** Takes the regions below it too. */
  delete(caller: Caller, id: string): Promise<void> {
    authorize(caller, policy.region.write);
    return this.#directory.change(async (tx) => {
      const region = await regions.get(tx, id);
      const doomed = await subtreeIds(tx, id);
      if ((await endpoints.list(tx)).some(({ region_id }) => region_id !== null && doomed.has(region_id))) {
        throw forbidden(`Unable to delete region ${id} because it or its child regions have endpoints.`);
      }
      await regions.delete(tx, region);
    });
  }
}
