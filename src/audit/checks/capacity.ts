import { isoSeconds, peakLoad, type Reader } from '../../platform/index.ts';
import { type Check, check, type Finding, probe } from '../check.ts';
import { CAPACITY, classesOf, holdLimits, holdsFrom, type StoredHold } from '../ledger.ts';

const overCapacity = probe<'name' | 'resource_class' | 'allocated' | 'capacity'>(
  `select providers.id, name, sums.resource_class, allocated, ${CAPACITY} as capacity
  from (
    select provider_id, resource_class, sum(amount) as allocated from allocations group by provider_id, resource_class
  ) as sums
  join providers on providers.id = sums.provider_id
  left join inventories using (provider_id, resource_class)
  left join overdrafts using (provider_id, resource_class)
  where allocated > coalesce(${CAPACITY}, 0) and allocated > coalesce(overdrafts.used, 0)`,
  (row) =>
    `Provider ${row.name} has ${row.allocated} ${row.resource_class} allocated and a capacity of ` +
    `${Math.floor(Number(row.capacity))}, which no cut of its inventory explains.`,
);

const withoutTenure = probe<'name'>(
  `select distinct consumers.id, name
  from allocations
  join consumers on consumers.id = consumer_id
  join providers on providers.id = provider_id
  where provider_id in (
    select id from providers where managed = 1 and root_id in (select id from providers where reservable = 1)
  ) and tenure is null`,
  ({ id, name }) =>
    `Consumer ${id} is on the reservable ${name} with no reservation, and is not preemptible.`,
);

/** The holds are in the order of their starts. */
function* clashesAmong(holds: readonly StoredHold[]): Generator<[earlier: StoredHold, later: StoredHold]> {
  let longest: StoredHold | undefined;
  let longestWhole: StoredHold | undefined;
  for (const hold of holds) {
    const rival = hold.each === null ? longest : longestWhole;
    if (rival && rival.end > hold.start) yield [rival, hold];
    if (hold.end > (longest?.end ?? 0)) longest = hold;
    if (hold.each === null && hold.end > (longestWhole?.end ?? 0)) longestWhole = hold;
  }
}

async function findOverbooking(reader: Reader, now: number): Promise<Finding[]> {
  const limitOf = await holdLimits(reader);
  const findings: Finding[] = [];
  for (const [subject, holds] of await holdsFrom(reader, now)) {
    for (const [earlier, later] of clashesAmong(holds)) {
      const both = `${earlier.kind} ${earlier.holderId} and ${later.kind} ${later.holderId}`;
      const message = `Machine ${subject} is held at ${isoSeconds(later.start)} by both ${both}, one of them whole.`;
      findings.push({ subject, message });
    }
    for (const resourceClass of classesOf(holds)) {
      const peak = peakLoad(holds, ({ each, units }) => (each?.[resourceClass] ?? 0) * units);
      const limit = limitOf(subject, resourceClass);
      if (peak <= limit) continue;
      const message = `Machine ${subject} has ${peak} ${resourceClass} held at once, and never had more than ${limit}.`;
      findings.push({ subject, message });
    }
  }
  return findings;
}

export const CAPACITY_CHECKS: readonly Check[] = [
  check('over-capacity', 1, overCapacity),
  check('overbooked', 1, findOverbooking),
  check('tenure', 1, withoutTenure),
];
