import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { HOUR, instances, MINUTE, machines, startSite } from './support.js';

const PREEMPTIBLE = { preemptible: true };

test('a preemptible server runs on an idle node, and is gone and cleaned up before the lease starts', async () => {
  const settings = { cleaningMs: 10 * MINUTE };
  const { site, admin, alice } = await startSite({ nodes: 2, onDemand: ['n2'], settings });
  const bob = await site.addMember('bob');
  const lease = await alice.book(1, 2);
  const server = await bob.boot(PREEMPTIBLE);
  expect(await site.placeOf(server)).toBe('n1');

  await site.travelTo(1 - (16 * MINUTE) / HOUR);
  await alice.book(3, 4);
  expect((await bob.tenant.show(server.id)).status).toBe('ACTIVE');
  await site.travelTo(1 - (15 * MINUTE) / HOUR);
  await eventually(() => bob.serverIds()).toEqual([]);
  expect(await bob.tenant.lastAction(server.id)).toMatchObject({ action: 'delete', user_id: 'preemption' });
  expect((await admin.rack.settled('n1')).provision_state).toBe('available');
  expect((await bob.boot(PREEMPTIBLE)).fault.message).toMatch(/1 is booked now or soon/);

  await site.travelTo(1);
  expect((await alice.until(lease, 'ACTIVE')).degraded).toBe(false);
});

test('a lease that starts now takes an idle machine if there is one, and otherwise evicts at once', async () => {
  const { site, alice } = await startSite({ hosts: 2 });
  const server = await alice.boot({ preemptible: 'True' });
  const first = await alice.start(1);
  expect(await alice.machinesOf(first)).not.toEqual([await site.placeOf(server)]);
  expect(await alice.serverIds()).toEqual([server.id]);
  await alice.start(1, machines());
  expect(await alice.serverIds()).toEqual([]);
});

test('on a shared host, backfill takes only what is not held, and the newest goes first', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1 });
  await admin.tenant.compute.ok('PUT', `/os-quota-sets/${alice.tenant.projectId}`, {
    quota_set: { cores: -1 },
  });
  const flavorRef = await admin.tenant.makeFlavor({ vcpus: 16 });
  const specs = { extra_specs: { 'blazar:preemptible': 'true' } };
  await admin.tenant.compute.ok('POST', `/flavors/${flavorRef}/os-extra_specs`, specs);
  const running = await alice.start(3, instances(1));
  const coming = await alice.book(1, 2, instances(2));

  const oldest = await alice.boot({}, { flavorRef });
  const rivals = await Promise.all([1, 2, 3, 4].map(() => alice.boot({}, { flavorRef })));
  expect(rivals.map(({ status }) => status).sort()).toEqual(['ACTIVE', 'ACTIVE', 'ERROR', 'ERROR']);
  expect((await admin.tenant.act(oldest.id, { migrate: null })).status).toBe(409);
  expect((await alice.bootOn(running)).status).toBe('ACTIVE');

  await site.travelTo(1);
  await alice.until(coming, 'ACTIVE');
  expect((await alice.tenant.show(oldest.id)).status).toBe('ACTIVE');
  expect((await admin.tenant.usage()).h1).toBe(32);
  for (const _ of [1, 2]) expect((await alice.bootOn(coming)).status).toBe('ACTIVE');
});
