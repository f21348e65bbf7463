import { afterEach, describe, expect, test, vi } from 'vitest';
import { eventually } from '../support/cloud.js';
import { blazarDate, HOUR, MINUTE, machines, startSite } from './support.js';

describe.each([
  ['a VM host', { hosts: 1 }],
  ['a node', { nodes: 1 }],
])('on %s', (_kind, fleet) => {
  test('a lease that follows another at once starts after that one is cleared, and can boot', async () => {
    const { site, alice } = await startSite(fleet);
    const bob = await site.addMember('bob');
    const first = await alice.start(1);
    const second = await bob.book(1, 2);
    expect((await alice.bootOn(first)).status).toBe('ACTIVE');

    await site.travelTo(1);
    await bob.until(second, 'ACTIVE');
    expect(await alice.serverIds()).toEqual([]);
    expect((await bob.bootOn(second)).status).toBe('ACTIVE');
    await alice.until(first, 'TERMINATED');
  });

  test('of twenty parallel requests for one free slot, one wins', async () => {
    const { alice } = await startSite(fleet);
    const replies = await Promise.all(Array.from({ length: 20 }, () => alice.ask(1, 2)));
    expect(replies.map(({ status }) => status).sort()).toEqual([201, ...Array(19).fill(409)]);
  });

  test('servers that are deleted just as their lease ends do not keep its machine from the next', async () => {
    const { site, alice } = await startSite(fleet);
    const first = await alice.start(0);
    const servers = [await alice.bootOn(first)];
    if (fleet.hosts) servers.push(await alice.bootOn(first), await alice.bootOn(first));

    site.clock.advance(site.at(0) - site.clock.now());
    const deletes = await Promise.all(servers.map(({ id }) => alice.tenant.compute.delete(`/servers/${id}`)));
    for (const { status } of deletes) expect([204, 404]).toContain(status);
    await alice.until(first, 'TERMINATED');
    expect(await site.aggregates()).toEqual({ freepool: [fleet.hosts ? 'h1' : 'n1'] });
    expect((await alice.bootOn(await alice.start(1))).status).toBe('ACTIVE');
  });
});

test('a lease waits for its host while the last one is slow to leave it', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1 });
  const first = await alice.start(1);
  const second = await alice.book(1, 2);
  await alice.bootOn(first);
  await admin.tenant.stage('h1', { stalling: ['destroy'] });

  await site.travelTo(1);
  await alice.until(second, 'STARTING');
  expect((await alice.show(first)).status).toBe('TERMINATING');
  const early = await alice.request({ reservation: second.reservations[0].id });
  expect([early.status, early.body.conflictingRequest.message]).toEqual([
    409,
    expect.stringMatching(/being cleared/),
  ]);

  await admin.tenant.stage('h1', { stalling: [] });
  await alice.until(first, 'TERMINATED');
  expect((await alice.until(second, 'ACTIVE')).degraded).toBe(false);
});

test('extending a running lease never changes its host: the lease after it moves, or nothing does', async () => {
  const { site, alice } = await startSite({ hosts: 2, onDemand: ['h2'] });
  const running = await alice.start(1);
  const server = await alice.bootOn(running);
  const next = await alice.book(1, 3);

  const refused = await alice.change(running, { end_date: site.date(2) });
  expect([refused.status, refused.body.error_message]).toEqual([
    409,
    expect.stringMatching(/h1 is booked from/),
  ]);
  expect(await alice.show(running)).toEqual(running);

  await site.enrol('h2');
  expect((await alice.change(running, { end_date: site.date(2) })).status).toBe(200);
  expect([await alice.machinesOf(running), await alice.machinesOf(next)]).toEqual([['h1'], ['h2']]);
  await site.travelTo(1.5);
  await alice.until(next, 'ACTIVE');
  expect([(await alice.tenant.show(server.id)).status, await site.placeOf(server)]).toEqual(['ACTIVE', 'h1']);
});

describe('when a host fails', () => {
  async function twoLeasesOnOneHost() {
    const { site, alice } = await startSite({ hosts: 2, onDemand: ['h2'] });
    const active = await alice.start(1);
    return { site, alice, active, server: await alice.bootOn(active), pending: await alice.book(1, 2) };
  }

  test('a pending lease moves to a spare, and a running one keeps its host and server', async () => {
    const { site, alice, active, server, pending } = await twoLeasesOnOneHost();
    await site.enrol('h2');
    await site.setBroken('h1', true);

    await eventually(() => alice.machinesOf(pending)).toEqual(['h2']);
    await eventually(() => alice.show(active)).toMatchObject({
      degraded: true,
      degraded_reasons: ['h1 is down.'],
    });
    expect(await alice.show(pending)).toMatchObject({
      degraded: false,
      reservations: [{ missing_resources: false }],
    });
    expect([await alice.machinesOf(active), await site.placeOf(server)]).toEqual([['h1'], 'h1']);
    expect((await site.hostNamed('h1')).reservable).toBe(false);
    expect((await alice.ask(5, 6, machines(2))).body.error_message).toMatch(/1 is out of service/);

    await site.setBroken('h1', false);
    await eventually(async () => (await alice.show(active)).degraded).toBe(false);
  });

  test('with no spare a pending lease shows missing_resources, until there is one', async () => {
    const { site, alice, pending } = await twoLeasesOnOneHost();
    await site.setBroken('h1', true);
    await eventually(() => alice.show(pending)).toMatchObject({
      degraded_reasons: ['h1 is down, and there is no spare.'],
      reservations: [{ missing_resources: true }],
    });

    await site.enrol('h2');
    await eventually(() => alice.show(pending)).toMatchObject({ degraded: false });
    expect(await alice.machinesOf(pending)).toEqual(['h2']);
  });
});

describe.each(['Pacific/Kiritimati', 'Pacific/Pago_Pago'])('in the zone %s', (zone) => {
  afterEach(() => vi.unstubAllEnvs());

  test('dates are UTC, and a lease starts, holds its host and ends at those instants', async () => {
    vi.stubEnv('TZ', zone);
    expect(Math.abs(new Date().getTimezoneOffset())).toBeGreaterThanOrEqual(11 * 60);
    const { site, alice } = await startSite({ hosts: 1 });
    await site.travelTo(0);
    const lease = await alice.start(1);
    const inUtc = (instant) => `${blazarDate(instant).replace(' ', 'T')}:00.000000`;
    expect([lease.start_date, lease.end_date]).toEqual([inUtc(site.zero), inUtc(site.zero + HOUR)]);
    expect(lease.created_at.slice(0, 16)).toBe(blazarDate(site.zero));
    const server = await alice.bootOn(lease);

    await site.travelTo(1 - MINUTE / HOUR);
    await site.cloud.restart();
    expect((await alice.ask('now', 1)).status).toBe(409);
    expect(await alice.detail(lease)).toMatchObject({
      status: 'ACTIVE',
      degraded: false,
      servers: [{ id: server.id }],
    });
    await site.travelTo(1);
    await alice.until(lease, 'TERMINATED');
  });
});
