import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  type Database,
  type Platform,
  projectOf,
} from '../../platform/index.ts';
import { checkProject, type ProjectExists } from './projects.ts';
import { ceilingOf, type Limit, type Limits, type Quota } from './resources.ts';
import * as store from './store.ts';

function checkCoversUsage({ resource, amount }: Limit, usage: Quota['usage']): void {
  const used = usage[resource] ?? 0;
  if (ceilingOf(amount) >= used) return;
  const rule = `must be greater than or equal to already used and reserved ${used}`;
  throw badRequest(`Quota limit ${amount} for ${resource} ${rule}.`);
}

export class Quotas {
  readonly #db: Database;
  readonly #projectExists: ProjectExists;

  constructor(platform: Platform, projectExists: ProjectExists) {
    this.#db = platform.db;
    this.#projectExists = projectExists;
  }

  get(caller: Caller, projectId: string): Promise<Quota> {
    authorize(caller, policy.quota.read, { projectId });
    return this.#db.read(async (reader) => {
      await checkProject(reader, this.#projectExists, projectId);
      return store.readQuota(reader, projectId);
    });
  }

  /** Any user may see where their own project stands. Naming a project is for admins. */
  getStanding(caller: Caller, namedProjectId: string | undefined): Promise<Quota> {
    if (namedProjectId !== undefined) authorize(caller, policy.quota.list);
    const projectId = namedProjectId ?? projectOf(caller);
    return this.#db.read((reader) => store.readQuota(reader, projectId));
  }

  /** Only `force` puts a limit below what the project already uses. */
  update(
    caller: Caller,
    projectId: string,
    changes: readonly Limit[],
    options: { force: boolean },
  ): Promise<Limits> {
    authorize(caller, policy.quota.write, { projectId });
    return this.#db.write(async (tx) => {
      await checkProject(tx, this.#projectExists, projectId);
      await tx.lock('compute-quota', projectId);
      if (!options.force) {
        const usage = await store.readUsage(tx, projectId);
        for (const change of changes) checkCoversUsage(change, usage);
      }
      await store.saveLimits(tx, projectId, changes);
      return store.readLimits(tx, projectId);
    });
  }

  /** Back to the defaults. The project need not exist any more. */
  reset(caller: Caller, projectId: string): Promise<void> {
    authorize(caller, policy.quota.write, { projectId });
    return this.#db.write(async (tx) => {
      await tx.lock('compute-quota', projectId);
      await store.removeLimits(tx, projectId);
    });
  }

  getDefaultsFor(caller: Caller, projectId: string): Promise<Limits> {
    authorize(caller, policy.quota.readDefaults);
    return this.#db.read(async (reader) => {
      // Anyone may ask, so the answer must not tell a stranger which projects exist.
      if (allows(caller, policy.quota.read, { projectId })) {
        await checkProject(reader, this.#projectExists, projectId);
      }
      return store.readDefaults(reader);
    });
  }

  getDefaults(caller: Caller): Promise<Limits> {
    authorize(caller, policy.quota.list);
    return this.#db.read(store.readDefaults);
  }

  updateDefaults(caller: Caller, changes: readonly Limit[]): Promise<Limits> {
    authorize(caller, policy.quota.write);
    return this.#db.write(async (tx) => {
      await store.saveDefaults(tx, changes);
      return store.readDefaults(tx);
    });
  }
}
