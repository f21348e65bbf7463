// Once a step has been checked, what Berth was free to choose becomes a promise too.
import { handedTo, newlyLaunched } from './check-leases.js';
import { reservationOf } from './check-tenants.js';
import { isOver, isRunning, sum } from './model.js';
import { seatsOf } from './sight.js';

const namesOf = (seats) => seats.map(({ machine }) => machine).join();

function learnLaunch({ model, reached }, seen, lease) {
  for (const server of newlyLaunched(model, seen, lease)) {
    const { id, machine, each, status } = server;
    const reservation = reservationOf(seen, lease, server);
    model.servers.set(id, { id, user: lease.user, lease, reservation, machine, each });
    lease.hasFailedLaunch ||= status === 'ERROR';
    reached.add(status === 'ERROR' ? 'failed launch' : 'launch');
  }
}

function learnSeats({ model, reached, seen: before, touched }, seen, lease, reservation) {
  const [seats, earlier] = [seatsOf(seen, reservation), seatsOf(before, reservation)];
  reservation.least = sum(seats.map(({ units }) => units));
  reservation.most = reservation.least;
  if (isRunning(lease, seen.now)) reservation.handed = handedTo(model, seen, reservation);
  if (earlier.length === 0 || touched.has(lease) || namesOf(seats) === namesOf(earlier)) return;
  const left = earlier.filter(({ machine }) => !seats.some((seat) => seat.machine === machine));
  reached.add(left.some(({ machine }) => model.machine(machine).isBroken) ? 'healing' : 'move');
}

function forgetTenants({ model, reached }, seen) {
  for (const server of model.servers.values()) {
    const shown = seen.servers.get(server.id);
    if (shown) {
      // A broken node is torn down only once it is mended, by when the lease that needed it may be gone.
      server.isBeingEvicted ||= shown.task === 'deleting';
      continue;
    }
    model.servers.delete(server.id);
    if (!server.isDeleted) reached.add(server.lease ? 'teardown' : 'eviction');
  }
  for (const { id, lease } of model.allocations.values()) {
    if (isOver(lease, seen.now)) model.allocations.delete(id);
  }
}

export function learn(run, seen) {
  for (const lease of run.model.liveLeases(seen.now)) {
    const { degraded, reservations } = seen.leases.get(lease.id);
    if (degraded) run.reached.add('degradation');
    if (reservations.some((each) => each.resources_changed)) run.reached.add('spare');
    learnLaunch(run, seen, lease);
    for (const reservation of lease.reservations) learnSeats(run, seen, lease, reservation);
  }
  forgetTenants(run, seen);
}
