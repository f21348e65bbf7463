import { expect, test } from 'vitest';
import { ADMIN_PASSWORD, eventually, Tenant } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { startMailbox } from '../support/mailbox.js';
import { storageForTest } from '../support/storage.js';
import { startWebhook } from '../support/webhook.js';
import { iso, launchOf, MINUTE, machines, named, Site, startSite } from './support.js';

async function imagesOf({ tenant }) {
  const { images } = await tenant.image.ok('GET', '/images?image_type=snapshot');
  return images.map(({ instance_uuid: serverId, status }) => ({ serverId, status }));
}

test("a lease's start, degradation, coming end and end reach its owner and the webhook, once each", async () => {
  const [mailbox, webhook] = [await startMailbox(), await startWebhook()];
  const notices = { smtp: mailbox.settings, webhook: webhook.settings };
  const { site, admin, alice } = await startSite({ hosts: 1, settings: { notices } });
  await admin.tenant.identity.ok('PATCH', `/users/${alice.tenant.userId}`, {
    user: { email: 'alice@example.org' },
  });
  await alice.api.ok('DELETE', `/leases/${(await alice.book(5, 6)).id}`);
  const lease = await alice.book(1, 4);

  const steps = [
    () => site.travelTo(1),
    () => site.setBroken('h1', true),
    () => site.travelTo(3),
    () => site.cloud.restart().then(() => site.travelTo(4)),
  ];
  for (const [done, step] of steps.entries()) {
    await step();
    await eventually(() => [webhook.events.length, mailbox.messages.length]).toEqual([done + 1, done + 1]);
  }
  const kinds = ['started', 'degraded', 'ending', 'ended'];
  expect(webhook.events.map(({ event, lease: { id } }) => [event, id])).toEqual(
    kinds.map((kind) => [`lease.${kind}`, lease.id]),
  );
  expect(mailbox.messages.map(({ to }) => to)).toEqual(kinds.map(() => ['alice@example.org']));
  expect(mailbox.messages[1].text).toContain('h1 is down.');
});

test('before_end takes a snapshot of each VM, and again if the lease is extended', async () => {
  const { site, alice } = await startSite({ hosts: 2 });
  const lease = await alice.start(3, machines(1, { before_end: 'snapshot' }), {
    before_end_date: site.date(2.5),
  });
  const server = await alice.bootOn(lease);
  await alice.bootOn(await alice.start(3));
  const image = { serverId: server.id, status: 'active' };

  await site.travelTo(2.5);
  await eventually(() => imagesOf(alice)).toEqual([image]);
  await alice.tenant.settled(server.id);
  await alice.change(lease, { extend_by: '1h' });
  await site.travelTo(3.5);
  await eventually(() => imagesOf(alice)).toEqual([image, image]);
});

test('a server that comes after the warning gets its snapshot at the end, or the lease says that it could not', async () => {
  const { site, alice } = await startSite({ hosts: 1, nodes: 1 });
  const asked = machines(1, { before_end: 'snapshot' });
  const onNode = await alice.ask('now', 0, { ...named('n1'), before_end: 'snapshot' });
  expect([onNode.status, onNode.body.error_message]).toEqual([
    400,
    expect.stringMatching(/bare-metal nodes/),
  ]);
  const lease = await alice.start(0, asked);
  const server = await alice.bootOn(lease, site.vmBoot);
  const busy = await alice.bootOn(lease, { ...site.vmBoot, name: 'busy' });
  await alice.tenant.perform(busy.id, { rescue: {} });
  const properties = Object.fromEntries(Array.from({ length: 126 }, (_, index) => [`key${index}`, 'value']));
  await alice.bootOn(lease, {
    ...site.vmBoot,
    name: 'wordy',
    imageRef: await alice.tenant.makeImage(properties),
  });

  await site.travelTo(0);
  const ended = await alice.until(lease, 'TERMINATED');
  expect(await imagesOf(alice)).toEqual([{ serverId: server.id, status: 'active' }]);
  expect(ended.degraded_reasons).toEqual([expect.stringMatching(/no snapshot: busy, wordy\.$/)]);
});

test('after downtime the events catch up in order: snapshot, end, and only then the next start', async () => {
  const { site, alice } = await startSite({ hosts: 1, settings: { beforeEnd: 'snapshot' } });
  const first = await alice.start(2);
  const server = await alice.bootOn(first);
  const missed = await alice.book(2, 3, machines(), launchOf(alice));
  const current = await alice.book(3, 9, machines(), launchOf(alice));

  await site.cloud.restart(() => site.clock.advance(site.at(4) - site.clock.now()));
  await site.logInAgain();
  const { servers, degraded } = await alice.launched(current);
  expect([degraded, servers.map(({ status }) => status)]).toEqual([false, ['ACTIVE']]);
  expect(await alice.serverIds()).toEqual([servers[0].id]);
  expect(await imagesOf(alice)).toEqual([{ serverId: server.id, status: 'active' }]);
  await alice.until(first, 'TERMINATED');
  expect(await alice.show(missed)).toMatchObject({
    status: 'TERMINATED',
    degraded_reasons: ['It ended before it could start.'],
  });
});

test('a host that fails to delete a server is asked again, and its lease ends when it has', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1 });
  const lease = await alice.start(1);
  const server = await alice.bootOn(lease);
  await admin.tenant.stage('h1', { failing: ['destroy'] });
  await site.travelTo(1);
  await eventually(async () => (await alice.tenant.show(server.id)).status).toBe('ERROR');
  await admin.tenant.stage('h1', { failing: [] });
  expect((await alice.show(lease)).status).toBe('TERMINATING');

  const hasEnded = async () => {
    site.clock.advance(MINUTE);
    return (await alice.show(lease)).status;
  };
  await eventually(hasEnded).toBe('TERMINATED');
  const { instanceActions } = await admin.tenant.compute.ok(
    'GET',
    `/servers/${server.id}/os-instance-actions`,
  );
  expect(instanceActions.map(({ action }) => action)).toEqual(['delete', 'delete', 'create']);
});

test('kill -9 in the middle of a launch loses no lease, and the lease then ends on the real clock', async () => {
  const storage = await storageForTest();
  const args = ['--simulate', 'nodes=3', '--cleaning-time', '10m', '--max-lease-machines', '2'];
  const first = await serve(storage, args);
  const tenant = await Tenant.logIn(first.origin, 'admin', ADMIN_PASSWORD, 'admin');
  await tenant.prepareBoots();
  const site = new Site({ origin: first.origin, clock: Date, admin: tenant });
  const { admin } = site;
  await admin.rack.prepareBoots();
  for (const name of ['n1', 'n2', 'n3']) await site.enrol(name);
  await admin.rack.stage('n2', { stalling: ['write'] });
  const lease = await admin.book('now', 1, machines(1, { max: 3 }), launchOf(admin));
  await admin.rack.untilStalled('n2', 'write');

  await first.kill('SIGKILL');
  await serve(storage, [...args, '--listen', new URL(first.origin).host]);
  expect((await admin.launched(lease)).servers).toMatchObject([{ status: 'ACTIVE' }, { status: 'ACTIVE' }]);
  await admin.api.ok('PUT', `/leases/${lease.id}`, { end_date: iso(Date.now() + 2000) });
  await admin.until(lease, 'TERMINATED');
  expect(await admin.serverIds()).toEqual([]);
});
