// Requests about the calendar, alone or several at once. Each gives { isAccepted, judge }, where `judge` throws if
// the answer was wrong for a calendar with the given bookings.
import assert from 'node:assert/strict';
import { seatsOf } from './sight.js';

const promisesIn = ({ bookings }) => bookings.filter(({ holder }) => holder);
const stayingIn = ({ servers }) => [...servers.values()].filter(({ task }) => task !== 'deleting');

/** Berth may be moving a lease off a broken machine at any time, by a way that the model does not see. */
function isHealing({ model }, seen) {
  return model.liveLeases(seen.now).some(({ reservations }) => {
    return reservations.some((reservation) => {
      const isStranded = ({ machine }) => model.machine(machine).isBroken && !reservation.handed.has(machine);
      return seatsOf(seen, reservation).some(isStranded);
    });
  });
}

function checkUnchanged(run, before, after) {
  if (isHealing(run, before)) return;
  assert.deepEqual(promisesIn(after), promisesIn(before), 'A refusal changed the calendar');
  const termsIn = ({ leases }) =>
    [...leases.values()].map(({ name, reservations }) => {
      return [name, reservations.map(({ updated_at: _at, ...terms }) => terms)];
    });
  assert.deepEqual(termsIn(after), termsIn(before), 'A refusal changed a lease');
  assert.deepEqual(stayingIn(after), stayingIn(before), 'A refusal changed the servers');
}

function bookingsOfBoth(before, after) {
  const known = new Set(before.bookings.map((booking) => JSON.stringify(booking)));
  return [...before.bookings, ...after.bookings.filter((booking) => !known.has(JSON.stringify(booking)))];
}

export async function negotiate(run, requests) {
  const before = run.seen;
  run.isAlone = requests.length === 1;
  if (!run.isAlone) run.note(`${requests.length} at once:`);
  const verdicts = (await Promise.all(requests.map((request) => request(run)))).filter(Boolean);
  if (verdicts.length === 0) return;
  const after = await run.untilChecked();

  const accepted = verdicts.filter(({ isAccepted }) => isAccepted).length;
  if (accepted < verdicts.length) run.reached.add('refusal');
  // With two changes or more, a request may have met a calendar that was never seen.
  for (const { judge } of accepted <= 1 ? verdicts : []) judge?.(bookingsOfBoth(before, after));
  if (accepted === 0 && !run.hasTurnedSince(before.now)) checkUnchanged(run, before, after);
  run.accept(after);
}
