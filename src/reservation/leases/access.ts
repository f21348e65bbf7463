import { policy } from '../../identity/index.ts';
import { allows, authorize, type Caller, notFound, type Reader, type Rule } from '../../platform/index.ts';
import type { Lease } from './lease.ts';
import { findLease } from './store.ts';

/** To another project a lease does not exist. Its own project needs the rule. */
export async function requireLease(reader: Reader, caller: Caller, rule: Rule, id: string): Promise<Lease> {
  const lease = await findLease(reader, id.toLowerCase());
  const owner = { projectId: lease?.project_id };
  if (!lease || lease.deleted_at !== null || !allows(caller, policy.lease.read, owner)) {
    throw notFound(`Lease ${id} could not be found.`);
  }
  authorize(caller, rule, owner);
  return lease;
}
