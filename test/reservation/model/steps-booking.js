// Each of these sends one request about the calendar, and gives a verdict for `negotiate`.
import assert from 'node:assert/strict';
import { blazarDate, iso, launchOf, MINUTE } from '../support.js';
import { firstPlainStart, fitsPlainly, roomOn } from './room.js';
import { instantOf } from './sight.js';
import { describeWant, randomWant, sortFieldsOf, wantOfMachine, wireOf } from './wants.js';

export const QUARTER = 15 * MINUTE;

/** Few different times, so that leases often meet end to start. */
export const randomLength = ({ random }) => random.pick([1, 2, 4, 4, 6, 8, 12]) * QUARTER;

export function randomStart({ random, seen }) {
  return (Math.floor(seen.now / QUARTER) + random.integer(1, 10)) * QUARTER;
}

export const inMinutes = (ms) => `${ms / MINUTE}m`;

/** Where there is plainly room for its `max`, a reservation gets that many. */
export function oweMost({ model, seen, isAlone }, bookings, lease, reservation) {
  const period = { start: Math.max(lease.start, seen.now), end: lease.end };
  const { want, most } = reservation;
  const isPlain = isAlone && lease.reservations.length === 1;
  if (isPlain && fitsPlainly(model, bookings, period, [{ ...want, min: most }])) reservation.least = most;
}

function admit(run, order, shown) {
  const reservations = order.wants.map((want, index) => {
    return { id: shown.reservations[index].id, want, least: want.min, most: want.max, handed: new Map() };
  });
  const { name, user, launches } = order;
  const period = { start: instantOf(shown.start_date), end: instantOf(shown.end_date) };
  const lease = { id: shown.id, name, user, launches, ...period, reservations, isDeleted: false };
  run.model.leases.push(lease);
  oweMost(run, run.seen.bookings, lease, reservations[0]);
  for (const { type } of order.wants) run.reached.add(type);
  return lease;
}

function orderOf(run, wants) {
  const { random, world } = run;
  return { name: run.nextName(), user: random.pick(world.users), wants, launches: random.chance(0.3) };
}

async function send(run, order, dates, when) {
  const { name, user, wants, launches } = order;
  const body = { name, ...dates, reservations: wants.map(wireOf), ...(launches && launchOf(user)) };
  const text = `book ${name} ${when}: ${wants.map(describeWant).join(' + ')}${launches ? ', launched' : ''}`;
  const reply = await run.tell(text, user.api.post('/leases', body), [201, 409]);
  return { reply, lease: reply.status === 201 ? admit(run, order, reply.body.lease) : undefined };
}

const randomWants = (run) => run.random.times(run.random.pick([1, 1, 1, 1, 2, 2, 3]), () => randomWant(run));

function checkOffer(run, bookings, offered, search, wants) {
  const plain = firstPlainStart(run.model, bookings, search, wants);
  if (plain === Number.POSITIVE_INFINITY) return;
  assert(offered <= plain, `It plainly fits at ${run.timeOf(plain)}, which is sooner than was offered`);
}

function verdictOn(run, { reply, lease }, period, wants) {
  const search = { after: Math.max(period.start, run.clock.now()), length: period.end - period.start };
  return {
    isAccepted: lease !== undefined,
    judge(bookings) {
      if (lease) return;
      assert(!fitsPlainly(run.model, bookings, period, wants), 'A lease that plainly fits was refused');
      checkOffer(run, bookings, Date.parse(reply.body.earliest_start), search, wants);
    },
  };
}

export async function bookAhead(run) {
  const start = randomStart(run);
  const end = start + randomLength(run);
  const order = orderOf(run, randomWants(run));
  const dates = { start_date: blazarDate(start), end_date: blazarDate(end) };
  const outcome = await send(run, order, dates, `${run.timeOf(start)} to ${run.timeOf(end)}`);
  if (outcome.lease) assert.deepEqual([outcome.lease.start, outcome.lease.end], [start, end]);
  return verdictOn(run, outcome, { start, end }, order.wants);
}

