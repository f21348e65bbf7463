import { expect, test } from 'vitest';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork();
const DEFAULTS = {
  network: 100,
  subnet: 100,
  port: 500,
  subnetpool: -1,
  router: 10,
  floatingip: 50,
  security_group: 10,
  security_group_rule: 100,
};

const setQuota = (project, quota, client = cloud.admin) =>
  client.put(`/quotas/${project.projectId}`, { quota });

test('an admin sets, lists and resets limits, which the project can read', async () => {
  const project = cloud.newProject();
  const path = `/quotas/${project.projectId}`;
  await project.network();
  await setQuota(project, { network: 5 });
  const quota = { ...DEFAULTS, network: 5, port: -1 };
  expect((await setQuota(project, { port: -1 })).body).toEqual({ quota });
  expect(await cloud.admin.list('quotas')).toMatchObject([{ ...quota, project_id: project.projectId }]);
  expect((await project.ok('GET', `${path}/details`)).quota.network).toEqual({
    limit: 5,
    used: 1,
    reserved: 0,
  });
  expect(await project.ok('GET', `${path}/default`)).toEqual({ quota: DEFAULTS });

  await cloud.admin.ok('DELETE', path);
  expect(await project.ok('GET', path)).toEqual({ quota: DEFAULTS });
  expect(await cloud.admin.list('quotas')).toEqual([]);
});

test("a project neither sets its limits nor reads another's", async () => {
  const project = cloud.newProject();
  const replies = [
    await setQuota(project, { port: -1 }, project),
    await project.delete(`/quotas/${project.projectId}`),
    await project.get('/quotas'),
    await project.get('/quotas/other'),
    await project.get('/quotas/other/details'),
  ];
  expect(replies.map(outcome)).toEqual(Array(5).fill('403 PolicyNotAuthorized'));
});

test('bad limits are refused', async () => {
  const project = cloud.newProject();
  await project.network();
  for (const quota of [
    { port: -2 },
    { port: 2 ** 31 },
    { rbac_policy: 1 },
    { network: 0, check_limit: true },
  ]) {
    expect((await setQuota(project, quota)).status).toBe(400);
  }
  expect((await setQuota({ projectId: 'x'.repeat(3000) }, { port: 1 })).status).toBe(400);
  expect((await setQuota(project, { network: 0 })).status).toBe(200);
});

test('a limit of no RBAC policies is taken, as Berth allows none', async () => {
  const reply = await setQuota(cloud.newProject(), { port: 7, rbac_policy: 0 });
  expect(reply.body).toEqual({ quota: { ...DEFAULTS, port: 7 } });
});

test('parallel requests stop at each limit', async () => {
  const project = cloud.newProject();
  await setQuota(project, { network: 4, subnet: 3, port: 2 });
  const race = async (name, bodies) => {
    const replies = await Promise.all(bodies.map((body) => project.post(`/${name}s`, { [name]: body })));
    expect(new Set(replies.map(outcome))).toEqual(new Set(['201', '409 OverQuota']));
    return project.list(`${name}s`);
  };
  const networks = await race('network', Array(8).fill({}));
  const subnets = await race(
    'subnet',
    networks.map(({ id }) => ({ network_id: id, cidr: '10.0.0.0/24', ip_version: 4 })),
  );
  const ports = await race(
    'port',
    networks.map(({ id }) => ({ network_id: id })),
  );
  expect([networks.length, subnets.length, ports.length]).toEqual([4, 3, 2]);

  const overQuota = { status: 403, message: 'Maximum number of ports exceeded' };
  await expect(cloud.boot(project, [{ networkId: subnets[0].network_id }])).rejects.toMatchObject(overQuota);
  await cloud.boot(project, [{ portId: ports.find((port) => port.fixed_ips.length > 0).id }]);
});

test('ports count against their own project on every network, until they are deleted', async () => {
  const [project, neighbour] = [cloud.newProject(), cloud.newProject()];
  const used = async (whose) => (await whose.ok('GET', `/quotas/${whose.projectId}/details`)).quota.port.used;
  const [own, shared] = [await project.network(), await cloud.admin.network({ shared: true })];
  const [first] = [await project.port(own), await project.port(shared), await neighbour.port(shared)];

  const twin = { network_id: own.id, mac_address: first.mac_address };
  const refused = await project.post('/ports', { ports: [{ network_id: own.id }, twin] });
  expect(outcome(refused)).toBe('409 MacAddressInUse');
  expect([await used(project), await used(neighbour)]).toEqual([2, 1]);

  await project.ok('DELETE', `/ports/${first.id}`);
  await project.ok('DELETE', `/networks/${own.id}`);
  expect([await used(project), await used(neighbour)]).toEqual([1, 1]);
});
