import { type Check, check, probe } from '../check.ts';
import { findWrongSizes } from './claim-sizes.ts';

/** The provision states in which a tenant's system is, or may be, on a node's disks. */
const OCCUPIED = `'deploying', 'wait call-back', 'deploy failed', 'active', 'deleting', 'error', 'adopting',
  'rescuing', 'rescue', 'rescue failed', 'unrescuing', 'unrescue failed'`;

/** Over `nodes`: who should hold the node's unit, or null. */
export const NODE_HOLDER = `coalesce(instance_uuid, case when provision_state in (${OCCUPIED}) then nodes.id end)`;

/** A move's server holds the destination until the move gives that up. Each join is on a unique key. */
const OWNERS = `
  left join servers on servers.id = consumers.id and servers.deleted_at is null
  left join server_migrations as own_move on own_move.server_id = servers.id and own_move.source_id is not null
  left join server_migrations as moves on moves.id = consumers.id and moves.destination_id is not null
  left join teardowns on teardowns.id = consumers.id
  left join hosts on hosts.id = coalesce(own_move.destination_id, servers.host_id, moves.source_id, teardowns.host_id)`;

const withoutOwner = probe<'type'>(
  `select consumers.id, consumers.type from consumers ${OWNERS}
  where consumers.managed = 1 and hosts.id is null
    and not exists (select 1 from nodes where instance_uuid = consumers.id)
    and not exists (select 1 from nodes where nodes.id = consumers.id and ${NODE_HOLDER} = nodes.id)`,
  ({ id, type }) =>
    `Consumer ${id} (${type}) is no placed server, open migration, pending teardown or node in use.`,
);

const withoutConsumer = probe(
  `select distinct consumer_id as id from allocations
  where not exists (select 1 from consumers where consumers.id = consumer_id)`,
  ({ id }) => `There are allocations for ${id}, which is no consumer.`,
);

const emptyConsumer = probe(
  'select id from consumers where not exists (select 1 from allocations where consumer_id = consumers.id)',
  ({ id }) => `Consumer ${id} holds nothing, and was not removed.`,
);

const openToTheApi = probe(
  `select consumers.id from consumers join servers on servers.id = consumers.id
  where managed = 0 and host_id is not null`,
  ({ id }) => `The claim of server ${id} is not marked as Berth's, so the Placement API can change it.`,
);

/** A provider that Berth did not make may share its resources with any host. */
const onAnotherHost = probe<'host' | 'provider'>(
  `select distinct consumers.id, hosts.name as host, providers.name as provider from consumers ${OWNERS}
  join allocations on consumer_id = consumers.id
  join providers on providers.id = allocations.provider_id
  where consumers.managed = 1 and providers.managed = 1 and providers.root_id != hosts.provider_id`,
  ({ id, host, provider }) => `Consumer ${id} belongs on host ${host}, but has an allocation on ${provider}.`,
);

const onAnotherNode = probe<'node_id' | 'provider_id'>(
  `select distinct consumer_id as id, nodes.id as node_id, provider_id
  from nodes join allocations on consumer_id = ${NODE_HOLDER}
  where nodes.resource_class is not null and provider_id != nodes.id`,
  (row) => `Consumer ${row.id} belongs on node ${row.node_id}, but has an allocation on ${row.provider_id}.`,
);

const unclaimedNode = probe<'holder'>(
  `select id, ${NODE_HOLDER} as holder from nodes
  where resource_class is not null and ${NODE_HOLDER} is not null
    and not exists (select 1 from allocations where provider_id = nodes.id and consumer_id = ${NODE_HOLDER})`,
  ({ id, holder }) => `Node ${id} is in use, but ${holder} does not hold its unit.`,
);

const serverOffItsNode = probe<'node_id'>(
  `select servers.id, node_id from servers left join nodes on nodes.id = node_id
  where node_id is not null
    and (coalesce(nodes.server_id, '') != servers.id or coalesce(instance_uuid, '') != servers.id)`,
  (row) => `Server ${row.id} is on node ${row.node_id}, which does not have it as its instance.`,
);

const nodeOffItsServer = probe<'server_id'>(
  `select nodes.id, server_id from nodes left join servers on servers.id = server_id
  where server_id is not null and coalesce(node_id, '') != nodes.id`,
  (row) => `Node ${row.id} has the server ${row.server_id}, which is not on it.`,
);

const nodeOffItsAllocation = probe<'allocation_id'>(
  `select nodes.id, allocation_id from nodes left join node_allocations on node_allocations.id = allocation_id
  where allocation_id is not null and coalesce(node_id, '') != nodes.id`,
  (row) => `Node ${row.id} has the allocation ${row.allocation_id}, which does not have it.`,
);

const allocationOffItsNode = probe<'node_id'>(
  `select node_allocations.id, node_id from node_allocations left join nodes on nodes.id = node_id
  where state = 'active' and coalesce(allocation_id, '') != node_allocations.id`,
  (row) => `Allocation ${row.id} has the node ${row.node_id}, which does not have it.`,
);

export const CLAIM_CHECKS: readonly Check[] = [
  check('allocation-owner', 2, withoutOwner, withoutConsumer, emptyConsumer, openToTheApi),
  check('allocation-place', 2, onAnotherHost, onAnotherNode),
  check('server-claim', 2, findWrongSizes),
  check('node-claim', 2, unclaimedNode),
  check('node-instance', 2, serverOffItsNode, nodeOffItsServer, nodeOffItsAllocation, allocationOffItsNode),
];
