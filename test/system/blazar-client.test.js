// Each command of Debian's `blazar`. `openstack reservation` runs the same code under other names.
import { expect, test } from 'vitest';
import { serveForClients } from './lab/client-site.js';
import { detailOf, leaseBecomes, reservationsOf } from './lab/leases.js';

const DAY = new Date(Date.now() + 7 * 86_400_000).toISOString().slice(0, 10);
const between = (start, end) => ['--start-date', `${DAY} ${start}`, '--end-date', `${DAY} ${end}`];

async function serveHosts() {
  const site = await serveForClients('--simulate', 'hosts=2');
  for (const name of ['h1', 'h2']) await site.admin.reservation.ok('POST', '/os-hosts', { name });
  return site;
}

test('an admin enrols, describes and withdraws machines, and a member sees their public properties', async () => {
  const { admin, alice } = await serveForClients('--simulate', 'hosts=1,nodes=1');
  expect(await admin.read('blazar host-create h1 --extra rack=r1')).toMatchObject({
    hypervisor_hostname: 'h1',
    reservable: true,
    rack: 'r1',
  });
  await admin.run('blazar host-create n1');
  await admin.run('blazar host-update n1 --extra rack=r2 --extra vendor=acme');
  expect(await admin.read('blazar host-show n1')).toMatchObject({
    hypervisor_type: 'ironic',
    rack: 'r2',
    vendor: 'acme',
  });

  await admin.run('blazar host-property-set vendor --private');
  expect(await admin.read('blazar host-property-list --detail --all')).toContainEqual({
    property: 'vendor',
    private: true,
    property_values: ['acme'],
  });
  const names = (await alice.read('blazar host-property-list')).map(({ property }) => property);
  expect([names.includes('rack'), names.includes('vendor')]).toEqual([true, false]);
  expect(await alice.read('blazar host-property-show rack')).toEqual({
    property: 'rack',
    private: false,
    property_values: ['r1', 'r2'],
  });

  await admin.run('blazar host-delete n1');
  expect(await admin.read('blazar host-list')).toMatchObject([
    { hypervisor_hostname: 'h1', vcpus: 64, memory_mb: 262_144, local_gb: 2048 },
  ]);
  expect(await admin.refusal('blazar floatingip-list')).toContain('does not support reserving floating IPs');
});

test('a member books, changes and deletes a lease, and is shown why another does not fit', async () => {
  const { admin, alice } = await serveHosts();
  const oneHost = '--physical-reservation min=1,max=1';
  const lease = await alice.read(`blazar lease-create first ${oneHost}`, ...between('09:00', '10:00'));
  expect(lease).toMatchObject({ status: 'PENDING', start_date: `${DAY}T09:00:00.000000` });

  const [{ id }] = reservationsOf(lease);
  await alice.run(`blazar lease-update first --name both --reservation id=${id},min=2,max=2`);
  await alice.run('blazar lease-update both --prolong-for 90m');
  expect(await alice.read('blazar lease-list')).toEqual([
    { id: lease.id, name: 'both', start_date: lease.start_date, end_date: `${DAY}T11:30:00.000000` },
  ]);
  expect((await detailOf(alice.tenant, lease)).machines).toHaveLength(2);

  const second = [`blazar lease-create second ${oneHost}`, ...between('11:00', '12:00')];
  const complaint = await alice.refusal(...second);
  expect(complaint).toContain('ERROR: Not enough hosts available.');
  expect(complaint).toContain(`The earliest start that fits is ${DAY}T11:30:00Z.`);
  expect(await admin.refusal('blazar host-delete h1')).toContain(`lease ${lease.id} holds h1`);

  await alice.run('blazar lease-delete both');
  expect(await alice.read(...second)).toMatchObject({ name: 'second', status: 'PENDING' });
});

test('instances are booked by their sizes or by a flavor, and launched with the flavor of the reservation', async () => {
  const { admin, alice } = await serveHosts();
  await admin.tenant.prepareBoots();
  alice.tenant.usual = admin.tenant.usual;

  const sizes = 'vcpus=4,memory_mb=2048,disk_gb=10,amount=2,affinity=False';
  const bySizes = await alice.read(
    `blazar lease-create sizes --reservation resource_type=virtual:instance,${sizes}`,
  );
  const { flavorRef } = admin.tenant.usual;
  const byFlavor = await alice.python('book-flavor-with-blazar.py', 'flavor', `${DAY} 09:00`, flavorRef, 1);
  for (const lease of [bySizes, byFlavor]) await leaseBecomes(alice.tenant, lease, 'ACTIVE');

  const reservations = [...reservationsOf(bySizes), ...byFlavor.reservations];
  expect(reservations).toMatchObject([
    { resource_type: 'virtual:instance', amount: 2, affinity: false },
    { resource_type: 'flavor:instance', amount: 1 },
  ]);
  expect(await Promise.all(reservations.map(({ id }) => alice.tenant.boot({ flavorRef: id })))).toMatchObject(
    [
      { status: 'ACTIVE', flavor: { vcpus: 4, ram: 2048, disk: 10 } },
      { status: 'ACTIVE', flavor: { vcpus: 1, ram: 512, disk: 1 } },
    ],
  );
  const hosts = (await detailOf(alice.tenant, bySizes)).machines.map(({ name }) => name);
  expect(hosts.sort()).toEqual(['h1', 'h2']);
});
