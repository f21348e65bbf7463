import { type Check, check, hasOperation, probe } from '../check.ts';

// Work is accepted, shown and given its operation in one transaction, so no snapshot has one without the others.

/** The provision states in which an operation is at work on a node. */
const WORKING = `'verifying', 'inspecting', 'inspect wait', 'cleaning', 'clean wait', 'deploying', 'wait call-back',
  'deleting', 'adopting', 'rescuing', 'unrescuing'`;

/** These are about no server, or end by themselves once its task has gone. */
const NEEDS_TASK = `kind like 'server.%' and kind not in ('server.teardown', 'server.await-undo', 'server.change-node')`;

const unshownWork = probe<'kind'>(
  `select subject as id, kind from operations where status = 'running' and case
    when ${NEEDS_TASK} then not exists (select 1 from servers where servers.id = subject and task_state is not null)
    when kind = 'node.power' then not exists (
      select 1 from nodes where nodes.id = subject and target_power_state is not null
    )
    when kind = 'node.provision' then not exists (
      select 1 from nodes where nodes.id = subject and target_provision_state is not null and provision_state in (${WORKING})
    )
    else false
  end`,
  ({ id, kind }) => `A ${kind} is running on ${id}, which shows no task or target state.`,
);

const rivalOperations = probe<'count'>(
  `select subject as id, count(*) as count from operations
  where status = 'running' and (${NEEDS_TASK} or kind in ('node.power', 'node.provision'))
  group by subject having count(*) > 1`,
  ({ id, count }) => `${count} operations are running on ${id} at once.`,
);

/** A bare-metal server's task is ended by its node's operation. */
const stuckTask = probe<'task'>(
  `select id, coalesce(task_state, vm_state) as task from servers
  where (task_state is not null or vm_state = 'building')
    and not ${hasOperation('servers.id')} and not ${hasOperation('servers.node_id')}`,
  ({ id, task }) => `Server ${id} is ${task}, and no operation will end that.`,
);

const stuckAction = probe<'action' | 'request_id'>(
  `select servers.id, action, request_id from server_actions join servers on servers.id = server_id
  where finished_at is null and task_state is null`,
  (row) =>
    `The ${row.action} of server ${row.id} (${row.request_id}) has not ended, and the server has no task.`,
);

/** A move stays open with no task while it awaits a confirm, or the undo of a resize in place that failed. */
const stuckMove = probe<'status' | 'server_id'>(
  `select moves.id, status, server_id from server_migrations as moves join servers on servers.id = server_id
  where case
    when source_id is null then status not in ('confirmed', 'reverted', 'completed', 'cancelled', 'done', 'error')
    else task_state is null and vm_state != 'resized' and (status != 'error' or deleted_at is not null)
  end`,
  (row) => `Migration ${row.id} of server ${row.server_id} is left ${row.status}, and nothing will end it.`,
);

const stuckTeardown = probe<'server_id'>(
  `select id, server_id from teardowns where not ${hasOperation('teardowns.id', 'server.teardown')}`,
  (row) => `Teardown ${row.id} of server ${row.server_id} has no operation.`,
);

const stuckPower = probe<'target'>(
  `select id, target_power_state as target from nodes
  where target_power_state is not null and not ${hasOperation('nodes.id', 'node.power')}`,
  ({ id, target }) => `Node ${id} is on its way to ${target}, and no operation will take it there.`,
);

const stuckProvisioning = probe<'state'>(
  `select id, provision_state as state from nodes
  where (target_provision_state is not null or provision_state in (${WORKING}))
    and not ${hasOperation('nodes.id', 'node.provision')}`,
  ({ id, state }) => `Node ${id} is ${state} and not at rest, and no operation will end that.`,
);

const stuckAllocation = probe(
  `select id from node_allocations
  where state = 'allocating' and not ${hasOperation('node_allocations.id', 'node.allocate')}`,
  ({ id }) => `Allocation ${id} is allocating, and no operation will end that.`,
);

const stuckCleaning = probe(
  `select provider_id as id from device_cleanings
  where failure is null and not ${hasOperation('provider_id', 'device.clean')}`,
  ({ id }) => `Device ${id} is being cleaned, and no operation will end that.`,
);

/** Only a server's task fills such an image. */
const stuckImage = probe(
  `select id from images join server_images on image_id = id where sha512 is null
  except select other_image_id from servers where task_state is not null`,
  ({ id }) => `Image ${id} is to be made of a server, and no server is making it.`,
);

/** The keeper looks at a lease when its `wake_at` comes. */
const stuckLease = probe<'status'>(
  `select id, status from leases where status != 'TERMINATED' and (
    wake_at is null
    or (status = 'PENDING' and wake_at > start_at)
    or (status in ('STARTING', 'ACTIVE') and wake_at > end_at)
  )`,
  ({ id, status }) => `Lease ${id} is ${status}, and is not due to be looked at in time.`,
);

const silentOperation = probe<'kind' | 'subject'>(
  "select id, kind, subject from operations where status = 'failed' and coalesce(error, '') = ''",
  ({ id, kind, subject }) => `Operation ${id}, a ${kind} of ${subject}, failed with no reason.`,
);

const silentServer = probe(
  "select id from servers where vm_state = 'error' and fault is null",
  ({ id }) => `Server ${id} is in ERROR with no fault.`,
);

export const WORK_CHECKS: readonly Check[] = [
  check('work-shown', 4, unshownWork, rivalOperations),
  check('server-work', 5, stuckTask, stuckAction),
  check('move-work', 5, stuckMove),
  check('teardown-work', 5, stuckTeardown),
  check('node-work', 5, stuckPower, stuckProvisioning, stuckAllocation),
  check('device-work', 5, stuckCleaning),
  check('image-work', 5, stuckImage),
  check('lease-work', 5, stuckLease),
  check('failure-reason', 5, silentOperation, silentServer),
];
