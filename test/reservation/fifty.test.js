import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { launchOf, machines, startSite } from './support.js';

const FIFTY = Array.from({ length: 50 });

async function expectAllReturned(admin) {
  const idle = async () =>
    (await admin.rack.list()).filter(
      (node) => node.provision_state === 'available' && !node.instance_uuid && !node.lessee,
    );
  await eventually(async () => (await idle()).length).toBe(52);
}

test('fifty parallel launches on fifty reserved nodes all succeed at the first try, and one more is told why not', async () => {
  const { site, admin, alice } = await startSite({ nodes: 52 });
  const lease = await alice.start(1, machines(50));

  const servers = await Promise.all(FIFTY.map(() => alice.bootOn(lease)));
  expect(servers.map(({ status }) => status)).toEqual(FIFTY.map(() => 'ACTIVE'));
  const detail = await alice.detail(lease);
  expect(detail.servers.map(({ machine }) => machine).sort()).toEqual(await alice.machinesOf(lease));
  // A deploy boots the ramdisk and then the image. A retry or a cleaning would boot again.
  const boots = await Promise.all(
    detail.machines.map(async ({ name }) => (await admin.rack.machine(name)).boots),
  );
  expect(new Set(boots)).toEqual(new Set([2]));

  const extra = await alice.bootOn(lease);
  expect([extra.status, extra.fault.message]).toEqual([
    'ERROR',
    'No valid host was found. 50 reserved nodes: 50 are in use.',
  ]);

  await site.travelTo(1);
  await alice.until(lease, 'TERMINATED');
  expect([await alice.serverIds(), await alice.tenant.ports()]).toEqual([[], []]);
  await expectAllReturned(admin);
}, 90_000);

test('a lease that launches fifty servers claims them all at its start', async () => {
  const { admin, alice } = await startSite({ nodes: 52 });
  const lease = await alice.start(1, machines(50), launchOf(alice));
  const claimed = (await alice.detail(lease)).servers.map(({ machine }) => machine);
  expect(claimed.sort()).toEqual(await alice.machinesOf(lease));

  const { servers, degraded } = await alice.launched(lease);
  expect([degraded, servers.map(({ status }) => status)]).toEqual([false, FIFTY.map(() => 'ACTIVE')]);
  expect(new Set(servers.flatMap(({ addresses }) => addresses)).size).toBe(50);
  expect((await alice.api.delete(`/leases/${lease.id}`)).status).toBe(204);
  await expectAllReturned(admin);
}, 90_000);
