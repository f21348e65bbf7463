// The reservation routes that the benchmark calls. A request is `{ type, count, start, length }`.
import { MINUTE } from './lease-demand.js';
import { check } from './tasks.js';

const iso = (instant) => new Date(instant).toISOString();
const filterOf = (type) => (type ? JSON.stringify(['==', '$node_type', type]) : '');
const durationOf = (length) => `${length / MINUTE}m`;

/** A refusal has no `id`, and has the earliest start that fits. */
export async function book(client, { type, count, start, length }) {
  const reservation = {
    resource_type: 'physical:host',
    min: count,
    max: count,
    hypervisor_properties: '',
    resource_properties: filterOf(type),
  };
  const lease = { name: 'lease', start_date: iso(start), duration: durationOf(length) };
  const reply = await client.send('POST', '/reservation/v1/leases', {
    ...lease,
    reservations: [reservation],
  });
  const body = JSON.parse(reply.body);
  if (reply.status === 201) return { ms: reply.ms, id: body.lease.id };
  check(reply.status === 409 && body.earliest_start, `A booking failed: ${reply.status} ${reply.body}`);
  return { ms: reply.ms, earliest: Date.parse(body.earliest_start) };
}

export async function findSlots(client, { type, count, start, length }, limit) {
  const query = new URLSearchParams({
    count,
    duration: durationOf(length),
    after: iso(start),
    limit,
    resource_properties: filterOf(type),
  });
  const { ms, body } = await client.expectSuccess('GET', `/berth/v1/slots?${query}`);
  const starts = JSON.parse(body).slots.map((slot) => Date.parse(slot.start));
  check(starts.length === limit, `Too few slots: ${body}`);
  return { ms, starts };
}

export async function readCalendar(client, { type, start, length }) {
  const period = { start: iso(start), end: iso(start + length) };
  const query = new URLSearchParams({ ...period, resource_properties: filterOf(type) });
  const { ms, body } = await client.expectSuccess('GET', `/berth/v1/calendar?${query}`);
  return { ms, bytes: body.length, machines: JSON.parse(body).calendar.resources };
}
