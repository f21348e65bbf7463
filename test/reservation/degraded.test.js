import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { instances, launchOf, machines, startSite } from './support.js';

test('a failed launch counts until its machine has a server or is given back', async () => {
  const { admin, alice } = await startSite({ nodes: 3 });
  for (const name of ['n2', 'n3']) await admin.rack.stage(name, { failing: ['write'] });
  const lease = await alice.book('now', 1, machines(3), launchOf(alice));
  const { degraded_reasons: reasons } = await alice.launched(lease);
  expect(reasons.join()).toMatch(/n2: The deploy failed at step deploy.write_image/);

  expect((await alice.resize(lease, {})).body.lease.degraded_reasons).toEqual(reasons);
  expect((await alice.resize(lease, { min: 2, max: 2 })).body.lease.degraded).toBe(true);
  for (const name of ['n2', 'n3']) await admin.rack.stage(name, { failing: [] });
  expect((await alice.bootOn(lease)).status).toBe('ACTIVE');
  await eventually(async () => (await alice.show(lease)).degraded).toBe(false);
});

test('a refused launch of instances counts until its owner has made them all', async () => {
  const { site, alice } = await startSite({ hosts: 1 });
  const imageId = await alice.tenant.makeImage();
  const lease = await alice.book(0, 1, instances(2), launchOf(alice, { image_id: imageId }));
  await alice.tenant.image.ok('DELETE', `/images/${imageId}`);
  await site.travelTo(0);
  await alice.launched(lease);
  await alice.bootOn(lease);
  expect((await alice.resize(lease, {})).body.lease.degraded).toBe(true);
  await alice.bootOn(lease);
  await eventually(async () => (await alice.show(lease)).degraded).toBe(false);
});

test('a running lease whose launch is spoiled can shrink, and grows once it has dropped the launch', async () => {
  const { alice } = await startSite({ nodes: 3 });
  await alice.tenant.compute.ok('POST', '/os-keypairs', { keypair: { name: 'mine' } });
  const lease = await alice.book('now', 1, machines(2), launchOf(alice, { key_name: 'mine' }));
  const { servers } = await alice.launched(lease);
  await alice.tenant.compute.ok('DELETE', '/os-keypairs/mine');
  await alice.tenant.compute.ok('DELETE', `/servers/${servers[0].id}`);
  await eventually(() => alice.serverIds()).toHaveLength(1);

  expect((await alice.resize(lease, { min: 1, max: 1 })).status).toBe(200);
  const refusal = await alice.resize(lease, { min: 2, max: 2 });
  expect([refusal.status, refusal.body.error_message]).toEqual([400, expect.stringMatching(/named 'mine'/)]);
  expect((await alice.change(lease, launchOf(alice))).status).toBe(409);
  expect((await alice.change(lease, { launch: null })).body.lease.launch).toBeNull();
  expect((await alice.resize(lease, { min: 2, max: 2 })).status).toBe(200);
  expect(await alice.serverIds()).toHaveLength(1);
});

test('the user who booked an unstarted lease can replace its launch, and the lease moves to suit it', async () => {
  const { site, admin, alice } = await startSite({ nodes: 2 });
  await admin.rack.edit('n1', { 'properties/capabilities': 'boot_mode:bios' });
  const lease = await alice.book(1, 2);
  expect(await alice.machinesOf(lease)).toEqual(['n1']);
  const uefi = launchOf(alice, { image_id: await alice.tenant.makeImage({ hw_firmware_type: 'uefi' }) });

  const before = await alice.show(lease);
  expect((await admin.change(lease, launchOf(admin))).status).toBe(403);
  expect((await alice.change(lease, launchOf(alice, { key_name: 'lost' }))).status).toBe(400);
  expect(await alice.show(lease)).toEqual(before);

  expect((await alice.change(lease, uefi)).body.lease.launch).toEqual(uefi.launch);
  await site.travelTo(1);
  expect((await alice.launched(lease)).servers).toMatchObject([{ machine: 'n2', status: 'ACTIVE' }]);
});

test('an unstarted lease that lacks a machine can still ask for less', async () => {
  const { site, alice } = await startSite({ nodes: 4 });
  const lease = await alice.book(1, 5, machines(4));
  for (const name of ['n1', 'n2']) await site.setBroken(name, true);
  await eventually(async () => (await alice.show(lease)).degraded_reasons).toHaveLength(2);

  expect((await alice.change(lease, { end_date: site.date(6) })).status).toBe(409);
  const shorter = await alice.change(lease, { start_date: site.date(2), end_date: site.date(4) });
  expect([shorter.status, shorter.body.lease.degraded]).toEqual([200, true]);
  await alice.book(4, 5, machines(2));
  expect((await alice.resize(lease, { min: 3, max: 3 })).body.lease.degraded_reasons).toHaveLength(1);
  expect(await alice.machinesOf(lease)).toEqual(expect.arrayContaining(['n3', 'n4']));
});

test("a deleted project's unstarted leases free their machines at once", async () => {
  const { site, admin, alice } = await startSite({ nodes: 2 });
  const bob = await site.addMember('bob');
  const lease = await bob.book(24, 48, machines(2));
  await admin.tenant.identity.ok('DELETE', `/projects/${bob.tenant.projectId}`);
  await admin.until(lease, 'TERMINATED');
  expect((await alice.ask(24, 48, machines(2))).status).toBe(201);
});
