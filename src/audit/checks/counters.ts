import type { Flavor } from '../../compute/index.ts';
import type { Reader } from '../../platform/index.ts';
import { type Check, check, type Finding, probe } from '../check.ts';

// What is stored to save a count, against the rows that it stands for.

const wrongUsage = probe<'name' | 'resource_class' | 'used' | 'allocated'>(
  `select id, name, resource_class, used, coalesce(allocated, 0) as allocated
  from inventories
  join providers on id = provider_id
  left join (
    select provider_id, resource_class, sum(amount) as allocated from allocations group by provider_id, resource_class
  ) as sums using (provider_id, resource_class)
  where used != coalesce(allocated, 0)`,
  (row) =>
    `Provider ${row.name} counts ${row.used} ${row.resource_class} as used, but its allocations add up to ${row.allocated}.`,
);

interface Usage {
  instances: number;
  cores: number;
  ram: number;
}

const NO_USAGE: Usage = { instances: 0, cores: 0, ram: 0 };

/** A reservation's servers count against no quota, and one that is being resized counts as the larger of its sizes. */
const CHARGED_SERVERS = `select servers.project_id, count(*) as count,
    coalesce(old_flavor, flavor) as one_flavor, coalesce(new_flavor, flavor) as other_flavor
  from servers
  left join server_migrations on server_id = servers.id and source_id is not null and destination_id is not null
  where deleted_at is null and coalesce(tenure, 'preemptible') = 'preemptible'
  group by 1, 3, 4`;

async function countUsage(reader: Reader): Promise<Map<string, Usage>> {
  type Row = { project_id: string; count: number; one_flavor: string; other_flavor: string };
  const usages = new Map<string, Usage>();
  for (const row of await reader.run<Row>(CHARGED_SERVERS, [])) {
    const [one, other]: [Flavor, Flavor] = [JSON.parse(row.one_flavor), JSON.parse(row.other_flavor)];
    const { instances, cores, ram } = usages.get(row.project_id) ?? NO_USAGE;
    usages.set(row.project_id, {
      instances: instances + row.count,
      cores: cores + row.count * Math.max(one.vcpus, other.vcpus),
      ram: ram + row.count * Math.max(one.memoryMb, other.memoryMb),
    });
  }
  return usages;
}

async function findWrongQuotas(reader: Reader): Promise<Finding[]> {
  const rows = await reader.run<Usage & { project_id: string }>('select * from compute_usage', []);
  const stored = new Map(rows.map((row) => [row.project_id, row]));
  const counted = await countUsage(reader);
  const listed = ({ instances, cores, ram }: Usage = NO_USAGE): string =>
    `${instances} instances, ${cores} cores and ${ram} MB`;
  return [...new Set([...stored.keys(), ...counted.keys()])].flatMap((subject) => {
    const [charged, real] = [listed(stored.get(subject)), listed(counted.get(subject))];
    if (charged === real) return [];
    return [{ subject, message: `Project ${subject} is charged ${charged}, but its servers have ${real}.` }];
  });
}

const wrongPortCount = probe<'network_id' | 'stored' | 'counted'>(
  `select project_id as id, network_id, sum(stored) as stored, sum(counted) as counted from (
    select project_id, network_id, ports as stored, 0 as counted from port_counts
    union all
    select project_id, network_id, 0, count(*) from ports group by project_id, network_id
  ) as both_sides
  group by project_id, network_id having sum(stored) != sum(counted)`,
  (row) =>
    `Project ${row.id} is charged ${row.stored} ports on network ${row.network_id}, but has ${row.counted}.`,
);

/** A node's binding has the type `other`, and a node carries no segment. */
const CARRIED =
  "select segment_id as id, host from port_bindings where segment_id is not null and vif_type != 'other'";
const LISTED = 'select segment_id as id, host from segment_hosts';

const unlistedCarrier = probe<'host'>(
  `${CARRIED} except ${LISTED}`,
  ({ id, host }) => `Host ${host} has a binding on segment ${id}, and is not listed as carrying it.`,
);

const idleCarrier = probe<'host'>(
  `${LISTED} except ${CARRIED}`,
  ({ id, host }) => `Host ${host} is listed as carrying segment ${id}, and has no binding on it.`,
);

/** A provider below the host has one unit of the reservation's own class for each instance that was handed over. */
const wrongSlots = probe<'root_id' | 'granted' | 'slots'>(
  `select holder_id as id, root_id, granted, coalesce(total, 0) as slots
  from holds
  join reservable_machines on reservable_machines.id = root_id
  left join inventories
    on provider_id = slots_id and resource_class = 'CUSTOM_RESERVATION_' || upper(replace(holder_id, '-', '_'))
  where amounts is not null and granted > 0 and coalesce(total, 0) != granted`,
  (row) =>
    `Reservation ${row.id} was handed ${row.granted} instances on ${row.root_id}, and has ${row.slots} slots.`,
);

const HANDED_OVER = 'select holder_id as id, root_id as machine_id from holds where granted > 0';
const BEING_CHARGED = 'select reservation_id as id, machine_id from lease_usage where end_at is null';

const unchargedMachine = probe<'machine_id'>(
  `${HANDED_OVER} except ${BEING_CHARGED}`,
  (row) => `Reservation ${row.id} has machine ${row.machine_id}, and is not charged for it.`,
);

const overchargedMachine = probe<'machine_id'>(
  `${BEING_CHARGED} except ${HANDED_OVER}`,
  (row) => `Reservation ${row.id} is still charged for machine ${row.machine_id}, which it does not have.`,
);

export const COUNTER_CHECKS: readonly Check[] = [
  check('usage-count', 1, wrongUsage),
  check('slot-count', 1, wrongSlots),
  check('quota-count', 2, findWrongQuotas, wrongPortCount),
  check('segment-carriers', 2, unlistedCarrier, idleCarrier),
  check('lease-usage', 2, unchargedMachine, overchargedMachine),
];
