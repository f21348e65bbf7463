import assert from 'node:assert/strict';
import { isOver, isPending, isRunning, matches, sum } from './model.js';
import { roomOn } from './room.js';
import { instantOf, seatsOf } from './sight.js';

/** What a running reservation has in its hands by now: all that works, and what broke after it was handed over. */
export function handedTo(model, seen, reservation) {
  const entries = seatsOf(seen, reservation).map(({ machine, units }) => {
    return [machine, model.machine(machine).isBroken ? (reservation.handed.get(machine) ?? 0) : units];
  });
  return new Map(entries.filter(([, units]) => units > 0));
}

/** The servers that its launch has made since the last step. */
export function newlyLaunched(model, seen, lease) {
  const unknown = [...seen.servers.values()].filter(({ id }) => !model.servers.has(id));
  return unknown.filter(({ name }) => name.startsWith(`${lease.name}-`));
}

function statusOf(model, seen, lease) {
  if (isPending(lease, seen.now)) return 'PENDING';
  if (!isOver(lease, seen.now)) return 'ACTIVE';
  const own = [...model.servers.values()].filter((server) => server.lease === lease);
  return own.some(({ id }) => seen.servers.has(id)) ? 'TERMINATING' : 'TERMINATED';
}

/** A sound node that was idle before the step, and that nobody has wanted since. */
function spareFor(model, before, seen, lease, { want }, failed) {
  const period = { start: before.now, end: lease.end + model.cleaningMs };
  return model.machines.find((machine) => {
    if (machine.isBroken || machine.failsDeploys || machine.nodeClass !== failed.nodeClass) return false;
    const isIdle = model.tenantsOn(machine).length === 0 && !before.faulty.includes(machine.name);
    const isFree = roomOn(machine, [...before.bookings, ...seen.bookings], period, null) > 0;
    return isIdle && isFree && matches(want, machine);
  });
}

function checkLaunchFailures(model, before, seen, lease, failures) {
  const suspects = lease.reservations.flatMap((reservation) => {
    const machines = seatsOf(seen, reservation).map(({ machine }) => model.machine(machine));
    return machines.filter(({ failsDeploys }) => failsDeploys).map((machine) => [reservation, machine]);
  });
  const hopeless = suspects.filter((suspect) => !spareFor(model, before, seen, lease, ...suspect));
  const faults = failures.map(({ fault }) => fault).join(' ');
  assert(failures.length <= suspects.length, `${lease.name} failed to launch on sound machines: ${faults}`);
  assert(failures.length <= hopeless.length, `${lease.name} failed to launch, and left a spare idle`);
}

function checkLaunch(model, before, seen, lease) {
  const gains = lease.reservations.map((reservation) => {
    const [had, has] = [reservation.handed, handedTo(model, seen, reservation)];
    return Math.max(0, sum([...has.values()]) - sum([...had.values()]));
  });
  const launched = newlyLaunched(model, seen, lease);
  const due = lease.launches ? sum(gains) : 0;
  assert.equal(launched.length, due, `${lease.name} launched ${launched.length} servers, and not ${due}`);
  const failures = launched.filter(({ status }) => status === 'ERROR');
  checkLaunchFailures(model, before, seen, lease, failures);
}

function checkDegraded(model, seen, lease, { degraded, degraded_reasons: reasons }) {
  const seats = lease.reservations.flatMap((reservation) => seatsOf(seen, reservation));
  const broken = seats.map(({ machine }) => machine).filter((name) => model.machine(name).isBroken);
  const hasJustFailed = newlyLaunched(model, seen, lease).some(({ status }) => status === 'ERROR');
  const unexplained = reasons.filter((reason) => {
    if (reason.includes('could not be built')) return !hasJustFailed && !lease.hasFailedLaunch;
    return !broken.some((name) => reason.startsWith(`${name} `));
  });
  assert.deepEqual(unexplained, [], `${lease.name} is degraded for no known failure: ${unexplained}`);
  assert.equal(degraded, reasons.length > 0, `${lease.name} is degraded without a reason, or the reverse`);
  if (hasJustFailed) assert(degraded, `${lease.name} does not say that its launch failed`);
  for (const name of broken) {
    const isTold = reasons.some((reason) => reason.startsWith(`${name} `));
    assert(isTold, `${lease.name} does not say that ${name} is broken`);
  }
}

export function checkLeases(model, before, seen) {
  const kept = model.leases.filter(({ isDeleted }) => !isDeleted);
  assert.deepEqual(
    [...seen.leases.keys()].sort(),
    kept.map(({ id }) => id).sort(),
    'Other leases are listed',
  );
  for (const lease of kept) {
    const shown = seen.leases.get(lease.id);
    const period = [instantOf(shown.start_date), instantOf(shown.end_date)];
    assert.deepEqual(period, [lease.start, lease.end], `${lease.name} has other dates`);
    assert.equal(shown.status, statusOf(model, seen, lease), `${lease.name} is ${shown.status}`);
    if (isOver(lease, seen.now)) continue;
    const counts = shown.reservations.map(({ min, max, amount }) => [min ?? amount, max ?? amount]);
    const asked = lease.reservations.map(({ want }) => [want.min, want.max]);
    assert.deepEqual(counts, asked, `${lease.name} shows other counts than it asked for`);
    if (isRunning(lease, seen.now)) checkLaunch(model, before, seen, lease);
    checkDegraded(model, seen, lease, shown);
  }
}
