import { type Check, check, probe } from '../check.ts';

/** The other states say more than power does, and go with any. */
const POWER_OF_STATE = `case vm_state
  when 'active' then 1 when 'paused' then 3 when 'stopped' then 4 when 'suspended' then 7
  when 'shelved_offloaded' then 4 when 'building' then 0 when 'deleted' then 0
  else power_state end`;

/** A node's power goes off and on in a reboot or a rebuild, whose task shows instead. */
const statusAgainstPower = probe<'vm_state' | 'power_state'>(
  `select id, vm_state, power_state from servers
  where power_state != ${POWER_OF_STATE} and (node_id is null or task_state is null)
    and not (vm_state = 'active' and exists (
      select 1 from server_actions where server_id = servers.id and action = 'resetState'
    ))`,
  (row) => `Server ${row.id} is ${row.vm_state} with the power state ${row.power_state}.`,
);

const serverAgainstNode = probe<'power_state' | 'node_id' | 'reading'>(
  `select servers.id, servers.power_state, node_id, nodes.power_state as reading
  from servers join nodes on nodes.id = node_id
  where task_state is null and vm_state in ('active', 'stopped')
    and servers.power_state != case nodes.power_state when 'power on' then 1 else 4 end`,
  (row) =>
    `Server ${row.id} has the power state ${row.power_state}, but its node ${row.node_id} reads ${row.reading}.`,
);

const nowhere = probe<'vm_state'>(
  `select id, vm_state from servers where host_id is null and node_id is null
    and vm_state not in ('building', 'shelved_offloaded', 'error', 'deleted')`,
  (row) => `Server ${row.id} is ${row.vm_state} on no host or node.`,
);

const stillPlaced = probe<'vm_state'>(
  `select id, vm_state from servers where coalesce(host_id, node_id) is not null
    and (vm_state = 'deleted' or (vm_state = 'shelved_offloaded' and task_state is null))`,
  (row) => `Server ${row.id} is ${row.vm_state}, and still has a host or a node.`,
);

const halfDeleted = probe(
  "select id from servers where (vm_state = 'deleted') != (deleted_at is not null)",
  ({ id }) => `Server ${id} has only one of the state deleted and a time of deletion.`,
);

const resizedWithoutMove = probe(
  `select id from servers where vm_state = 'resized'
    and not exists (select 1 from server_migrations where server_id = servers.id and source_id is not null)`,
  ({ id }) => `Server ${id} is in VERIFY_RESIZE with no migration to confirm or revert.`,
);

const imageAgainstData = probe<'status'>(
  "select id, status from images where (status in ('active', 'deactivated')) != (sha512 is not null)",
  ({ id, status }) => `Image ${id} is ${status}, which does not agree with whether its data was stored.`,
);

export const STATE_CHECKS: readonly Check[] = [
  check('power-state', 4, statusAgainstPower, serverAgainstNode),
  check('server-state', 4, nowhere, stillPlaced, halfDeleted, resizedWithoutMove),
  check('image-state', 4, imageAgainstData),
];
