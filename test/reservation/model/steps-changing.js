// An owner's changes to a lease. Each gives a verdict for `negotiate`, or nothing if no lease suits it.
import assert from 'node:assert/strict';
import { iso, MINUTE } from '../support.js';
import { isPending, isRunning, sum } from './model.js';
import { fitsInPlace, fitsPlainly, roomOn } from './room.js';
import { instantOf, seatsOf } from './sight.js';
import { inMinutes, oweMost, QUARTER, randomLength, randomStart } from './steps-booking.js';
import { countFieldsOf } from './wants.js';

/** No two requests of one step are about the same lease, as the model could not tell which came first. */
function takeLease(run, suits = () => true) {
  const { random, model, seen, touched } = run;
  const leases = model.liveLeases(seen.now).filter((each) => !touched.has(each) && suits(each));
  const hard = leases.filter(
    ({ id, reservations }) => seen.leases.get(id)?.degraded || reservations.length > 1,
  );
  const lease = random.pick(hard.length > 0 && random.chance(0.4) ? hard : leases);
  if (lease) touched.add(lease);
  return lease;
}

function withoutOwn(bookings, { reservations }) {
  return bookings.filter(({ holder }) => !reservations.some(({ id }) => id === holder));
}

const seatsOfAll = (seen, lease) => lease.reservations.flatMap((reservation) => seatsOf(seen, reservation));

/** An unstarted lease is planned anew, and so cannot count on a broken machine. */
function canStay({ model, seen }, lease, others, period) {
  const seats = seatsOfAll(seen, lease);
  const isSound =
    !isPending(lease, seen.now) || seats.every(({ machine }) => !model.machine(machine).isBroken);
  return isSound && fitsInPlace(model, seats, others, period);
}

async function changeDates(run, lease, fields, { start = lease.start, end }) {
  const { model, seen } = run;
  const wasPending = isPending(lease, seen.now);
  const ahead = { start: Math.max(start, seen.now), end };
  const text = `change ${lease.name} to last from ${run.timeOf(start)} to ${run.timeOf(end)}`;
  const { status } = await run.tell(text, lease.user.change(lease, fields), [200, 409]);
  if (status === 409) {
    const wants = lease.reservations.map(({ want }) => want);
    const judge = (bookings) => {
      const others = withoutOwn(bookings, lease);
      assert(!canStay(run, lease, others, ahead), 'A change that fits on the same machines was refused');
      assert(
        !wasPending || !fitsPlainly(model, others, ahead, wants),
        'A change that plainly fits was refused',
      );
    };
    return { isAccepted: false, judge };
  }
  const others = withoutOwn(seen.bookings, lease);
  const keepsCounts = !wasPending || (run.isAlone && canStay(run, lease, others, ahead));
  Object.assign(lease, { start, end });
  for (const reservation of keepsCounts ? [] : lease.reservations) {
    reservation.least = reservation.want.min;
    oweMost(run, others, lease, reservation);
  }
  return { isAccepted: true };
}

export function extend(run) {
  const lease = takeLease(run);
  if (!lease) return undefined;
  const more = randomLength(run);
  const end = lease.end + more;
  const fields = run.random.chance(0.5) ? { extend_by: inMinutes(more) } : { end_date: iso(end) };
  return changeDates(run, lease, fields, { end });
}

export function shorten(run) {
  const quartersLeft = ({ start, end }) =>
    Math.floor((end - Math.max(start, run.seen.now + MINUTE) - 1) / QUARTER);
  const lease = takeLease(run, (each) => quartersLeft(each) > 0);
  if (!lease) return undefined;
  const end = lease.end - run.random.integer(1, quartersLeft(lease)) * QUARTER;
  return changeDates(run, lease, { end_date: iso(end) }, { end });
}

export function move(run) {
  const lease = takeLease(run, (each) => isPending(each, run.seen.now));
  if (!lease) return undefined;
  const start = randomStart(run);
  const end = start + randomLength(run);
  return changeDates(run, lease, { start_date: iso(start), end_date: iso(end) }, { start, end });
}

