import { type Clock, readSnapshot } from '../platform/index.ts';
import { type Breach, type Check, runCheck } from './check.ts';
import { BINDING_CHECKS } from './checks/bindings.ts';
import { CAPACITY_CHECKS } from './checks/capacity.ts';
import { CLAIM_CHECKS } from './checks/claims.ts';
import { COUNTER_CHECKS } from './checks/counters.ts';
import { HANDBACK_CHECKS } from './checks/handback.ts';
import { LEASE_CHECKS } from './checks/leases.ts';
import { POOL_CHECKS } from './checks/pools.ts';
import { PORT_CHECKS } from './checks/ports.ts';
import { STATE_CHECKS } from './checks/states.ts';
import { WORK_CHECKS } from './checks/work.ts';
import { requireThisRelease } from './release.ts';

export type { Breach } from './check.ts';

export const CHECKS: readonly Check[] = [
  ...CAPACITY_CHECKS,
  ...CLAIM_CHECKS,
  ...PORT_CHECKS,
  ...POOL_CHECKS,
  ...LEASE_CHECKS,
  ...COUNTER_CHECKS,
  ...BINDING_CHECKS,
  ...STATE_CHECKS,
  ...WORK_CHECKS,
  ...HANDBACK_CHECKS,
].sort((a, b) => a.invariant - b.invariant);

/**
 * Runs every check on one snapshot, and changes nothing. While the database is in use, give a clock and not an
 * instant: it is read once the snapshot is taken, so that nothing in the snapshot was decided later than `now`.
 */
export function auditDatabase(
  dataDir: string,
  databaseUrl: string | undefined,
  now: number | Pick<Clock, 'now'>,
): Promise<Breach[]> {
  return readSnapshot(dataDir, databaseUrl, async (reader, engine) => {
    const instant = typeof now === 'number' ? now : now.now();
    await requireThisRelease(reader, engine);
    const breaches: Breach[][] = [];
    for (const check of CHECKS) breaches.push(await runCheck(check, reader, instant));
    return breaches.flat();
  });
}

export function describeBreach({ invariant, check, message }: Breach): string {
  return `invariant ${invariant}, ${check}: ${message}`;
}
