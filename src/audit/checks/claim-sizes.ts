import type { Flavor } from '../../compute/index.ts';
import { BoundedCache, type Flag, type Reader } from '../../platform/index.ts';
import type { Finding } from '../check.ts';

const CLASSES = ['VCPU', 'MEMORY_MB', 'DISK_GB'] as const;
const SERVERS_AT_A_TIME = 5000;

type Sizes = Readonly<Record<(typeof CLASSES)[number], number>>;

interface Needs {
  readonly sizes: Sizes;
  /** The root disk is as large as the image, which a rebuild may be changing. */
  readonly hasOpenDisk: boolean;
}

const HELD = CLASSES.map(
  (name) => `coalesce(sum(case when resource_class = '${name}' then amount end), 0) as "${name}"`,
).join(', ');

/** A delete that overtook a resize in place leaves the server with enough for either size. */
const HAS_FAILED_DELETE = `select 1 as found from server_actions
  where server_id = ? and action = 'delete' and failure is not null`;

/** Those whose moves have a destination are in `MOVES`. */
const SERVERS = `select number, id, flavor, ${HELD}
  from (
    select number, id, flavor from servers
    where number > ? and host_id is not null and not exists (
      select 1 from server_migrations where server_id = servers.id and source_id is not null and destination_id is not null
    )
    order by number limit ${SERVERS_AT_A_TIME}
  ) as page
  left join allocations on consumer_id = id
  group by number, id, flavor order by number`;

const MOVES = `select id, server_id, old_flavor, new_flavor,
    case when source_id = destination_id then 1 else 0 end as in_place
  from server_migrations where source_id is not null and destination_id is not null`;

interface MoveRow {
  readonly id: string;
  readonly server_id: string;
  readonly old_flavor: string;
  readonly new_flavor: string;
  readonly in_place: Flag;
}

function needsOf(flavor: Flavor): Needs {
  const { vcpus, memoryMb, rootDiskGb, ephemeralDiskGb, swapMb, extraSpecs } = flavor;
  const askedOr = (resourceClass: string, own: number): number => {
    const pattern = new RegExp(`^resources[\\w-]*:${resourceClass}$`);
    const asked = Object.entries(extraSpecs).filter(([key]) => pattern.test(key));
    return asked.length === 0 ? own : asked.reduce((sum, [, amount]) => sum + Number(amount), 0);
  };
  const sizes = {
    VCPU: askedOr('VCPU', vcpus),
    MEMORY_MB: askedOr('MEMORY_MB', memoryMb),
    DISK_GB: askedOr('DISK_GB', Math.max(1, rootDiskGb) + ephemeralDiskGb + Math.ceil(swapMb / 1024)),
  };
  return { sizes, hasOpenDisk: rootDiskGb === 0 };
}

function isShort(held: Sizes, { sizes }: Needs): boolean {
  return CLASSES.some((name) => held[name] < sizes[name]);
}

function isExcessive(held: Sizes, { sizes, hasOpenDisk }: Needs): boolean {
  return CLASSES.some((name) => held[name] > sizes[name] && !(name === 'DISK_GB' && hasOpenDisk));
}

function finding(noun: string, subject: string, held: Sizes, { sizes }: Needs): Finding {
  const listed = (amounts: Sizes): string => CLASSES.map((name) => `${amounts[name]} ${name}`).join(', ');
  return { subject, message: `${noun} ${subject} holds ${listed(held)}, but needs ${listed(sizes)}.` };
}

async function* amongServers(reader: Reader): AsyncGenerator<Finding> {
  type Row = Sizes & { readonly number: number; readonly id: string; readonly flavor: string };
  const known = new BoundedCache<Needs>(1000);
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows: Row[] = await reader.run(SERVERS, [after]);
    for (const row of rows) {
      const needs = known.get(row.flavor) ?? needsOf(JSON.parse(row.flavor));
      known.set(row.flavor, needs);
      const hasTooMuch =
        isExcessive(row, needs) && (await reader.run(HAS_FAILED_DELETE, [row.id])).length === 0;
      if (hasTooMuch || isShort(row, needs)) yield finding('Server', row.id, row, needs);
    }
    after = rows.at(-1)?.number;
  }
}

/** The migration holds the old size. The server holds the new one, or in place only what that adds. */
async function* amongMoves(reader: Reader): AsyncGenerator<Finding> {
  const heldBy = async (firstId: string, secondId = firstId): Promise<Sizes> => {
    const statement = `select ${HELD} from allocations where consumer_id in (?, ?)`;
    return (await reader.run<Sizes>(statement, [firstId, secondId]))[0] as Sizes;
  };
  for (const move of await reader.run<MoveRow>(MOVES, [])) {
    const [before, after] = [needsOf(JSON.parse(move.old_flavor)), needsOf(JSON.parse(move.new_flavor))];
    const onSource = await heldBy(move.id);
    if (isShort(onSource, before)) yield finding('Migration', move.id, onSource, before);

    const onDestination = await heldBy(move.server_id, move.in_place ? move.id : move.server_id);
    if (isShort(onDestination, after) || (!move.in_place && isExcessive(onDestination, after))) {
      yield finding('Server', move.server_id, onDestination, after);
    }
  }
}

/** Finds the virtual machines and moves that hold more or less than their flavors take. */
export async function findWrongSizes(reader: Reader): Promise<Finding[]> {
  const findings: Finding[] = [];
  for await (const found of amongServers(reader)) findings.push(found);
  for await (const found of amongMoves(reader)) findings.push(found);
  return findings;
}
