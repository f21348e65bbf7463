// The end of a run: the faults are healed, all work must end by itself, and then everything is given back.
import { disagreements } from './agreement.js';
import { COMPUTE, LEASES, NODES } from './api.js';
import { checkInvariants, refuse } from './checks.js';
import { heal } from './faults.js';
import { VERBS } from './node-requests.js';
import { livingServers } from './server-requests.js';
import { MINUTE } from './world.js';

/** Longer than the hour that a lease may wait before it tries a teardown again. */
const LONGEST_RECOVERY_MS = 75 * MINUTE;
/** Every node's power has been read by then. */
const POWER_CHECK_MS = 100_000;
const MOST_REPAIRS = 5;

const UNFINISHED = `
  select kind || ' of ' || subject || ' is at ' || step || ': ' || coalesce(error, 'no error') as line
    from operations where status = 'running'
  union all select 'Server ' || id || ' is ' || task_state from servers where task_state is not null
  union all select 'Node ' || name || ' is ' || provision_state from nodes
    where coalesce(target_power_state, target_provision_state) is not null
  union all select 'Lease ' || id || ' is ' || status from leases where status = 'STARTING' or wake_at < ?`;

function unfinished(world) {
  const requests = [...world.api.unanswered].map(({ request }) => `${request} has no answer`);
  const enrolled = world.rows('select name from hosts').map(({ name }) => name);
  const missing = world.hosts.filter(({ name, isLockedOut }) => isLockedOut || !enrolled.includes(name));
  return [
    ...requests,
    ...missing.map(({ name }) => `${name} has not joined`),
    ...world.rows(UNFINISHED, world.kernel.now).map(({ line }) => line),
  ];
}

async function untilQuiet(world) {
  const { kernel } = world;
  const deadline = kernel.now + LONGEST_RECOVERY_MS;
  for (let waitMs = 50; unfinished(world).length > 0; waitMs = Math.min(2 * waitMs, 10_000)) {
    if (kernel.now > deadline) refuse(['Work does not end, though nothing fails:', ...unfinished(world)]);
    await kernel.run(waitMs);
  }
}

/** Leases end and power is checked in their own time, so a difference counts only if it lasts. */
async function expectAgreement(world) {
  let lines = [];
  for (const waitMs of [100, POWER_CHECK_MS, POWER_CHECK_MS]) {
    await world.kernel.run(waitMs);
    await untilQuiet(world);
    lines = await disagreements(world);
    if (lines.length === 0) break;
  }
  refuse(lines);
  await checkInvariants(world);
}

async function expectActionsEnded({ api, promises }) {
  for (const { serverId, requestId } of promises.actions) {
    const path = `${COMPUTE}/servers/${serverId}/os-instance-actions/${requestId}`;
    const [event] = (await api.ok('GET', path)).instanceAction.events;
    const hasEnded = event.result === 'Success' || (event.result === 'Error' && event.details);
    if (!hasEnded)
      refuse([`Request ${requestId} for server ${serverId} has no end: ${JSON.stringify(event)}`]);
  }
}

async function expectDeletesEnded(world) {
  const { api, promises } = world;
  for (const id of promises.deletes) {
    if ((await api.call('GET', `${COMPUTE}/servers/${id}`)).status === 404) continue;
    const failures = world.rows(
      "select 1 from server_actions where server_id = ? and action = 'delete' and failure != ''",
      id,
    );
    if (failures.length === 0) refuse([`Server ${id} was deleted, is still there, and no failure says why.`]);
  }
}

/** A request may still be aborted, overtaken or find no room. */
function expectNoFailures(world) {
  const excuse = /No valid host|aborted|later request/;
  const failed = world.rows("select kind, subject, error from operations where status = 'failed'");
  const unexcused = failed.filter(({ error }) => !excuse.test(error));
  refuse(unexcused.map(({ kind, subject, error }) => `${kind} of ${subject} failed needlessly: ${error}`));
}

