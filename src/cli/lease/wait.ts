import { StartupError } from '../../platform/index.ts';
import { type OutputFlags, print } from './output.ts';
import type { Connect } from './patience.ts';
import { describeProgress, faultsOf } from './progress.ts';
import { timeoutMsIn } from './times.ts';
import { watchLease } from './watch.ts';

export interface WaitFlags extends OutputFlags {
  readonly timeout?: string;
}

export async function waitForLease(connect: Connect, nameOrId: string, flags: WaitFlags): Promise<void> {
  const { lease, interruption } = await watchLease(connect, nameOrId, timeoutMsIn(flags.timeout));
  const faults = [...(interruption ? [interruption] : []), ...(lease ? faultsOf(lease) : [])];
  const error = faults.length > 0 ? faults.join(' ') : null;
  // A server that failed may keep its port, but nothing answers there.
  const built = lease?.servers.filter(({ status }) => status !== 'ERROR' && status !== 'BUILD') ?? [];
  const addresses = built.flatMap((server) => server.addresses);

  await print(flags, { addresses, error, lease: lease ?? null }, lease ? describeProgress(lease) : []);
  if (error !== null) throw new StartupError(error);
}
