import { expect, test } from 'vitest';
import { names, sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();
const imply = (prior, implied) => cloud.admin.put(`/roles/${prior.id}/implies/${implied.id}`);
const report = async (query) => (await cloud.admin.ok('GET', `/role_assignments?${query}`)).role_assignments;

test("a domain's own role named admin grants only the global roles that it implies", async () => {
  const domain = await cloud.create('domain');
  const role = await cloud.create('role', { name: 'admin', domain_id: domain.id });
  const tenant = await cloud.tenant({ role, projectDomain: domain });
  expect(tenant.status).toBe(401);

  await imply(role, await cloud.roleNamed('member'));
  const second = await cloud.tenant({ role, projectDomain: domain });
  expect(await cloud.rolesOf(second)).toEqual(['member', 'reader']);
  expect((await second.client.get('/users')).status).toBe(403);
  expect((await imply(role, await cloud.roleNamed('admin'))).status).toBe(403);
  for (const target of ['/system', '/domains/default']) {
    expect((await cloud.admin.put(`${target}/users/${tenant.user.id}/roles/${role.id}`)).status).toBe(403);
  }
});

test('implied roles reach tokens at once, and form no circle even in a race', async () => {
  const [a, b] = [await cloud.create('role', { name: 'a' }), await cloud.create('role', { name: 'b' })];
  const tenant = await cloud.tenant({ role: a });
  expect((await imply(a, b)).body.role_inference.implies.name).toBe('b');
  expect(await cloud.rolesOf(tenant)).toEqual(['a', 'b']);
  const { role_inferences } = await cloud.admin.ok('GET', '/role_inferences');
  expect(names(role_inferences.find((rule) => rule.prior_role.id === a.id).implies)).toEqual(['b']);
  await cloud.admin.ok('DELETE', `/roles/${a.id}/implies/${b.id}`);
  expect(await cloud.rolesOf(tenant)).toEqual(['a']);

  const replies = await Promise.all([imply(a, b), imply(b, a)]);
  expect(replies.map((reply) => reply.status).sort()).toEqual([201, 400]);
});

test.each([
  ['/domains/default', { domain: { name: 'Default' } }, 'domains'],
  ['/system', { system: { all: true } }, 'system'],
])("a group's role on %s lets its members scope to it", async (target, scope, listName) => {
  const [tenant, group, role] = [
    await cloud.tenant(),
    await cloud.create('group'),
    await cloud.create('role'),
  ];
  const roles = `${target}/groups/${group.id}/roles`;
  await cloud.admin.ok('PUT', `/groups/${group.id}/users/${tenant.user.id}`);
  expect((await tenant.client.ok('GET', `/users/${tenant.user.id}/groups`)).groups).toEqual([group]);
  expect((await cloud.admin.ok('GET', `/groups/${group.id}/users`)).users).toEqual([tenant.user]);
  expect((await cloud.rescope(tenant, scope)).status).toBe(401);

  await Promise.all([1, 2, 3].map(() => cloud.admin.ok('PUT', `${roles}/${role.id}`)));
  expect((await cloud.admin.ok('GET', roles)).roles).toEqual([role]);
  expect((await tenant.client.ok('GET', `/auth/${listName}`))[listName]).toHaveLength(1);
  const scoped = await cloud.rescope(tenant, scope);
  expect(scoped.body.token).toMatchObject({ ...scope, roles: [{ id: role.id }] });

  await cloud.admin.ok('DELETE', `${roles}/${role.id}`);
  expect((await cloud.admin.request('HEAD', `${roles}/${role.id}`)).status).toBe(404);
  expect(await Promise.all([tenant, scoped].map(cloud.statusOf))).toEqual([200, 401]);
  expect((await tenant.client.ok('GET', `/auth/${listName}`))[listName]).toEqual([]);
});

test('the list of assignments is filtered, named and expanded', async () => {
  const [user, group, parent] = [
    await cloud.create('user'),
    await cloud.create('group'),
    await cloud.create('project'),
  ];
  const project = await cloud.create('project', { parent_id: parent.id });
  const [member, reader] = [await cloud.roleNamed('member'), await cloud.roleNamed('reader')];
  const grant = `/projects/${project.id}/groups/${group.id}/roles/${member.id}`;
  const membership = `/groups/${group.id}/users/${user.id}`;
  await cloud.admin.ok('PUT', grant);
  await cloud.admin.ok('PUT', membership);

  const domain = { id: 'default', name: 'Default' };
  expect(await report(`scope.project.id=${parent.id}&include_subtree&include_names`)).toEqual([
    {
      role: { id: member.id, name: 'member' },
      group: { id: group.id, name: group.name, domain },
      scope: { project: { id: project.id, name: project.name, domain } },
      links: { assignment: cloud.admin.baseUrl + grant },
    },
  ]);
  expect(await report(`scope.project.id=${parent.id}`)).toEqual([]);
  expect(await report(`user.id=${user.id}`)).toEqual([]);
  expect(await report(`user.id=${user.id}&effective`)).toHaveLength(2);
  expect(await report(`scope.project.id=${project.id}&role.id=${reader.id}&effective`)).toMatchObject([
    {
      user: { id: user.id },
      role: { id: reader.id },
      links: { membership: cloud.admin.baseUrl + membership },
    },
  ]);
  expect(await report('scope.system=all')).toMatchObject([{ scope: { system: { all: true } } }]);
  expect((await cloud.admin.get(`/role_assignments?group.id=${group.id}&effective`)).status).toBe(400);
});

test('users can be listed by the project that they have a role on', async () => {
  const { project, user } = await cloud.tenant();
  expect((await cloud.admin.ok('GET', `/users?tenant_id=${project.id}`)).users).toMatchObject([
    { id: user.id },
  ]);
});
