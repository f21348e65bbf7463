import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  conflict,
  notFound,
  type Page,
  type PageRequest,
  type Platform,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { checkProject, type ProjectExists } from '../quotas/index.ts';
import type { Flavor, FlavorFilter } from './flavor.ts';
import * as store from './store.ts';

type NewFlavor = Omit<Flavor, 'id' | 'extraSpecs'> & { readonly id: string | undefined };

export type FlavorTest = (flavor: Flavor) => boolean;

function viewerOf(caller: Caller): store.Viewer {
  return { projectId: caller.projectId, seesAll: allows(caller, policy.flavor.readAll) };
}

/** A public flavor, or one opened to the caller's project. An admin may use any. */
export function findUsableFlavor(reader: Reader, caller: Caller, id: string): Promise<Flavor | undefined> {
  return store.findFlavor(reader, viewerOf(caller), id);
}

async function requireFlavor(reader: Reader, caller: Caller, id: string): Promise<Flavor> {
  const flavor = await findUsableFlavor(reader, caller, id);
  if (!flavor) throw notFound(`Flavor ${id} could not be found.`);
  return flavor;
}

function requireExtraSpec({ id, extraSpecs }: Flavor, key: string): string {
  const value = Object.hasOwn(extraSpecs, key) ? extraSpecs[key] : undefined;
  if (value === undefined) throw notFound(`Flavor ${id} has no extra specs with key ${key}.`);
  return value;
}

export class Flavors {
  readonly #platform: Platform;
  readonly #projectExists: ProjectExists;
  readonly #isReserved: FlavorTest;

  constructor(platform: Platform, projectExists: ProjectExists, isReserved: FlavorTest) {
    this.#platform = platform;
    this.#projectExists = projectExists;
    this.#isReserved = isReserved;
  }

  list(caller: Caller, filter: FlavorFilter, page: PageRequest): Promise<Page<Flavor>> {
    authorize(caller, policy.flavor.read);
    return this.#platform.db.read((reader) => store.selectFlavors(reader, viewerOf(caller), filter, page));
  }

  get(caller: Caller, id: string): Promise<Flavor> {
    authorize(caller, policy.flavor.read);
    return this.#platform.db.read((reader) => requireFlavor(reader, caller, id));
  }

  create(caller: Caller, wanted: NewFlavor): Promise<Flavor> {
    const flavor = { ...wanted, id: wanted.id ?? randomUUID(), extraSpecs: {} };
    return this.#write(caller, async (tx) => {
      if (await store.isTaken(tx, 'id', flavor.id)) {
        throw conflict(`Flavor with ID ${flavor.id} already exists.`);
      }
      if (await store.isTaken(tx, 'name', flavor.name)) {
        throw conflict(`Flavor with name ${flavor.name} already exists.`);
      }
      await store.insertFlavor(tx, flavor);
      return flavor;
    });
  }

  setDescription(caller: Caller, id: string, description: string | null): Promise<Flavor> {
    return this.#edit(caller, id, (flavor) => ({ ...flavor, description }));
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#write(caller, async (tx) => {
      await this.#requireOwn(tx, caller, id);
      await store.removeFlavor(tx, id);
    });
  }

  async getExtraSpec(caller: Caller, id: string, key: string): Promise<string> {
    return requireExtraSpec(await this.get(caller, id), key);
  }

  /** Keeps the keys that `specs` does not name. */
  async setExtraSpecs(caller: Caller, id: string, specs: Record<string, string>): Promise<void> {
    await this.#edit(caller, id, (flavor) => ({ ...flavor, extraSpecs: { ...flavor.extraSpecs, ...specs } }));
  }

  async deleteExtraSpec(caller: Caller, id: string, key: string): Promise<void> {
    await this.#edit(caller, id, (flavor) => {
      requireExtraSpec(flavor, key);
      const { [key]: _deleted, ...extraSpecs } = flavor.extraSpecs;
      return { ...flavor, extraSpecs };
    });
  }

  /** This, `grantAccess` and `revokeAccess` return the ids of the projects that have access. */
  listAccess(caller: Caller, id: string): Promise<string[]> {
    authorize(caller, policy.flavor.readAll);
    return this.#platform.db.read(async (reader) => {
      const flavor = await requireFlavor(reader, caller, id);
      if (flavor.isPublic) throw notFound('Access list not available for public flavors.');
      return store.projectsWithAccess(reader, id);
    });
  }

  grantAccess(
    caller: Caller,
    id: string,
    projectId: string,
    options: { privateOnly: boolean },
  ): Promise<string[]> {
    return this.#write(caller, async (tx) => {
      await checkProject(tx, this.#projectExists, projectId);
      const flavor = await this.#requireOwn(tx, caller, id);
      if (flavor.isPublic && options.privateOnly) throw conflict('Can not add access to a public flavor.');
      if (!(await store.insertAccess(tx, id, projectId))) {
        throw conflict(`Flavor access already exists for flavor ${id} and project ${projectId} combination.`);
      }
      return store.projectsWithAccess(tx, id);
    });
  }

  /** The project need not exist any more. */
  revokeAccess(caller: Caller, id: string, projectId: string): Promise<string[]> {
    return this.#write(caller, async (tx) => {
      await this.#requireOwn(tx, caller, id);
      if (!(await store.removeAccess(tx, id, projectId))) {
        throw notFound(`Flavor access not found for ${id} / ${projectId} combination.`);
      }
      return store.projectsWithAccess(tx, id);
    });
  }

  /** A flavor that is the operator's to change. */
  async #requireOwn(reader: Reader, caller: Caller, id: string): Promise<Flavor> {
    const flavor = await requireFlavor(reader, caller, id);
    if (!this.#isReserved(flavor)) return flavor;
    throw conflict(`Flavor ${id} belongs to the reservation service, and follows its lease.`);
  }

  #edit(caller: Caller, id: string, change: (flavor: Flavor) => Flavor): Promise<Flavor> {
    return this.#write(caller, async (tx) => {
      const changed = change(await this.#requireOwn(tx, caller, id));
      await store.updateFlavor(tx, changed, this.#platform.clock.now());
      return changed;
    });
  }

  /** Flavors change rarely and boots only read them, so one lock covers them all. */
  #write<Result>(caller: Caller, body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    authorize(caller, policy.flavor.write);
    return this.#platform.db.write(async (tx) => {
      await tx.lock('flavor', 'all');
      return body(tx);
    });
  }
}
