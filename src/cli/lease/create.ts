import { createHash, randomUUID } from 'node:crypto';
import { StartupError } from '../../platform/index.ts';
import { wholeMachines } from '../../portable/index.ts';
import { isOutage } from '../client/http-client.ts';
import { shellQuote } from '../control-plane/data-dir.ts';
import { type Demand, type DemandFlags, demandsIn } from './demand.ts';
import { type LaunchFlags, launchIn, resolveLaunch } from './launch.ts';
import { LeaseClient } from './lease-client.ts';
import { type OutputFlags, print } from './output.ts';
import { type Connect, RETRYING } from './patience.ts';
import { resolveId } from './resources.ts';
import { describePeriod, describeSize, type Lease } from './summary.ts';
import { lengthIn, startIn, timeIn } from './times.ts';

export interface CreateFlags extends DemandFlags, LaunchFlags, OutputFlags {
  readonly start: string;
  readonly for?: string;
  readonly until?: string;
  readonly name?: string;
  readonly snapshot?: boolean;
  readonly idempotencyKey?: string;
}

function periodIn({ start, for: length, until }: CreateFlags): object {
  const startDate = startIn(start);
  if (length !== undefined) return { start_date: startDate, duration: lengthIn('--for', length) };
  if (until === undefined) throw new StartupError('Say how long the lease is, with --for or --until.');
  if (start === 'earliest')
    throw new StartupError('--start earliest needs a length: use --for, not --until.');
  return { start_date: startDate, end_date: timeIn('--until', until) };
}

function keyIn(text: string): string {
  if (/^[ -~]{1,255}$/.test(text) && text === text.trim()) return text;
  throw new StartupError(
    'Bad --idempotency-key: it must be 1 to 255 ASCII characters, with no space at an end.',
  );
}

/** The name is part of the request, so it must be the same whenever the key is. */
function defaultName(key: string): string {
  return `lease-${createHash('sha256').update(key).digest('hex').slice(0, 8)}`;
}

function reservationOf({ count, filter }: Demand, flavorId: string | undefined, snapshot = false): object {
  const beforeEnd = snapshot && { before_end: 'snapshot' };
  if (flavorId === undefined) return { ...wholeMachines(count, filter), ...beforeEnd };
  const instances = { resource_type: 'flavor:instance', flavor_id: flavorId, amount: count, affinity: null };
  return { ...instances, resource_properties: filter, ...beforeEnd };
}

function describeBooking(lease: Lease): string[] {
  return [
    `Booked ${describeSize(lease)} ${describePeriod(lease)}.`,
    `The lease ${lease.name} is ${lease.status}. Its id is ${lease.id}.`,
  ];
}

export async function createLease(connect: Connect, flags: CreateFlags): Promise<void> {
  const demands = demandsIn(flags);
  const period = periodIn(flags);
  const key = keyIn(flags.idempotencyKey ?? randomUUID());
  const launch = await launchIn(flags);

  const connection = await connect(RETRYING);
  const flavorId =
    flags.flavor === undefined ? undefined : await resolveId(connection, 'flavor', flags.flavor);
  const body = {
    name: flags.name ?? defaultName(key),
    ...period,
    reservations: demands.map((demand) => reservationOf(demand, flavorId, flags.snapshot)),
    launch: launch && (await resolveLaunch(connection, launch)),
  };
  const lease = await new LeaseClient(connection.call).create(body, key).catch((error: unknown) => {
    if (!isOutage(error)) throw error;
    const remedy = `To book it only once, run this again with --idempotency-key ${shellQuote(key)}`;
    throw new StartupError(`The lease may have been booked. ${remedy}. ${error.message}`);
  });
  await print(flags, { lease }, describeBooking(lease));
}
