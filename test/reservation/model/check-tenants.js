// Servers and allocations: where they are, and what the nodes and Placement say of them.
import assert from 'node:assert/strict';
import { newlyLaunched } from './check-leases.js';
import { isOver, isRunning, matches } from './model.js';
import { fitTogether, momentsOn, overlaps, totalOf } from './room.js';
import { seatsOf, usageOf } from './sight.js';
import { classOfNode } from './world.js';

const serversOn = (seen, { name }) => [...seen.servers.values()].filter(({ machine }) => machine === name);
const isDue = ({ isDeleted, lease }, now) => isDeleted || (lease && isOver(lease, now));

/** An instance has its reservation's flavor, and any other server the whole machine. */
export function reservationOf(seen, { reservations }, { flavorName, machine }) {
  return reservations.find((reservation) => {
    if (reservation.want.type !== 'physical:host') return flavorName === `reservation:${reservation.id}`;
    return seatsOf(seen, reservation).some((seat) => seat.machine === machine);
  });
}

/** Whether a lease or a window may have needed the machine since the last step. */
function wasWanted(model, before, seen, machine) {
  const period = { start: before.now - model.cleaningMs, end: seen.now + model.leadMs + 1 };
  const suited = ({ reservations }) => reservations.some(({ want }) => matches(want, machine));
  const leases = model.liveLeases(before.now).filter(suited);
  const windows = model.windows.filter(({ names }) => names.includes(machine.name));
  return [...leases, ...windows].some((each) => overlaps(each, period));
}

function checkKnownServer(model, before, seen, server) {
  const shown = seen.servers.get(server.id);
  const machine = model.machine(shown?.machine ?? server.machine);
  const what = `The server of ${server.lease?.name ?? 'backfill'} on ${machine?.name}`;
  if (isDue(server, seen.now)) {
    assert(!shown || machine?.isBroken, `${what} should be gone, and is ${shown?.status} ${shown?.task}`);
  } else if (shown) {
    assert.equal(shown.machine, server.machine, `${what} was on ${server.machine}`);
    const isBeingEvicted = !server.lease && machine?.isBroken;
    if (!isBeingEvicted)
      assert.equal(shown.status, machine ? 'ACTIVE' : 'ERROR', `${what} is ${shown.status}`);
  } else {
    assert(!server.lease, `${what} has vanished`);
    assert(
      server.isBeingEvicted || wasWanted(model, before, seen, machine),
      `${what} was evicted for nothing`,
    );
  }
}

function checkOnSeats(model, seen, lease) {
  const known = [...model.servers.values()].filter((server) => server.lease === lease && !server.isDeleted);
  const own = [...known.map(({ id }) => seen.servers.get(id)), ...newlyLaunched(model, seen, lease)];
  const placed = own.filter(({ machine }) => machine);
  for (const server of placed) {
    const reservation = reservationOf(seen, lease, server);
    const seat = reservation && seatsOf(seen, reservation).find(({ machine }) => machine === server.machine);
    assert(seat, `A server of ${lease.name} is on ${server.machine}, which is not that lease's`);
    assert.equal(
      server.status,
      'ACTIVE',
      `A server of ${lease.name} is ${server.status} on ${server.machine}`,
    );
    const alike = placed.filter((other) => {
      return other.machine === server.machine && other.flavorName === server.flavorName;
    });
    assert(!seat.each || alike.length <= seat.units, `${lease.name} has too many on ${server.machine}`);
  }
}

function checkBackfill(model, seen, machine) {
  const backfill = serversOn(seen, machine).filter(({ id, task }) => {
    // Only a broken machine gets this far with a server that it has yet to delete.
    return model.servers.has(id) && !model.servers.get(id).lease && task !== 'deleting';
  });
  const soon = { start: seen.now, end: seen.now + model.leadMs + 1 };
  for (const claims of backfill.length > 0 ? momentsOn(machine, seen.bookings, soon) : []) {
    assert(fitTogether(machine, [...claims, ...backfill]), `Backfill on ${machine.name} is in a hold's way`);
  }
}

function checkNode(model, seen, machine) {
  const node = seen.nodes.get(machine.name);
  const holder = model.leases.find(({ reservations, ...lease }) => {
    const seats = reservations.flatMap((reservation) => seatsOf(seen, reservation));
    return isRunning(lease, seen.now) && seats.some((seat) => seat.machine === machine.name);
  });
  const projectId = holder?.user.tenant.projectId;
  assert([null, projectId].includes(node.lessee), `${machine.name} has a lessee without a lease`);

  const allocation = [...model.allocations.values()].find((each) => {
    return each.machine === machine.name && !isDue(each, seen.now);
  });
  if (allocation) {
    assert.equal(holder, allocation.lease, `${machine.name} is allocated outside its lease`);
    const found = [node.allocation_uuid, node.lessee];
    assert.deepEqual(found, [allocation.id, projectId], `${machine.name} has lost its allocation or lessee`);
  }
  if (machine.isBroken) return;
  const [server] = serversOn(seen, machine);
  const state = server || allocation?.isDeployed ? 'active' : 'available';
  const expected = [state, null, (server ?? allocation)?.id ?? null];
  const found = [node.provision_state, node.target_provision_state, node.instance_uuid];
  assert.deepEqual(found, expected, `${machine.name} is [${found}], not [${expected}]: ${node.last_error}`);
}

export function checkTenants(model, before, seen) {
  const running = model.leases.filter((lease) => isRunning(lease, seen.now));
  const launched = running.flatMap((lease) => newlyLaunched(model, seen, lease));
  for (const server of seen.servers.values()) {
    assert(model.servers.has(server.id) || launched.includes(server), `Nobody asked for ${server.name}`);
    const isStuck = server.task === 'deleting' && model.machine(server.machine)?.isBroken;
    assert(server.task === null || isStuck, `${server.name} on ${server.machine} is still ${server.task}`);
  }
  for (const server of model.servers.values()) checkKnownServer(model, before, seen, server);
  for (const lease of running) checkOnSeats(model, seen, lease);
  for (const machine of model.machines) {
    checkBackfill(model, seen, machine);
    if (machine.kind === 'node') checkNode(model, seen, machine);
  }
}

function expectedUsage(seen, machine) {
  if (machine.kind === 'host') return totalOf(serversOn(seen, machine));
  return seen.nodes.get(machine.name).instance_uuid ? { [classOfNode(machine.nodeClass)]: 1 } : {};
}

/** A broken machine keeps the claims of what it has not been able to tear down. */
export async function checkUsage(world, model, seen) {
  const usages = await Promise.all(model.machines.map((machine) => usageOf(world, machine)));
  for (const [index, machine] of model.machines.entries()) {
    const what = `Placement has ${JSON.stringify(usages[index])} on ${machine.name}`;
    assert(fitTogether(machine, [{ each: usages[index] }]), `${what}, which is more than it holds`);
    if (!machine.isBroken) assert.deepEqual(usages[index], expectedUsage(seen, machine), what);
  }
}
