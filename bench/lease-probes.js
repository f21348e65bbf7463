// What is timed on the crowded calendar, by one client. What it books stays, so the calendar only gets fuller.
import { book, findSlots, readCalendar } from './lease-api.js';
import { CLASSES, DAY, drawLength, STEP } from './lease-demand.js';
import { reportMedian } from './targets.js';
import { check, latencies, range } from './tasks.js';

const COUNT = 50;
const WEEK = 7 * DAY;
const WEEKS_READ = 8;
const USUAL_SLOTS = 3;
const TARGET = { unit: 'ms', digits: 1, under: 50 };

/** Every other one has a filter, for each class in turn. The first week is left out, as the calendar fills in it. */
function drawProbes(dice, period, samples) {
  return range(samples).map((index) => ({
    type: index % 2 === 0 ? undefined : CLASSES[(index >> 1) % CLASSES.length].name,
    count: COUNT,
    start: period.start + dice.between(Math.min(WEEK, period.length), period.length, STEP),
    length: drawLength(dice),
  }));
}

function report(label, samples) {
  if (samples.length === 0) return console.log(`${label}: none`);
  const { p50Ms, p95Ms } = latencies(samples.map(({ ms }) => ms));
  console.log(`${label}: median ${p50Ms.toFixed(1)} ms, p95 ${p95Ms.toFixed(1)} ms, of ${samples.length}`);
}

function judge(label, samples) {
  const times = samples.map(({ ms }) => ms);
  check(times.length > 0, `${label}: no samples`);
  reportMedian(label, times, TARGET);
}

function bookedTime(bookings, start, end) {
  return bookings.reduce((sum, booking) => {
    return sum + Math.min(end, Date.parse(booking.end)) - Math.max(start, Date.parse(booking.start));
  }, 0);
}

/** Reads weeks from all over the period, which also shows how crowded it is. */
export async function probeCalendar(client, period) {
  const weeks = [];
  for (const index of range(WEEKS_READ)) {
    const start = period.start + Math.floor((period.length * (index + 0.5)) / WEEKS_READ / STEP) * STEP;
    const { ms, bytes, machines } = await readCalendar(client, { start, length: WEEK });
    const booked = machines.reduce((sum, { bookings }) => sum + bookedTime(bookings, start, start + WEEK), 0);
    weeks.push({ ms, bytes, percent: Math.round((100 * booked) / (machines.length * WEEK)) });
  }
  const mebibytes = Math.max(...weeks.map(({ bytes }) => bytes)) / 2 ** 20;
  report(`A week of the calendar (up to ${mebibytes.toFixed(1)} MiB)`, weeks);
  console.log(`Booked in those weeks: ${weeks.map(({ percent }) => `${percent}%`).join(', ')}`);
}

/** A lease that gets more machines than the calendar showed to be free has had others moved. */
export async function probeAdmission(client, dice, period, samples) {
  const answers = [];
  for (const probe of drawProbes(dice, period, samples)) {
    const { machines } = await readCalendar(client, probe);
    const free = machines.filter(({ bookings }) => bookings.length === 0).length;
    const answer = await book(client, probe);
    check(answer.id || free < COUNT, 'A lease was refused although enough machines were free');
    answers.push({ ...answer, isFiltered: probe.type !== undefined, hasMoved: free < COUNT });
  }
  const admitted = answers.filter(({ id }) => id);
  const only = (field, value) => admitted.filter((answer) => answer[field] === value);
  report('Admitted, with no filter', only('isFiltered', false));
  report('Admitted, with a filter', only('isFiltered', true));
  report('Admitted, on free nodes', only('hasMoved', false));
  report('Admitted, by moving others', only('hasMoved', true));
  const refused = answers.filter(({ id }) => !id);
  report('Refused, with the earliest start', refused);
  judge(`Admitting ${COUNT} nodes`, admitted);
}

/** Of each search for several slots, one is booked: the first, the second and the third in turn. */
export async function probeSlots(client, dice, period, samples) {
  const [single, several] = [[], []];
  for (const probe of drawProbes(dice, period, samples)) {
    const { ms, starts } = await findSlots(client, probe, 1);
    single.push({ ms, isLater: starts[0] > probe.start });
  }
  for (const [index, probe] of drawProbes(dice, period, samples).entries()) {
    const { ms, starts } = await findSlots(client, probe, USUAL_SLOTS);
    const { id } = await book(client, { ...probe, start: starts[index % USUAL_SLOTS] });
    check(id, 'A slot that was offered could not be booked');
    several.push({ ms });
  }
  const later = single.filter(({ isLater }) => isLater);
  report('One slot', single);
  report('One slot, where it is later than asked', later);
  report(`${USUAL_SLOTS} slots`, several);
  console.log(`All ${samples} slots that were tried could be booked.`);
  judge(`Finding a slot for ${COUNT} nodes`, single);
}
