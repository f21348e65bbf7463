import { StartupError } from '../../platform/index.ts';
import { isOutage } from '../client/http-client.ts';
import { LeaseClient } from './lease-client.ts';
import { type OutputFlags, print } from './output.ts';
import { type Connect, ONE_TRY, RETRYING } from './patience.ts';
import { describePeriod } from './summary.ts';
import { lengthIn, timeIn } from './times.ts';

export interface ExtendFlags extends OutputFlags {
  readonly for?: string;
  readonly until?: string;
}

type Change = { readonly extend_by: string } | { readonly end_date: string };

function changeIn({ for: length, until }: ExtendFlags): Change {
  if (length !== undefined) return { extend_by: lengthIn('--for', length) };
  if (until !== undefined) return { end_date: timeIn('--until', until) };
  throw new StartupError('Say how much longer the lease is, with --for or --until.');
}

export async function extendLease(connect: Connect, nameOrId: string, flags: ExtendFlags): Promise<void> {
  const change = changeIn(flags);
  // A length that was sent twice would be added twice.
  const { call } = await connect('extend_by' in change ? ONE_TRY : RETRYING);
  const client = new LeaseClient(call);
  const { id, name, end } = await client.named(nameOrId);
  // The API would take it, and a slip in a date would cost the servers.
  if ('end_date' in change && change.end_date < end) {
    throw new StartupError(`The lease ${name} ends at ${end}, so ${change.end_date} would shorten it.`);
  }
  const lease = await client.update(id, change).catch((error: unknown) => {
    if (!isOutage(error)) throw error;
    const remedy = `See with "berth lease list" whether it still ends at ${end}`;
    throw new StartupError(`The lease may have been extended. ${remedy}. ${error.message}`);
  });
  await print(flags, { lease }, [`The lease ${lease.name} now runs ${describePeriod(lease)}.`]);
}
