import { policy } from '../../identity/index.ts';
import { authorize, badRequest, type Caller, type Database } from '../../platform/index.ts';
import type { QuotaResource } from '../schema.ts';
import { DEFAULT_LIMITS, limitsOf, UNLIMITED } from './limits.ts';
import { allLimits, countUsed, deleteLimits, type Limits, saveLimit } from './store.ts';

export const RESOURCES = Object.keys(DEFAULT_LIMITS) as QuotaResource[];

interface Usage {
  readonly resource: QuotaResource;
  readonly limit: number;
  readonly used: number;
}

export class Quotas {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** The projects that have a limit of their own. */
  async list(caller: Caller): Promise<{ projectId: string; limits: Limits }[]> {
    authorize(caller, policy.quota.list);
    const byProject = await this.#db.read(allLimits);
    return [...byProject].map(([projectId, own]) => ({ projectId, limits: { ...DEFAULT_LIMITS, ...own } }));
  }

  show(caller: Caller, projectId: string): Promise<Limits> {
    authorize(caller, policy.quota.read, { projectId });
    return this.#db.read((reader) => limitsOf(reader, projectId));
  }

  usage(caller: Caller, projectId: string): Promise<Usage[]> {
    authorize(caller, policy.quota.read, { projectId });
    return this.#db.read(async (reader) => {
      const limits = await limitsOf(reader, projectId);
      const usages: Usage[] = [];
      for (const resource of RESOURCES) {
        usages.push({
          resource,
          limit: limits[resource],
          used: await countUsed(reader, projectId, resource),
        });
      }
      return usages;
    });
  }

  /** A limit may go below what is in use, unless `checkUsage` forbids it. */
  update(caller: Caller, projectId: string, limits: Partial<Limits>, checkUsage: boolean): Promise<Limits> {
    authorize(caller, policy.quota.write);
    return this.#db.write(async (tx) => {
      await tx.lock('network-quota', projectId);
      for (const resource of RESOURCES) {
        const limit = limits[resource];
        if (limit === undefined) continue;
        const used = checkUsage && limit !== UNLIMITED ? await countUsed(tx, projectId, resource) : undefined;
        if (used !== undefined && used > limit) {
          throw badRequest(`Quota limit ${limit} for ${resource} is less than the ${used} already in use.`);
        }
        await saveLimit(tx, projectId, resource, limit);
      }
      return limitsOf(tx, projectId);
    });
  }

  reset(caller: Caller, projectId: string): Promise<void> {
    authorize(caller, policy.quota.write);
    return this.#db.write(async (tx) => {
      await tx.lock('network-quota', projectId);
      await deleteLimits(tx, projectId);
    });
  }
}
