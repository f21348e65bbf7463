// What an admin sees through the APIs.
import { DAY, iso } from '../support.js';
import { totalOf } from './room.js';
import { amountsOf, placementOf } from './world.js';

const HORIZON = 60 * DAY;

function bookingOf(machine, { kind, start, end, each = null, instances = 1, ...ids }) {
  const period = { start: Date.parse(start), end: Date.parse(end) };
  return { machine, kind, ...period, each, units: instances, holder: ids.reservation_id ?? ids.window_id };
}

function serverOf(machines, server) {
  const host = server['OS-EXT-SRV-ATTR:host'];
  const machine = machines.find(({ name, rootId }) => host === name || host === rootId);
  const { original_name: flavorName, extra_specs: specs, ...sizes } = server.flavor;
  const devices = specs['pci_passthrough:alias'] ? 1 : 0;
  return {
    id: server.id,
    name: server.name,
    status: server.status,
    task: server['OS-EXT-STS:task_state'],
    fault: server.fault?.message,
    machine: machine?.name,
    each: machine?.kind === 'host' ? amountsOf({ ...sizes, devices }) : null,
    flavorName,
  };
}

export const instantOf = (blazarTime) => Date.parse(`${blazarTime}Z`);

/** The units that a reservation has in the calendar, one booking for each machine. */
export function seatsOf({ bookings }, { id }) {
  return bookings.filter(({ kind, holder }) => kind === 'lease' && holder === id);
}

export async function look({ site, admin, machines }) {
  const now = site.clock.now();
  const [{ calendar }, { leases }, { servers }, nodes] = await Promise.all([
    admin.berth.ok('GET', `/calendar?end=${iso(now + HORIZON)}`),
    admin.api.ok('GET', '/leases'),
    admin.tenant.compute.ok('GET', '/servers/detail?all_tenants=1'),
    admin.rack.list(),
  ]);
  const bookings = calendar.resources.flatMap(({ name, bookings: own }) => {
    return own.map((booking) => bookingOf(name, booking));
  });
  return {
    now,
    // What ended while the calendar was read may show both as a hold and as history.
    bookings: bookings.filter(({ end }) => end > site.clock.now()),
    faulty: calendar.resources.filter(({ fault }) => fault).map(({ name }) => name),
    leases: new Map(leases.map((lease) => [lease.id, lease])),
    servers: new Map(servers.map((server) => [server.id, serverOf(machines, server)])),
    nodes: new Map(nodes.map((node) => [node.name, node])),
  };
}

/** What Placement counts on the machine and its devices. */
export async function usageOf({ admin }, { providerIds }) {
  const read = (id) => placementOf(admin).ok('GET', `/resource_providers/${id}/usages`);
  const replies = await Promise.all(providerIds.map(read));
  const total = totalOf(replies.map(({ usages }) => ({ each: usages })));
  return Object.fromEntries(Object.entries(total).filter(([, used]) => used > 0));
}
