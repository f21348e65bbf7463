import { conflict, groupBy, type Reader, type Transaction } from '../../platform/index.ts';
import type { QuotaResource } from '../schema.ts';
import { countUsed, findLimits, type Limits } from './store.ts';

export const UNLIMITED = -1;
export const DEFAULT_LIMITS: Limits = {
  network: 100,
  subnet: 100,
  subnetpool: UNLIMITED,
  port: 500,
  router: 10,
  floatingip: 50,
  security_group: 10,
  security_group_rule: 100,
};

export async function limitsOf(reader: Reader, projectId: string): Promise<Limits> {
  return { ...DEFAULT_LIMITS, ...(await findLimits(reader, projectId)) };
}

/** Refuses unless each project has room for its new objects, and keeps that room until the commit. */
export async function reserveQuota(
  tx: Transaction,
  resource: QuotaResource,
  newObjects: readonly { readonly projectId: string }[],
): Promise<void> {
  const byProject = groupBy(newObjects, (object) => object.projectId);
  await tx.lock('network-quota', [...byProject.keys()]);
  for (const [projectId, { length: wanted }] of byProject) {
    const limit = (await limitsOf(tx, projectId))[resource];
    if (limit !== UNLIMITED && (await countUsed(tx, projectId, resource)) + wanted > limit) {
      throw conflict(`Quota exceeded for resources: ['${resource}'].`, 'OverQuota');
    }
  }
}
