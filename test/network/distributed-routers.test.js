import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { reach } from './agent.js';
import { changeRouter, join, leave, makeRouter } from './l3.js';
import { useNetwork } from './support.js';

const hosts = ['gateway', 'east', 'west'].map((name, index) => ({
  name,
  networks: reach({ tunnelAddress: `192.0.2.${index + 1}`, gateway: name === 'gateway' }),
}));
const cloud = useNetwork({ hosts });

/** The MACs that the host's replica of the router sends from. */
function replicaMacs(host, router) {
  const { routers, ports } = cloud.agents[host].state;
  return routers.get(router.id)?.interfacePortIds.map((id) => ports.get(id).replicaMacAddress);
}

test('only an admin sets, sees or filters by distributed', async () => {
  const project = cloud.newProject();
  expect((await project.post('/routers', { router: { distributed: true } })).status).toBe(403);
  const router = await makeRouter(project);
  expect(router).not.toHaveProperty('distributed');
  expect((await changeRouter(project, router, { distributed: true })).status).toBe(403);
  expect((await project.get('/routers?distributed=true')).status).toBe(403);

  expect((await cloud.admin.show('router', router)).distributed).toBe(false);
  await changeRouter(cloud.admin, router, { distributed: true });
  expect(await cloud.admin.list('routers', 'distributed=true')).toMatchObject([{ id: router.id }]);
});

test("replicas follow a router's guests, its interfaces and its setting", async () => {
  const { admin } = cloud;
  const [blue, red] = [await admin.networkWith('10.1.0.0/24'), await admin.networkWith('10.2.0.0/24')];
  const router = await makeRouter(admin, { distributed: true });
  const on = (host) => eventually(() => replicaMacs(host, router));
  await admin.port(blue, { 'binding:host_id': 'east' });
  for (const { subnet } of [blue, red]) await join(admin, router, { subnet_id: subnet.id });
  await on('east').toHaveLength(2);
  await on('gateway').toEqual([undefined, undefined]);
  expect(replicaMacs('west', router)).toBeUndefined();

  const guest = await admin.port(red, { 'binding:host_id': 'west' });
  await on('west').toHaveLength(2);
  expect(new Set([...replicaMacs('east', router), ...replicaMacs('west', router)]).size).toBe(4);
  const peers = () => [...cloud.agents.east.state.segments.values()].map((segment) => segment.peers.length);
  await eventually(peers).toEqual([3, 3]);
  expect(await admin.list('ports', `device_id=${router.id}&binding:host_id=gateway`)).toHaveLength(2);

  await admin.ok('DELETE', `/ports/${guest.id}`);
  await eventually(() => cloud.agents.west.state.segments.size).toBe(0);
  await changeRouter(admin, router, { distributed: false });
  await on('east').toBeUndefined();
  await changeRouter(admin, router, { distributed: true });
  await on('east').toHaveLength(2);
  await leave(admin, router, { subnet_id: red.subnet.id });
  await on('east').toBeUndefined();
});
