import { StartupError } from '../../platform/index.ts';
import { table } from '../text.ts';
import { countIn, type Demand, type DemandFlags, demandsIn } from './demand.ts';
import { LeaseClient } from './lease-client.ts';
import { type OutputFlags, print } from './output.ts';
import { type Connect, RETRYING } from './patience.ts';
import { resolveId } from './resources.ts';
import { lengthIn, timeIn } from './times.ts';
import type { Slot, Slots } from './wire.ts';

const MAX_SLOTS = 20;

export interface FindFlags extends DemandFlags, OutputFlags {
  readonly for: string;
  readonly after?: string;
  readonly limit: string;
}

/** The slots of one demand that start at `after` or later. */
type Search = (after: string | undefined, limit: number) => Promise<Slots>;

function limitIn(text: string): number {
  const limit = countIn('--limit', text);
  if (limit > MAX_SLOTS) throw new StartupError(`Bad --limit: it may be ${MAX_SLOTS} at most.`);
  return limit;
}

/** The server searches for one filter at a time. No shared slot starts before the latest of their first ones. */
async function sharedSlots(
  searches: readonly Search[],
  from: string | undefined,
  limit: number,
): Promise<Slots> {
  const slots: Slot[] = [];
  let after = from;
  while (slots.length < limit) {
    const answers = await Promise.all(searches.map((search) => search(after, 1)));
    const hopeless = answers.find((answer) => answer.slots.length === 0);
    if (hopeless) return slots.length > 0 ? { slots, reason: null } : hopeless;

    const firsts = answers.flatMap((answer) => answer.slots);
    const latest = firsts.reduce((one, other) => (other.start > one.start ? other : one));
    const isShared = firsts.every(({ start }) => start === latest.start);
    if (isShared) slots.push(latest);
    after = isShared ? latest.end : latest.start;
  }
  return { slots, reason: null };
}

export async function findSlots(connect: Connect, flags: FindFlags): Promise<void> {
  const demands = demandsIn(flags);
  const duration = lengthIn('--for', flags.for);
  const from = flags.after === undefined ? undefined : timeIn('--after', flags.after);
  const wanted = limitIn(flags.limit);

  const connection = await connect(RETRYING);
  const client = new LeaseClient(connection.call);
  const flavorId =
    flags.flavor === undefined ? undefined : await resolveId(connection, 'flavor', flags.flavor);
  const searchFor = ({ count, filter }: Demand): Search => {
    const query = {
      count: String(count),
      duration,
      ...(filter && { resource_properties: filter }),
      ...(flavorId && { flavor_id: flavorId }),
    };
    return (after, limit) => client.slots({ ...query, limit: String(limit), ...(after && { after }) });
  };
  const searches = demands.map(searchFor);
  const only = searches.length === 1 ? searches[0] : undefined;
  const { slots, reason } = await (only ? only(from, wanted) : sharedSlots(searches, from, wanted));

  const rows = slots.map(({ start, end }) => [start, end]);
  await print(flags, { slots, reason }, rows.length > 0 ? table(['Start', 'End'], rows) : []);
  if (slots.length === 0) throw new StartupError(reason ?? 'There is no free time for that.');
}
