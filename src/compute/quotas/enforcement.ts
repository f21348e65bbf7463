import { forbidden, type Reader, type Transaction } from '../../platform/index.ts';
import { ceilingOf, type Quota, type ServerUsage } from './resources.ts';
import { readLimits, readQuota, readUsage, readUserLimits, saveUsage } from './store.ts';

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

/** The project's quota, and then the user's if they have limits of their own. Both hold until the transaction ends. */
async function lockQuotas(
  tx: Transaction,
  projectId: string,
  userId: string | undefined,
): Promise<[Quota, ...Quota[]]> {
  await tx.lock('compute-quota', projectId);
  const ofProject = await readQuota(tx, { projectId });
  const hasOwn = (await readUserLimits(tx, projectId, userId)).length > 0;
  return hasOwn ? [ofProject, await readQuota(tx, { projectId, userId })] : [ofProject];
}

function checkRoom(quota: Quota, amounts: ServerUsage): void {
  const exceeded = SERVER_RESOURCES.filter((resource) => amounts[resource] > headroom(quota, resource));
  if (exceeded.length === 0) return;
  const names = exceeded.join(', ');
  const figures = (values: ServerUsage): string => exceeded.map((resource) => values[resource]).join(', ');
  const used = `${figures(quota.usage)} of ${figures(quota.limits)} ${names}`;
  throw forbidden(`Quota exceeded for ${names}: Requested ${figures(amounts)}, but already used ${used}`);
}

/**
 * Adds to the project's usage, or refuses with a 403. A project over one limit may still grow in others.
 * `userId` is the servers' owner, whose usage is counted from the rows: charge before writing a server or its resize.
 */
export async function chargeQuota(
  tx: Transaction,
  projectId: string,
  amounts: ServerUsage,
  userId?: string,
): Promise<void> {
  const quotas = await lockQuotas(tx, projectId, userId);
  for (const quota of quotas) checkRoom(quota, amounts);
  await saveUsage(tx, projectId, shifted(quotas[0].usage, amounts, 1));
}

/** Giving back more than was charged breaks a check in the table, and so fails the transaction. */
export async function refundQuota(tx: Transaction, projectId: string, amounts: ServerUsage): Promise<void> {
  await tx.lock('compute-quota', projectId);
  await saveUsage(tx, projectId, shifted(await readUsage(tx, projectId), amounts, -1));
}

/** For what a project turns out to hold still, so no limit refuses it. */
export async function takeBackRefund(
  tx: Transaction,
  projectId: string,
  amounts: ServerUsage,
): Promise<void> {
  await tx.lock('compute-quota', projectId);
  await saveUsage(tx, projectId, shifted(await readUsage(tx, projectId), amounts, 1));
}

/** Infinity if nothing limits them. The answer holds until the transaction ends. */
export async function serversThatFit(
  tx: Transaction,
  projectId: string,
  each: ServerUsage,
  userId?: string,
): Promise<number> {
  const needed = SERVER_RESOURCES.filter((resource) => each[resource] > 0);
  const countsFor = (quota: Quota): number[] =>
    needed.map((resource) => Math.floor(headroom(quota, resource) / each[resource]));
  return Math.min(...(await lockQuotas(tx, projectId, userId)).flatMap(countsFor));
}

/** `count` is how many items one server would have. */
export async function checkMetadataQuota(
  reader: Reader,
  projectId: string,
  count: number,
  userId?: string,
): Promise<void> {
  if (count === 0) return;
  const { metadata_items: limit } = await readLimits(reader, projectId, userId);
  if (count > ceilingOf(limit)) throw forbidden(`Maximum number of metadata items exceeds ${limit}`);
}

/** `count` is how many key pairs the user would have. */
export async function checkKeyPairQuota(
  reader: Reader,
  projectId: string,
  count: number,
  userId: string,
): Promise<void> {
  const { key_pairs: limit } = await readLimits(reader, projectId, userId);
  if (count > ceilingOf(limit)) throw forbidden('Quota exceeded, too many key pairs.');
}
