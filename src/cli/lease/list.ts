import { table } from '../text.ts';
import { LeaseClient } from './lease-client.ts';
import { type OutputFlags, print } from './output.ts';
import { type Connect, RETRYING } from './patience.ts';
import { describeSize, hasEnded, type Lease } from './summary.ts';

export interface ListFlags extends OutputFlags {
  readonly all?: boolean;
}

function describeLeases(leases: readonly Lease[], ownProjectId: string | undefined): string[] {
  const showsProjects = leases.some((lease) => lease.project_id !== ownProjectId);
  const headings = ['Name', 'Status', 'Start', 'End', 'Holds', 'Id', ...(showsProjects ? ['Project'] : [])];
  const rows = leases.map((lease) => [
    lease.name,
    lease.degraded ? `${lease.status}, degraded` : lease.status,
    lease.start,
    lease.end,
    describeSize(lease),
    lease.id,
    ...(showsProjects ? [lease.project_id] : []),
  ]);
  const remarks = leases.flatMap(({ name, degraded_reasons: reasons }) =>
    reasons.map((why) => `${name}: ${why}`),
  );
  return [...table(headings, rows), ...(remarks.length > 0 ? ['', ...remarks] : [])];
}

export async function listLeases(connect: Connect, flags: ListFlags): Promise<void> {
  const { call, projectId } = await connect(RETRYING);
  const every = await new LeaseClient(call).list();
  const leases = every
    .filter((lease) => flags.all || !hasEnded(lease))
    .sort((one, other) => one.start.localeCompare(other.start) || one.name.localeCompare(other.name));
  const none = every.length > 0 ? 'Every lease has ended. --all shows them.' : 'There are no leases.';
  await print(flags, { leases }, leases.length > 0 ? describeLeases(leases, await projectId()) : [none]);
}
