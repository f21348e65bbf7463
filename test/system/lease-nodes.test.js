// A lease of fifty simulated nodes, used through the bare-metal API by a member with Debian's clients.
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

/** Simulated nodes fetch nothing. */
const IMAGE = 'http://images.example/debian.qcow2';

async function expectOutOfReach({ rack }, name) {
  const replies = [
    await rack.api.get(`/nodes/${name}`),
    await rack.askPower(name, 'power on'),
    await rack.askProvision(name, 'active'),
  ];
  expect(replies.map(({ status }) => status)).toEqual([404, 404, 404]);
}

test('with no compute API, fifty parallel allocations fill a lease of fifty nodes, and its end takes them back', async () => {
  const { admin, alice, addMember } = await serveForClients(
    ...['--services', 'identity,placement,baremetal,reservation'],
    ...['--simulate', 'nodes=52,delay-ms=100'],
  );
  const bob = await addMember('bob');
  const allNodes = await enrolNodes(admin);

  const lease = await alice.read('blazar lease-create class --physical-reservation min=50,max=50');
  const [reservation] = reservationsOf(lease);
  await leaseBecomes(alice.tenant, lease, 'ACTIVE');
  const booked = (await detailOf(alice.tenant, lease)).machines.map(({ name }) => name).sort();
  expect(await alice.rack.list()).toEqual([]);

  const allocations = await alice.python('deploy-with-ironic.py', 50, reservation.id, IMAGE);
  expect(allocations).toMatchObject(Array(50).fill({ state: 'active', owner: alice.tenant.projectId }));
  const seen = await alice.read('openstack baremetal node list');
  expect(seen.map((node) => node.Name).sort()).toEqual(booked);
  expect(new Map(seen.map((node) => [node['Instance UUID'], node.UUID]))).toEqual(
    new Map(allocations.map(({ uuid, node_uuid: node }) => [uuid, node])),
  );
  expect(seen).toMatchObject(Array(50).fill({ 'Provisioning State': 'active', 'Power State': 'power on' }));
  // One boot of the ramdisk and one of the image, so no deploy was tried twice.
  expect(await hardwareOf(admin, booked)).toMatchObject(Array(50).fill({ boots: 2, disk: IMAGE }));

  const what = `--resource-class baremetal --extra reservation=${reservation.id}`;
  const allocate = `openstack baremetal allocation create ${what}`;
  expect(await alice.refusal(`${allocate} --wait`)).toContain(
    `No node that is available and free is in reservation ${reservation.id}`,
  );

  const [own] = booked;
  await alice.run(`openstack baremetal node power off ${own}`);
  await soon(async () => (await admin.rack.machine(own)).power).toBe('power off');

  const spares = allNodes.filter((name) => !booked.includes(name));
  await expectOutOfReach(alice, spares[0]);
  await expectOutOfReach(bob, own);
  expect(await bob.rack.list()).toEqual([]);
  expect(await bob.refusal(allocate)).toContain('could not be found in this project');
  expect(await hardwareOf(admin, spares)).toMatchObject([{ boots: 0 }, { boots: 0 }]);

  await runOut(alice.tenant, lease);
  expect(await alice.read('blazar lease-show class')).toMatchObject({ status: 'TERMINATED' });
  expect(await alice.rack.list()).toEqual([]);
  await expectNodesReturned(admin);
  expect((await admin.rack.api.ok('GET', '/allocations?state=active')).allocations).toEqual([]);
});
