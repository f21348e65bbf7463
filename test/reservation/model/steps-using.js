// Servers and allocations, on leases and in the gaps between them.
import assert from 'node:assert/strict';
import { MINUTE } from '../support.js';
import { isPending, isRunning, sum } from './model.js';
import { roomBeside, roomOn } from './room.js';
import { deleteLease, isQuickToDelete } from './steps-changing.js';

function pickRunning({ random, model, seen }, suits = () => true) {
  const running = model.leases.filter((lease) => isRunning(lease, seen.now));
  const uses = running.flatMap((lease) => lease.reservations.map((reservation) => ({ lease, reservation })));
  return random.pick(uses.filter(suits));
}

const handedMachines = ({ model }, { handed }) => [...handed.keys()].map((name) => model.machine(name));

/** A reservation of whole machines takes any flavor that suits one of them. */
function flavorFor(run, reservation) {
  const { id, want } = reservation;
  if (want.type !== 'physical:host')
    return { id, kind: want.kind, nodeClass: want.nodeClass, each: want.each };
  const { nodeClass } = run.random.pick(handedMachines(run, reservation)) ?? {};
  return run.world.flavors[nodeClass ?? 'half'];
}

function roomLeftOn({ model }, machine, reservation, flavor) {
  if (machine.isBroken || machine.kind !== flavor.kind || machine.nodeClass !== flavor.nodeClass) return 0;
  const tenants = model.tenantsOn(machine);
  if (!reservation.want.each) return roomBeside(machine, tenants, flavor.each);
  return (
    reservation.handed.get(machine.name) - tenants.filter((each) => each.reservation === reservation).length
  );
}

function askForServer(user, hints, { id }) {
  return user.request(hints, { name: 'asked', flavorRef: id });
}

/** Gives the server's machine, or nothing if it could not be built. */
async function build(run, owner, hints, flavor) {
  const { user } = owner;
  const { status, body } = await askForServer(user, hints, flavor);
  assert.equal(status, 202, JSON.stringify(body));
  const server = await user.tenant.settled(body.server.id);
  const machine = server.status === 'ERROR' ? undefined : await run.world.site.placeOf(server);
  run.note(`  ${machine ?? server.fault.message}`);
  if (!machine) await user.tenant.compute.ok('DELETE', `/servers/${server.id}`);
  run.model.servers.set(server.id, {
    id: server.id,
    ...owner,
    machine,
    each: flavor.each,
    isDeleted: !machine,
  });
  return machine;
}

/** Often all that is left at once, and sometimes one more. */
export async function bootReserved(run) {
  const use = pickRunning(run);
  if (!use) return;
  const { lease, reservation } = use;
  const flavor = flavorFor(run, reservation);
  const roomOf = (machines) => sum(machines.map((machine) => roomLeftOn(run, machine, reservation, flavor)));
  const machines = handedMachines(run, reservation);
  const sound = roomOf(machines.filter(({ failsDeploys }) => !failsDeploys));
  const count = Math.max(1, run.random.pick([1, roomOf(machines), roomOf(machines), roomOf(machines) + 1]));

  run.note(
    `boot ${count} ${flavor.name ?? 'instances'} on ${lease.name}/${lease.reservations.indexOf(reservation)}`,
  );
  const owner = { user: lease.user, lease, reservation };
  const hints = flavor.id === reservation.id ? {} : { reservation: reservation.id };
  const built = await Promise.all(run.random.times(count, () => build(run, owner, hints, flavor)));
  assert.equal(built.filter(Boolean).length, Math.min(count, sound), `${lease.name} has room for ${sound}`);
  if (sound > 0 && count >= sound) run.reached.add('full use');
  await run.settle();
}

/** Too early, too late, or by another project. */
export async function bootUnentitled(run) {
  const { random, model, world, seen } = run;
  const lease = random.pick(model.leases);
  if (!lease) return;
  const others = world.users.filter((user) => user !== lease.user);
  const user = isRunning(lease, seen.now) ? random.pick(others) : lease.user;
  const request = askForServer(user, { reservation: lease.reservations[0].id }, world.flavors.half);
  await run.tell(
    `boot on ${lease.name} with no right to`,
    request,
    isPending(lease, seen.now) ? [409] : [400, 409],
  );
  await run.settle();
}

