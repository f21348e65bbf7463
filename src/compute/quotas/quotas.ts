import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  type Database,
  type Platform,
  projectOf,
  type Reader,
  unsupported,
} from '../../platform/index.ts';
import { checkProject, type ProjectExists } from './projects.ts';
import { ceilingOf, type Holder, type Limit, type Limits, type Quota, USER_RESOURCES } from './resources.ts';
import * as store from './store.ts';

function checkCoversUsage({ resource, amount }: Limit, usage: Quota['usage']): void {
  const used = usage[resource] ?? 0;
  if (ceilingOf(amount) >= used) return;
  const rule = `must be greater than or equal to already used and reserved ${used}`;
  throw badRequest(`Quota limit ${amount} for ${resource} ${rule}.`);
}

function checkWithinProject({ resource, amount }: Limit, ofProject: Limits): void {
  if (ceilingOf(amount) <= ceilingOf(ofProject[resource])) return;
  throw badRequest(
    `Quota limit ${amount} for ${resource} must be less than or equal to ${ofProject[resource]}.`,
  );
}

async function checkSettable(reader: Reader, holder: Holder, changes: readonly Limit[]): Promise<void> {
  const { usage } = await store.readStanding(reader, holder);
  for (const change of changes) checkCoversUsage(change, usage);
  if (holder.userId === undefined) return;
  const ofProject = await store.readLimits(reader, holder.projectId);
  for (const change of changes) checkWithinProject(change, ofProject);
}

export class Quotas {
  readonly #db: Database;
  readonly #projectExists: ProjectExists;

  constructor(platform: Platform, projectExists: ProjectExists) {
    this.#db = platform.db;
    this.#projectExists = projectExists;
  }

  get(caller: Caller, holder: Holder): Promise<Quota> {
    authorize(caller, policy.quota.read, { projectId: holder.projectId });
    return this.#db.read(async (reader) => {
      await checkProject(reader, this.#projectExists, holder.projectId);
      return store.readStanding(reader, holder);
    });
  }

  /** Any user may see where their own project stands. Naming a project is for admins. */
  getStanding(caller: Caller, namedProjectId: string | undefined): Promise<Quota> {
    if (namedProjectId !== undefined) authorize(caller, policy.quota.list);
    const projectId = namedProjectId ?? projectOf(caller);
    return this.#db.read((reader) => store.readStanding(reader, { projectId }));
  }

  /** Only `force` puts a limit below what is already used, or a user's above the project's. */
  update(
    caller: Caller,
    holder: Holder,
    changes: readonly Limit[],
    options: { force: boolean },
  ): Promise<Limits> {
    const { projectId, userId } = holder;
    authorize(caller, policy.quota.write, { projectId });
    const projectWide = changes.find(({ resource }) => !USER_RESOURCES.includes(resource));
    if (userId !== undefined && projectWide) throw unsupported(`a per-user limit on ${projectWide.resource}`);
    return this.#db.write(async (tx) => {
      await checkProject(tx, this.#projectExists, projectId);
      await tx.lock('compute-quota', projectId);
      if (!options.force) await checkSettable(tx, holder, changes);
      await store.saveLimits(tx, holder, changes);
      return store.readLimits(tx, projectId, userId);
    });
  }

  /** Back to the defaults, or for a user to the project's limits. The project need not exist any more. */
  reset(caller: Caller, holder: Holder): Promise<void> {
    authorize(caller, policy.quota.write, { projectId: holder.projectId });
    return this.#db.write(async (tx) => {
      await tx.lock('compute-quota', holder.projectId);
      await store.removeLimits(tx, holder);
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
