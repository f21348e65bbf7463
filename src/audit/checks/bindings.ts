import { type Check, check, probe } from '../check.ts';

const ofNoPort = probe<'host'>(
  'select port_id as id, host from port_bindings where not exists (select 1 from ports where ports.id = port_id)',
  ({ id, host }) => `There is a binding on ${host} for port ${id}, which is gone.`,
);

const severalActive = probe<'count'>(
  'select port_id as id, count(*) as count from port_bindings where active = 1 group by port_id having count(*) > 1',
  ({ id, count }) => `Port ${id} has ${count} active bindings.`,
);

/** A node stands in for a host, under its id. */
const awayFromServer = probe<'server_id' | 'bound' | 'home'>(
  `select ports.id, server_id, port_bindings.host as bound, coalesce(hosts.name, servers.node_id) as home
  from ports
  join servers on servers.id = server_id and deleted_at is null
  left join hosts on hosts.id = host_id
  left join port_bindings on port_id = ports.id and active = 1
  where coalesce(port_bindings.host, '') != coalesce(hosts.name, servers.node_id, '')`,
  (row) =>
    `Port ${row.id} is bound to ${row.bound ?? 'no host'}, but its server ${row.server_id} is on ${row.home ?? 'none'}.`,
);

const activeUnbound = probe(
  `select id from ports where status = 'ACTIVE' and role != 'floating' and not exists (
    select 1 from port_bindings where port_id = ports.id and active = 1 and failure is null
  )`,
  ({ id }) => `Port ${id} is ACTIVE with no working binding.`,
);

export const BINDING_CHECKS: readonly Check[] = [
  check('binding-owner', 2, ofNoPort),
  check('active-binding', 3, severalActive, awayFromServer),
  check('port-status', 3, activeUnbound),
];
