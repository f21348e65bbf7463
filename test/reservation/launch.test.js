import { expect, test } from 'vitest';
import { instances, launchOf, machines, named, startSite } from './support.js';

const places = ({ servers }) => servers.map(({ machine, status }) => `${machine} ${status}`).sort();

test('a node that fails to deploy is replaced by a spare', async () => {
  const { site, admin, alice } = await startSite({ nodes: 4 });
  const { keypair } = await alice.tenant.compute.ok('POST', '/os-keypairs', { keypair: { name: 'mine' } });
  const launch = launchOf(alice, { key_name: keypair.name, user_data: btoa('#!/bin/sh'), name: 'worker' });
  const lease = await alice.book(1, 2, machines(2), launch);
  expect(lease.launch).toEqual({ ...launch.launch, user_data: undefined });
  expect(await alice.machinesOf(lease)).toEqual(['n1', 'n2']);
  for (const name of ['n2', 'n3']) await admin.rack.stage(name, { failing: ['write'] });

  await site.travelTo(1);
  const detail = await alice.launched(lease);
  expect([detail.degraded, places(detail)]).toEqual([false, ['n1 ACTIVE', 'n4 ACTIVE']]);
  expect(await alice.machinesOf(lease)).toEqual(['n1', 'n4']);
  expect((await alice.show(lease)).reservations[0].resources_changed).toBe(true);
  expect(await admin.tenant.show(detail.servers[1].id)).toMatchObject({
    name: 'worker-2',
    key_name: 'mine',
    user_id: alice.tenant.userId,
    'OS-EXT-SRV-ATTR:user_data': launch.launch.user_data,
  });
  expect(await alice.tenant.ports()).toHaveLength(2);
});

test('with no spare the lease runs degraded on the rest, and says why', async () => {
  const { admin, alice } = await startSite({ nodes: 3 });
  await alice.book(0.5, 1, machines(1, { hypervisor_properties: '["==", "$hypervisor_hostname", "n3"]' }));
  await admin.rack.stage('n2', { failing: ['write'] });
  const detail = await alice.launched(await alice.book('now', 1, machines(2), launchOf(alice)));
  expect(places(detail)).toEqual(['n1 ACTIVE', 'null ERROR']);
  expect(detail.degraded_reasons).toEqual([
    expect.stringMatching(/^Server lease-2 could not be built.*failed this build/),
  ]);
});

test('a launch fills whole hosts, makes each instance, and covers machines that are added later', async () => {
  const { admin, alice } = await startSite({ hosts: 3 });
  const lease = await alice.book('now', 1, [machines(), instances(2)], launchOf(alice));
  expect(places(await alice.launched(lease))).toEqual(['h1 ACTIVE', 'h2 ACTIVE', 'h2 ACTIVE']);
  await alice.resize(lease, { min: 2, max: 2 });
  expect(places(await alice.launched(lease))).toContain('h3 ACTIVE');
  expect(await admin.tenant.usage()).toMatchObject({ h1: 64, h2: 32, h3: 64 });
});

test('a lease is booked and moved only where its launch can run', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1, nodes: 2 });
  const overlay = launchOf(alice, { network_ids: [site.vmBoot.networks[0].uuid] });
  expect(await alice.machinesOf(await alice.book(1, 2, machines(), overlay))).toEqual(['h1']);
  expect((await alice.ask(1, 2, named('h1'))).status).toBe(409);

  await admin.rack.edit('n1', { 'properties/capabilities': 'boot_mode:bios' });
  const uefi = launchOf(alice, { image_id: await alice.tenant.makeImage({ hw_firmware_type: 'uefi' }) });
  expect(await alice.machinesOf(await alice.book(3, 4, machines(1, { max: 3 }), uefi))).toEqual(['n2']);
  const refusal = await alice.ask(5, 6, machines(2), uefi);
  expect(refusal.body.error_message).toContain('2 machines with boot_mode uefi for the image');
});

test('a launch makes the servers that it can, and none for a user or a project that has gone', async () => {
  const { site, admin, alice } = await startSite({ nodes: 5 });
  const [bob, carol] = [await site.addMember('bob'), await site.addMember('carol')];
  await admin.tenant.network.ok('PUT', `/quotas/${alice.tenant.projectId}`, { quota: { port: 2 } });
  const hers = await alice.book(0, 1, machines(3), launchOf(alice));
  const [his, orphan] = [await bob.book(0, 1, machines(), launchOf(bob)), await carol.book(0, 1)];
  await admin.tenant.identity.ok('PATCH', `/users/${bob.tenant.userId}`, { user: { enabled: false } });
  await admin.tenant.identity.ok('DELETE', `/projects/${carol.tenant.projectId}`);

  site.clock.advance(site.at(0) - site.clock.now());
  expect(await alice.launched(hers)).toMatchObject({
    servers: [{ status: 'ACTIVE' }, { status: 'ACTIVE' }],
    degraded_reasons: [expect.stringMatching(/after 2 of 3 servers. Maximum number of ports/)],
  });
  expect(await admin.launched(his)).toMatchObject({
    servers: [],
    degraded_reasons: [expect.stringMatching(/no longer a member/)],
  });
  await admin.until(orphan, 'TERMINATED');
});

test("a launch's flavor chooses the sort of machine", async () => {
  const { site, alice } = await startSite({ hosts: 1, nodes: 1 });
  const lease = await alice.book('now', 1, machines(), launchOf(alice, { flavor_id: site.vmBoot.flavorRef }));
  expect(places(await alice.launched(lease))).toEqual(['h1 ACTIVE']);
});

test('a launch that cannot work is refused at booking, and one that is spoiled later degrades its lease', async () => {
  const { site, admin, alice } = await startSite({ nodes: 2 });
  const others = await admin.tenant.makeImage();
  const cases = [
    [{ image_id: others }, /[Ii]mage/],
    [{ network_ids: [crypto.randomUUID()] }, /[Nn]etwork/],
    [{ network_ids: [site.vmBoot.networks[0].uuid] }, /VXLAN|vxlan/],
    [{ key_name: 'lost' }, /key_name/],
    [{ user_data: 'abc' }, /base64/],
    [{ flavor_id: 'none' }, /Flavor none/],
  ];
  for (const [fields, cause] of cases) {
    const { status, body } = await alice.ask(1, 2, machines(), launchOf(alice, fields));
    expect([status, body.error_message], JSON.stringify(fields)).toEqual([400, expect.stringMatching(cause)]);
  }

  const imageId = await alice.tenant.makeImage();
  const lease = await alice.book(1, 2, machines(2), launchOf(alice, { image_id: imageId }));
  expect([await alice.tenant.ports(), await alice.serverIds()]).toEqual([[], []]);
  await alice.tenant.image.ok('DELETE', `/images/${imageId}`);
  await site.travelTo(1);
  const detail = await alice.launched(lease);
  expect([detail.servers, detail.degraded_reasons]).toEqual([
    [],
    [expect.stringMatching(/^The launch was refused/)],
  ]);
  expect((await alice.bootOn(lease)).status).toBe('ACTIVE');
});
