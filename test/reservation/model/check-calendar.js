import assert from 'node:assert/strict';
import { isOver, isPending, matches, sum } from './model.js';
import { fitTogether, momentsOn, roomOn } from './room.js';
import { seatsOf } from './sight.js';

const unitsOn = (seats, name) => seats.find(({ machine }) => machine === name)?.units ?? 0;

/** This holds at every look, also while Berth is still at work. */
export function checkNotOverbooked(model, { now, bookings }) {
  for (const machine of model.machines) {
    for (const claims of momentsOn(machine, bookings, { start: now, end: Number.POSITIVE_INFINITY })) {
      assert(fitTogether(machine, claims), `${machine.name} is overbooked: ${JSON.stringify(claims)}`);
    }
  }
}

function checkSeat(model, seen, lease, { id, want }, seat) {
  const what = `${lease.name} on ${seat.machine}`;
  assert(matches(want, model.machine(seat.machine)), `${what}: the machine does not match`);
  assert.deepEqual(seat.each, want.each, `${what} holds other amounts than it asked for`);
  assert(seat.start <= Math.max(lease.start, seen.now), `${what} starts late`);
  assert(seat.start >= lease.start, `${what} starts early`);
  assert.equal(seat.end, lease.end, `${what} ends at another time`);
  const tail = seen.bookings.find(({ kind, holder, machine }) => {
    return kind === 'cleaning' && holder === id && machine === seat.machine;
  });
  assert.equal(tail?.end ?? seat.end, lease.end + model.cleaningMs, `${what} lacks its cleaning time`);
}

function checkCount(lease, { want, least, most }, seats) {
  const count = sum(seats.map(({ units }) => units));
  assert(count >= least && count <= most, `${lease.name} has ${count}, and is owed ${least} to ${most}`);
  if (want.affinity === true) assert.equal(seats.length, 1, `${lease.name} is not on one host`);
  if (want.affinity === false) assert.equal(seats.length, count, `${lease.name} shares a host`);
}

/** A machine that it has been handed goes only if its owner asks for fewer, or the machine fails its launch. */
function checkKept(model, lease, { handed, most }, seats, earlier) {
  const lost = [...handed]
    .filter(([name, units]) => unitsOn(seats, name) < units)
    .map(([name]) => name)
    .filter((name) => !(lease.launches && model.machine(name).failsDeploys));
  const givenUp = Math.max(0, earlier.length - most);
  assert(lost.length <= givenUp, `${lease.name} is running, and lost ${lost}`);
}

/** Nothing is put on a broken machine, and what has not been handed over leaves it if there is a plain way. */
function checkHealed(model, seen, lease, { want, handed }, seats, earlier) {
  for (const { machine: name, units } of seats.filter(({ machine }) => model.machine(machine).isBroken)) {
    assert(units <= unitsOn(earlier, name), `${lease.name} was given more of ${name}, which is broken`);
    if (handed.has(name)) continue;
    const period = { start: Math.max(lease.start, seen.now), end: lease.end + model.cleaningMs };
    const spare = model.machines.find((machine) => {
      if (machine.isBroken || !matches(want, machine) || unitsOn(seats, machine.name) > 0) return false;
      return roomOn(machine, seen.bookings, period, want.each) >= units;
    });
    assert(!spare, `${lease.name} stays on ${name}, which is broken, while ${spare?.name} is free`);
  }
}

function checkWindows(model, { now, bookings }) {
  const promised = model.windows
    .filter(({ end }) => end > now)
    .flatMap(({ id, names, start, end }) =>
      names.map((name) => [name, Math.max(start, now), end, id].join()),
    );
  const shown = bookings
    .filter(({ kind }) => kind === 'maintenance')
    .map(({ machine, start, end, holder }) => [machine, Math.max(start, now), end, holder].join());
  assert.deepEqual(shown.sort(), promised.sort(), 'The maintenance windows differ');
}

/** A machine that nothing is on has been cleaned, and so is free again before its cleaning time is up. */
function checkNoStrays(model, seen) {
  const owed = model.liveLeases(seen.now).flatMap(({ reservations }) => reservations.map(({ id }) => id));
  for (const { kind, holder, machine: name, end } of seen.bookings) {
    if (kind === 'maintenance' || owed.includes(holder)) continue;
    assert(kind === 'cleaning' && !holder, `${name} is held by ${holder}, which is over or unknown`);
    assert(end <= seen.now + model.cleaningMs, `${name} is held for too long a cleaning`);
    const isInUse = [...seen.servers.values()].some(({ machine }) => machine === name);
    assert(isInUse || model.machine(name).isBroken, `${name} is idle, and still held for cleaning`);
  }
}

export function checkCalendar(model, before, seen) {
  const broken = model.machines.filter(({ isBroken }) => isBroken).map(({ name }) => name);
  assert.deepEqual(seen.faulty.toSorted(), broken, 'Other machines are out of service than were broken');
  for (const lease of model.leases.filter((each) => !isOver(each, seen.now))) {
    for (const reservation of lease.reservations) {
      const [seats, earlier] = [seatsOf(seen, reservation), seatsOf(before, reservation)];
      for (const seat of seats) checkSeat(model, seen, lease, reservation, seat);
      checkCount(lease, reservation, seats);
      if (!isPending(lease, seen.now)) checkKept(model, lease, reservation, seats, earlier);
      checkHealed(model, seen, lease, reservation, seats, earlier);
    }
  }
  checkWindows(model, seen);
  checkNoStrays(model, seen);
}