/** Whichever comes first, no server outlasts the lease. */
export async function bootWhileDeleting(run) {
  const use = pickRunning(run, ({ lease }) => isQuickToDelete(run, lease));
  if (!use) return;
  const { lease, reservation } = use;
  const flavor = flavorFor(run, reservation);
  const boot = async () => {
    const request = askForServer(lease.user, { reservation: reservation.id }, flavor);
    const { body } = await run.tell(`boot on ${lease.name} meanwhile`, request, [202, 400, 409]);
    if (body.server) run.model.servers.set(body.server.id, { id: body.server.id, lease, isDeleted: true });
  };
  await Promise.all([boot(), deleteLease(run, lease), boot()]);
  await run.settle();
}

export async function bootPreemptible(run) {
  const { random, model, world, seen } = run;
  const { half, device, baremetal, large } = world.flavors;
  const flavor = random.pick([half, half, device, baremetal, baremetal, large]);
  const soon = { start: seen.now, end: seen.now + model.leadMs + MINUTE };
  const hasRoom = (machine) => {
    if (machine.isBroken || machine.failsDeploys || machine.nodeClass !== flavor.nodeClass) return false;
    const backfill = model.tenantsOn(machine).filter(({ lease }) => !lease);
    return (
      roomOn(
        machine,
        [...seen.bookings, ...backfill.map((each) => ({ ...each, ...soon }))],
        soon,
        flavor.each,
      ) > 0
    );
  };
  const idle = model.machines.find(hasRoom);
  run.note(`boot a preemptible ${flavor.name}`);
  const machine = await build(run, { user: random.pick(world.users) }, { preemptible: true }, flavor);
  assert(machine || !idle, `A preemptible server was refused, while ${idle?.name} has room`);
  await run.settle();
}

export async function deleteServer(run) {
  const { random, model, seen } = run;
  const isStaying = ({ isDeleted, isBeingEvicted, lease }) => {
    return !isDeleted && !isBeingEvicted && (!lease || isRunning(lease, seen.now));
  };
  const server = random.pick([...model.servers.values()].filter(isStaying));
  if (!server) return;
  const text = `delete the server of ${server.lease?.name ?? 'backfill'} on ${server.machine}`;
  await run.tell(text, server.user.tenant.compute.delete(`/servers/${server.id}`), [204]);
  server.isDeleted = true;
  await run.settle();
}

async function allocateOne(run, { lease, reservation }, deploys) {
  const { model } = run;
  const { rack, tenant } = lease.user;
  const {
    uuid: id,
    node_uuid: nodeId,
    last_error: error,
  } = await lease.user.allocate({ reservations: [reservation] });
  const machine = model.machines.find(({ rootId }) => rootId === nodeId);
  run.note(`  ${machine?.name ?? error}`);
  if (!machine) {
    await rack.api.ok('DELETE', `/allocations/${id}`);
    return false;
  }
  const isDeployed = deploys && !machine.failsDeploys;
  model.allocations.set(id, { id, lease, reservation, machine: machine.name, isDeployed });
  if (!isDeployed) return true;
  const edit = await rack.edit(machine.name, { 'instance_info/image_source': tenant.usual.imageRef });
  assert.equal(edit.status, 200, JSON.stringify(edit.body));
  await rack.provision(machine.name, 'active');
  return true;
}

export async function allocate(run) {
  const { random, model } = run;
  const nodesOf = (reservation) => handedMachines(run, reservation).filter(({ kind }) => kind === 'node');
  const use = pickRunning(run, ({ reservation }) => nodesOf(reservation).length > 0);
  if (!use) return;
  const free = nodesOf(use.reservation).filter(
    (node) => !node.isBroken && model.tenantsOn(node).length === 0,
  );
  const count = Math.max(1, random.pick([1, free.length, free.length + 1]));
  const deploys = random.chance(0.5);
  run.note(`allocate ${count} on ${use.lease.name}${deploys ? ', and deploy' : ''}`);
  const outcomes = await Promise.all(random.times(count, () => allocateOne(run, use, deploys)));
  assert.equal(
    outcomes.filter(Boolean).length,
    Math.min(count, free.length),
    `${free.length} nodes were free`,
  );
  if (free.length > 0) run.reached.add('allocation');
  await run.settle();
}

export async function deleteAllocation(run) {
  const { random, model } = run;
  const allocation = random.pick([...model.allocations.values()].filter(({ isDeployed }) => !isDeployed));
  if (!allocation) return;
  const request = allocation.lease.user.rack.api.delete(`/allocations/${allocation.id}`);
  await run.tell(`delete the allocation of ${allocation.machine}`, request, [204]);
  model.allocations.delete(allocation.id);
  await run.settle();
}