/** One round of what an operator would do to get an empty site. Gives how many requests that took. */
async function giveBack(world) {
  const requests = [
    ...world.rows('select id from leases where deleted_at is null').map(({ id }) => `${LEASES}/${id}`),
    ...livingServers(world).map(({ id }) => `${COMPUTE}/servers/${id}`),
    ...world.rows('select id from node_allocations').map(({ id }) => `/baremetal/v1/allocations/${id}`),
    ...world.rows('select id from nodes where maintenance = 1').map(({ id }) => `${NODES}/${id}/maintenance`),
  ].map((path) => ['DELETE', path]);
  for (const node of world.rows("select * from nodes where provision_state != 'available'")) {
    const [target] = VERBS[node.provision_state] ?? [];
    if (target) requests.push(['PUT', `${NODES}/${node.id}/states/provision`, { target }]);
  }
  for (const { id } of world.rows('select id from hosts where disabled = 1')) {
    requests.push(['PUT', `${COMPUTE}/os-services/${id}`, { status: 'enabled' }]);
  }
  for (const request of requests) {
    world.trace.tell(`${(await world.api.call(...request)).status} to ${request[0]} ${request[1]}`);
  }
  await untilQuiet(world);
  return requests.length;
}

const LEFT_OVER = `
  select 'Server ' || id || ' is ' || vm_state as line from servers where deleted_at is null
  union all select 'Consumer ' || id || ' has a claim' from consumers
  union all select 'Port ' || id || ' belongs to ' || device_owner from ports where server_id is not null
  union all select 'Image ' || id || ' is ' || status from images where status != 'active' or protected = 1
  union all select 'The quota counts ' || cores || ' cores' from compute_usage where instances + cores + ram != 0
  union all select 'Node ' || name || ' is ' || provision_state from nodes where provision_state != 'available'
  union all select 'Lease ' || id || ' is ' || status from leases where status != 'TERMINATED'
  union all select holder_id || ' has a hold' from holds where kind != 'cleaning' and end_at > ?`;

async function expectEmptySite(world) {
  const { kernel } = world;
  for (let round = 0; round < MOST_REPAIRS && (await giveBack(world)) > 0; round++);
  const leftOver = () => world.rows(LEFT_OVER, kernel.now).map(({ line }) => line);
  const deadline = kernel.now + LONGEST_RECOVERY_MS;
  while (leftOver().length > 0 && kernel.now < deadline) await kernel.run(10_000);
  refuse(leftOver().map((line) => `${line}, though all was given back.`));
}

/** The ledger is empty, and so must be the index that searches it. */
async function expectAllOnOffer(world) {
  const offered = async (resources) => {
    const answer = await world.api.ok('GET', `/placement/allocation_candidates?resources=${resources}`);
    return Object.keys(answer.provider_summaries);
  };
  const ids = [...(await offered('MEMORY_MB:262144')), ...(await offered('CUSTOM_BAREMETAL:1'))];
  const machines = world.rows('select id, name from providers where parent_id is null and reservable = 0');
  refuse(
    machines.filter(({ id }) => !ids.includes(id)).map(({ name }) => `${name} is empty and not on offer.`),
  );
}

/** A server that faults have left in ERROR, with its disks, needs no more than a hard reboot. */
async function expectMendable(world) {
  const isBroken = ({ id, vm_state: state }) =>
    state === 'error' && world.hosts.some(({ guests }) => guests.has(id));
  const broken = livingServers(world)
    .filter(isBroken)
    .map(({ id }) => id);
  if (broken.length === 0) return;
  for (const id of broken) {
    const { status } = await world.api.call('POST', `${COMPUTE}/servers/${id}/action`, {
      reboot: { type: 'HARD' },
    });
    world.trace.tell(`${status} to a hard reboot of ${id}`);
  }
  await expectAgreement(world);
  const unmended = livingServers(world).filter((server) => broken.includes(server.id) && isBroken(server));
  refuse(unmended.map(({ id, fault }) => `A hard reboot does not mend server ${id}: ${fault}`));
}

/** Ends all faults. All work must then end by itself, and leave the API true. */
export async function calm(world) {
  await heal(world);
  await expectAgreement(world);
}

export async function windUp(world, { mayFail }) {
  await calm(world);
  await expectMendable(world);
  await expectActionsEnded(world);
  await expectDeletesEnded(world);
  if (!mayFail) expectNoFailures(world);
  world.trace.tell('all is given back');
  await expectEmptySite(world);
  await expectAgreement(world);
  await expectAllOnOffer(world);
}