export async function bookNow(run, order = orderOf(run, randomWants(run))) {
  const end = randomStart(run) + QUARTER;
  const dates = { start_date: 'now', end_date: blazarDate(end) };
  const outcome = await send(run, order, dates, `now to ${run.timeOf(end)}`);
  const { lease } = outcome;
  if (lease)
    assert(lease.start > run.seen.now - MINUTE && lease.start <= run.clock.now() && lease.end === end);
  return verdictOn(run, outcome, { start: Math.floor(run.seen.now / MINUTE) * MINUTE, end }, order.wants);
}

export function launchOn(run, machine) {
  return bookNow(run, { ...orderOf(run, [wantOfMachine(machine)]), launches: true });
}

export async function bookEarliest(run) {
  const order = orderOf(run, randomWants(run));
  const length = randomLength(run);
  const dates = { start_date: 'earliest', duration: inMinutes(length) };
  const { lease } = await send(run, order, dates, `earliest for ${dates.duration}`);
  if (lease) assert(lease.start > run.seen.now - 1000 && lease.end === lease.start + length);
  const search = { after: run.clock.now(), length };
  return {
    isAccepted: lease !== undefined,
    judge: () => run.isAlone && checkOffer(run, run.seen.bookings, lease?.start, search, order.wants),
  };
}

/** Only by itself, as another request could take the slot. */
export async function bookSlot(run) {
  const { random } = run;
  const drawn = randomWant(run);
  const order = orderOf(run, [{ ...drawn, max: drawn.min }]);
  const [after, length, position] = [randomStart(run), randomLength(run), random.pick([0, 0, 1, 2])];
  const query = { count: drawn.min, duration: inMinutes(length), after: iso(after), ...sortFieldsOf(drawn) };
  const slots = await order.user.slots(query);
  run.note(`slots of ${query.duration} for ${describeWant(drawn)}: ${slots.map(({ start }) => start)}`);
  checkOffer(run, run.seen.bookings, Date.parse(slots[0]?.start), { after, length }, order.wants);
  if (slots.length === 0) return { isAccepted: false };

  const { start, end } = slots[position];
  assert(Date.parse(start) >= after && Date.parse(end) === Date.parse(start) + length);
  const { lease } = await send(run, order, { start_date: start, end_date: end }, `slot ${position}`);
  assert(lease, 'A slot that was offered cannot be booked');
  run.reached.add('slot');
  return { isAccepted: true };
}

export async function addWindow(run) {
  const { random, model, world } = run;
  const machines = random.sample(model.machines, random.integer(1, 2));
  const names = machines.map(({ name }) => name);
  const isNow = random.chance(0.2);
  const later = randomStart(run);
  const period = { start: isNow ? run.seen.now : later, end: later + randomLength(run) };
  const window = { machines: names, start: isNow ? 'now' : iso(period.start), end: iso(period.end) };
  const text = `maintain ${names} from ${run.timeOf(period.start)} to ${run.timeOf(period.end)}`;
  const request = world.admin.berth.post('/maintenance-windows', { maintenance_window: window });
  const { status, body } = await run.tell(text, request, [201, 409]);
  if (status === 201) {
    model.windows.push({ id: body.maintenance_window.id, names, ...period });
    return { isAccepted: true };
  }
  const isTaken = (bookings) => machines.some((machine) => roomOn(machine, bookings, period, null) === 0);
  return { isAccepted: false, judge: (bookings) => assert(isTaken(bookings), 'Free machines got no window') };
}

export async function dropWindow(run) {
  const { random, model, world } = run;
  const window = random.pick(model.windows.filter(({ end }) => end > run.seen.now));
  if (!window) return undefined;
  model.windows = model.windows.filter((other) => other !== window);
  const request = world.admin.berth.delete(`/maintenance-windows/${window.id}`);
  await run.tell(`drop the window on ${window.names}`, request, [204]);
  return { isAccepted: true };
}
