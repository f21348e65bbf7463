// Arithmetic on bookings, done the slow and obvious way. A booking is { machine, start, end, each, units }, and one
// without `each` takes its whole machine.
import { MINUTE } from '../support.js';
import { matches, sum } from './model.js';

export const ceilToMinute = (instant) => Math.ceil(instant / MINUTE) * MINUTE;
export const overlaps = (a, b) => a.start < b.end && b.start < a.end;

export function totalOf(claims) {
  const total = {};
  for (const { each, units = 1 } of claims) {
    for (const [name, amount] of Object.entries(each)) total[name] = (total[name] ?? 0) + amount * units;
  }
  return total;
}

/** How many units of `each` fit on the machine beside these claims. */
export function roomBeside(machine, claims, each) {
  if (claims.some((claim) => !claim.each)) return 0;
  if (!each) return claims.length === 0 ? 1 : 0;
  const used = totalOf(claims);
  const counts = Object.entries(each).map(([name, amount]) => {
    return Math.floor(((machine.capacity[name] ?? 0) - (used[name] ?? 0)) / amount);
  });
  return Math.max(0, Math.min(...counts));
}

export function fitTogether(machine, claims) {
  if (claims.some(({ each }) => !each)) return claims.length === 1;
  return Object.entries(totalOf(claims)).every(([name, used]) => used <= (machine.capacity[name] ?? 0));
}

/** What is booked on the machine at each instant of the period at which the load can rise. */
export function momentsOn({ name }, bookings, period) {
  const own = bookings.filter((booking) => booking.machine === name && overlaps(booking, period));
  const instants = [period.start, ...own.map(({ start }) => Math.max(start, period.start))];
  return instants.map((instant) => own.filter(({ start, end }) => start <= instant && instant < end));
}

export function roomOn(machine, bookings, period, each) {
  return Math.min(...momentsOn(machine, bookings, period).map((claims) => roomBeside(machine, claims, each)));
}

/** For each working machine that matches, how many units it could take. The roomiest come first. */
function roomsFor(model, bookings, period, want) {
  return model.machines
    .filter((machine) => !machine.isBroken && matches(want, machine))
    .map((machine) => roomOn(machine, bookings, period, want.each))
    .map((room) => (want.affinity === false ? Math.min(room, 1) : room))
    .sort((a, b) => b - a);
}

/** Whether all fit with nothing moved, even if each unit of one spoils the best machine of another. */
export function fitsPlainly(model, bookings, { start, end }, wants) {
  const period = { start, end: end + model.cleaningMs };
  const areRivals = (a, b) => a !== b && model.machines.some((each) => matches(a, each) && matches(b, each));
  return wants.every((want) => {
    const spoiled = sum(wants.filter((other) => areRivals(want, other)).map(({ min }) => min));
    const rooms = roomsFor(model, bookings, period, want).slice(spoiled);
    return (want.affinity ? (rooms[0] ?? 0) : sum(rooms)) >= want.min;
  });
}

/** The first whole minute from which they fit plainly, or infinity. */
export function firstPlainStart(model, bookings, { after, length }, wants) {
  const starts = [after, ...bookings.map(({ end }) => end).filter((end) => end > after)].map(ceilToMinute);
  const fits = (start) => fitsPlainly(model, bookings, { start, end: start + length }, wants);
  return Math.min(...starts.filter(fits));
}

/** Whether a lease could have this period on just the machines that it has. */
export function fitsInPlace(model, seats, others, { start, end }) {
  const period = { start, end: end + model.cleaningMs };
  const bookings = [...others, ...seats.map((seat) => ({ ...seat, ...period }))];
  return model.machines.every((machine) => {
    return momentsOn(machine, bookings, period).every((claims) => fitTogether(machine, claims));
  });
}