/** Whether a running reservation can plainly come to that size. */
function canResizeRunning({ model, seen }, lease, reservation, want, bookings) {
  const seats = seatsOf(seen, reservation);
  const more = want.min - sum(seats.map(({ units }) => units));
  if (want.type !== 'physical:host' && more < 0) return false;
  const machines = seats.map(({ machine }) => model.machine(machine));
  // A broken machine may still have what was deleted from it.
  const inUse = machines.filter((machine) => machine.isBroken || model.tenantsOn(machine).length > 0);
  if (more <= 0) return inUse.length <= want.max;

  const period = { start: seen.now, end: lease.end };
  if (want.affinity === true) {
    const held = { ...period, end: period.end + model.cleaningMs };
    return !machines[0].isBroken && roomOn(machines[0], bookings, held, want.each) >= more;
  }
  const barred = want.affinity === false ? seats.map((seat) => ({ ...seat, each: null })) : [];
  return fitsPlainly(model, [...bookings, ...barred], period, [{ ...want, min: more }]);
}

function canResize(run, lease, reservation, want, bookings) {
  if (isRunning(lease, run.seen.now)) return canResizeRunning(run, lease, reservation, want, bookings);
  const wants = lease.reservations.map((each) => (each === reservation ? want : each.want));
  return fitsPlainly(run.model, withoutOwn(bookings, lease), lease, wants);
}

export async function resize(run) {
  const { random, seen } = run;
  const lease = takeLease(run);
  if (!lease) return undefined;
  const reservation = random.pick(lease.reservations);
  const min = Math.max(1, reservation.least + random.pick([-2, -1, 1, 1, 2]));
  const max = reservation.want.type === 'physical:host' ? min + random.pick([0, 0, 1]) : min;
  const want = { ...reservation.want, min, max };
  const request = lease.user.change(lease, {
    reservations: [{ id: reservation.id, ...countFieldsOf(want) }],
  });
  const text = `resize ${lease.name}/${lease.reservations.indexOf(reservation)} to ${min}-${max}`;
  if ((await run.tell(text, request, [200, 409])).status === 409) {
    const judge = (bookings) => {
      assert(!canResize(run, lease, reservation, want, bookings), 'A size that plainly fits was refused');
    };
    return { isAccepted: false, judge };
  }
  const kept = isRunning(lease, seen.now) ? Math.min(reservation.least, max) : 0;
  for (const each of isPending(lease, seen.now) ? lease.reservations : []) each.least = each.want.min;
  Object.assign(reservation, { want, least: Math.max(min, kept), most: max });
  if (isPending(lease, seen.now)) oweMost(run, withoutOwn(seen.bookings, lease), lease, reservation);
  return { isAccepted: true };
}

/** A delete waits a while for servers to go, which those on a broken node do not. */
export function isQuickToDelete({ model }, lease) {
  const own = [...model.servers.values()].filter((server) => server.lease === lease);
  return own
    .map(({ machine }) => model.machine(machine))
    .every((at) => !(at?.isBroken && at.kind === 'node'));
}

export async function deleteLease(run, lease) {
  await run.tell(`delete ${lease.name}`, lease.user.api.delete(`/leases/${lease.id}`), [204]);
  lease.isDeleted = true;
}

export async function cancel(run) {
  const lease = takeLease(run, (each) => isQuickToDelete(run, each));
  if (!lease) return undefined;
  await deleteLease(run, lease);
  return { isAccepted: true };
}

export async function endNow(run) {
  const lease = takeLease(run, (each) => isRunning(each, run.seen.now));
  if (!lease) return undefined;
  const { body } = await run.tell(`end ${lease.name}`, lease.user.change(lease, { end_date: 'now' }), [200]);
  lease.end = instantOf(body.lease.end_date);
  assert(lease.end >= run.seen.now && lease.end <= run.clock.now(), 'It does not end now');
  return { isAccepted: true };
}
