// A lease of fifty simulated nodes, used through the compute API by a member with Debian's clients.
import { expect, test } from 'vitest';
import { serveForClients } from './lab/client-site.js';
import {
  detailOf,
  enrolNodes,
  expectNodesReturned,
  hardwareOf,
  leaseBecomes,
  reservationsOf,
  runOut,
  soon,
} from './lab/leases.js';

const fiftyTimes = (value) => Array(50).fill(value);

async function serversOf({ tenant }) {
  return (await tenant.compute.ok('GET', '/servers/detail')).servers;
}

test('fifty parallel launches fill a lease of fifty nodes, one more is told why not, and its end removes them', async () => {
  // The two nodes to spare must not go to the fifty-first server. The delay makes the deploys overlap.
  const { admin, alice } = await serveForClients('--simulate', 'nodes=52,hosts=1,delay-ms=100');
  await admin.tenant.prepareBoots();
  await admin.rack.prepareBoots();
  const { flavorRef, imageRef, networks } = admin.tenant.usual;
  const allNodes = await enrolNodes(admin);
  await admin.reservation.ok('POST', '/os-hosts', { name: 'h1' });

  const onlyNodes = 'hypervisor_properties=["==","$hypervisor_type","ironic"]';
  const lease = await alice.read(
    `openstack reservation lease create class --reservation resource_type=physical:host,min=50,max=50,${onlyNodes}`,
  );
  const [reservation] = reservationsOf(lease);
  await leaseBecomes(alice.tenant, lease, 'ACTIVE');
  const booked = (await detailOf(alice.tenant, lease)).machines.map(({ name }) => name).sort();
  expect(new Set(booked).size).toBe(50);

  const order = [reservation.id, flavorRef, imageRef, networks[0].uuid];
  const ids = await alice.python('launch-with-nova.py', 50, ...order);
  await soon(async () => (await serversOf(alice)).map(({ status }) => status)).not.toContain('BUILD');
  const listed = await alice.read('openstack server list --no-name-lookup');
  expect(listed.map((server) => server.Status)).toEqual(fiftyTimes('ACTIVE'));
  expect(listed.map((server) => server.ID).sort()).toEqual(ids.toSorted());
  const { servers } = await detailOf(alice.tenant, lease);
  expect(servers.map(({ machine }) => machine).sort()).toEqual(booked);
  // One boot of the ramdisk and one of the image. A second attempt would add more, here or on a spare.
  const bootsOf = async (names) => (await hardwareOf(admin, names)).map(({ boots }) => boots);
  expect(await bootsOf(booked)).toEqual(fiftyTimes(2));

  const what = `--flavor ${flavorRef} --image ${imageRef} --network flat --hint reservation=${reservation.id}`;
  // This version of the client exits with 0 even so.
  expect(await alice.run(`openstack server create extra ${what} --wait`)).toContain('Error creating server');
  expect(await alice.read('openstack server show extra')).toMatchObject({
    status: 'ERROR',
    fault: { message: 'No valid host was found. 50 reserved nodes: 50 are in use.' },
  });
  expect(await bootsOf(allNodes.filter((name) => !booked.includes(name)))).toEqual([0, 0]);

  // A node that its server gives up is cleaned, and stays in the lease.
  const [{ id: leaving, machine: freed }] = servers;
  await alice.run(`openstack server delete ${leaving}`);
  await soon(async () => (await admin.rack.show(freed)).provision_state).toBe('available');
  const successor = await alice.read(`openstack server create successor ${what}`);
  await soon(async () => (await alice.tenant.show(successor.id)).status).not.toBe('BUILD');
  expect((await detailOf(alice.tenant, lease)).servers).toContainEqual(
    expect.objectContaining({ name: 'successor', status: 'ACTIVE', machine: freed }),
  );

  await alice.run('openstack reservation lease set class --prolong-for 2h');
  const prolonged = await alice.read('blazar lease-show class');
  expect(prolonged).toMatchObject({ status: 'ACTIVE', degraded: false });
  expect(Date.parse(`${prolonged.end_date}Z`) - Date.parse(`${lease.end_date}Z`)).toBe(2 * 3_600_000);

  await runOut(alice.tenant, lease);
  const ended = await alice.read('openstack reservation lease show class');
  expect([ended.status, reservationsOf(ended)[0].status]).toEqual(['TERMINATED', 'deleted']);
  expect([await serversOf(alice), await alice.tenant.ports()]).toEqual([[], []]);
  await expectNodesReturned(admin);
  expect(await alice.refusal(`openstack server create late ${what}`)).toContain(
    `Reservation ${reservation.id} ended at`,
  );
});
