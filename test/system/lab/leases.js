import { expect } from 'vitest';

export const soon = (read) => expect.poll(read, { timeout: 120_000, interval: 250 });

/** The clients show a lease's reservations as JSON objects, one after another in one string. */
export function reservationsOf(shownLease) {
  return JSON.parse(`[${shownLease.reservations.replaceAll('}\n{', '},{')}]`);
}

/** The lease with its machines and servers. */
export async function detailOf(tenant, { id }) {
  return (await tenant.berth.ok('GET', `/leases/${id}`)).lease;
}

export function leaseBecomes(tenant, lease, status) {
  return soon(async () => (await detailOf(tenant, lease)).status).toBe(status);
}

/** Moves the end to a few seconds from now, and lets it pass. The clients can only send whole minutes. */
export async function runOut(tenant, lease) {
  const end = (Math.ceil(Date.now() / 1000) + 3) * 1000;
  const change = { end_date: new Date(end).toISOString().replace('.000', '') };
  const reply = await tenant.root.ok('PUT', `/reservation/v1/leases/${lease.id}`, change);
  expect(reply.lease.status).toBe('ACTIVE');
  await soon(async () => (await detailOf(tenant, lease)).status).not.toBe('ACTIVE');
  expect(Date.now(), 'it runs until its end').toBeGreaterThanOrEqual(end);
  await leaseBecomes(tenant, lease, 'TERMINATED');
}

/** Lets leases book every node, and returns their names. */
export async function enrolNodes(admin) {
  const names = (await admin.rack.list()).map(({ name }) => name);
  for (const name of names) await admin.reservation.ok('POST', '/os-hosts', { name });
  return names;
}

/** What the simulated hardware of these nodes really holds. */
export function hardwareOf(admin, names) {
  return Promise.all(names.map((name) => admin.rack.machine(name)));
}

/** Waits until every simulated node is free, off and erased. */
export async function expectNodesReturned(admin) {
  const states = async () => new Set((await admin.rack.list()).map((node) => node.provision_state));
  await soon(states).toEqual(new Set(['available']));
  for (const node of await admin.rack.list()) {
    expect(node).toMatchObject({
      lessee: null,
      instance_uuid: null,
      allocation_uuid: null,
      last_error: null,
    });
    expect(await admin.rack.machine(node.name)).toMatchObject({ power: 'power off', disk: null });
    expect(await admin.rack.holders(node.name)).toEqual([]);
  }
}
