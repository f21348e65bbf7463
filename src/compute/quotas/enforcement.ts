import { forbidden, type Reader, type Transaction } from '../../platform/index.ts';
import { ceilingOf, type Quota, type ServerUsage } from './resources.ts';
import { readLimits, readQuota, readUsage, saveUsage } from './store.ts';

/** In the order in which Nova's refusal names them. */
const SERVER_RESOURCES = ['cores', 'instances', 'ram'] as const;

function headroom({ limits, usage }: Quota, resource: keyof ServerUsage): number {
  return Math.max(0, ceilingOf(limits[resource]) - usage[resource]);
}

function shifted(usage: ServerUsage, amounts: ServerUsage, sign: 1 | -1): ServerUsage {
  return {
    instances: usage.instances + sign * amounts.instances,
    cores: usage.cores + sign * amounts.cores,
    ram: usage.ram + sign * amounts.ram,
  };
}

/** Adds to the project's usage, or refuses with a 403. A project over one limit may still grow in others. */
export async function chargeQuota(tx: Transaction, projectId: string, amounts: ServerUsage): Promise<void> {
  await tx.lock('compute-quota', projectId);
  const quota = await readQuota(tx, projectId);
  const exceeded = SERVER_RESOURCES.filter((resource) => amounts[resource] > headroom(quota, resource));
  if (exceeded.length > 0) {
    const names = exceeded.join(', ');
    const figures = (values: ServerUsage): string => exceeded.map((resource) => values[resource]).join(', ');
    const used = `${figures(quota.usage)} of ${figures(quota.limits)} ${names}`;
    throw forbidden(`Quota exceeded for ${names}: Requested ${figures(amounts)}, but already used ${used}`);
  }
  await saveUsage(tx, projectId, shifted(quota.usage, amounts, 1));
}

/** Giving back more than was charged breaks a check in the table, and so fails the transaction. */
export async function refundQuota(tx: Transaction, projectId: string, amounts: ServerUsage): Promise<void> {
  await tx.lock('compute-quota', projectId);
  await saveUsage(tx, projectId, shifted(await readUsage(tx, projectId), amounts, -1));
}

/** Infinity if nothing limits them. The answer holds until the transaction ends. */
export async function serversThatFit(tx: Transaction, projectId: string, each: ServerUsage): Promise<number> {
  await tx.lock('compute-quota', projectId);
  const quota = await readQuota(tx, projectId);
  const needed = SERVER_RESOURCES.filter((resource) => each[resource] > 0);
  return Math.min(...needed.map((resource) => Math.floor(headroom(quota, resource) / each[resource])));
}

/** `count` is how many items one server would have. */
export async function checkMetadataQuota(reader: Reader, projectId: string, count: number): Promise<void> {
  if (count === 0) return;
  const { metadata_items: limit } = await readLimits(reader, projectId);
  if (count > ceilingOf(limit)) throw forbidden(`Maximum number of metadata items exceeds ${limit}`);
}

/** `count` is how many key pairs one user would have. */
export async function checkKeyPairQuota(reader: Reader, projectId: string, count: number): Promise<void> {
  const { key_pairs: limit } = await readLimits(reader, projectId);
  if (count > ceilingOf(limit)) throw forbidden('Quota exceeded, too many key pairs.');
}
