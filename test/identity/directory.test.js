import { describe, expect, test } from 'vitest';
import { names, PASSWORD, sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();
const statusOf = async (method, path, body) => (await cloud.admin.request(method, path, body)).status;

describe.each(['domain', 'project', 'user', 'group', 'role'])('a %s', (kind) => {
  test('is created, changed, found and deleted, and keeps extra fields', async () => {
    const made = await cloud.create(kind, { description: 'first', colour: 'red' });
    const path = `/${kind}s/${made.id}`;
    const changed = { ...made, name: `Étude ${made.id}`, description: 'second' };
    expect(await cloud.admin.ok('PATCH', path, { [kind]: changed })).toEqual({ [kind]: changed });
    expect(await cloud.admin.ok('GET', path)).toEqual({ [kind]: changed });
    const found = await cloud.admin.ok('GET', `/${kind}s?name=${encodeURIComponent(`éTUDE ${made.id}`)}`);
    expect(found[`${kind}s`]).toEqual([changed]);

    if (kind === 'domain') await cloud.admin.ok('PATCH', path, { domain: { enabled: false } });
    await cloud.admin.ok('DELETE', path);
    expect(await statusOf('GET', path)).toBe(404);
  });

  test('gets a name only once, however many ask at the same time', async () => {
    const spellings = ['race', 'Race', 'RACE', ' race', 'race ', 'race'];
    const statuses = await Promise.all(
      spellings.map((name) => statusOf('POST', `/${kind}s`, { [kind]: { name } })),
    );
    expect(statuses.sort()).toEqual([201, 409, 409, 409, 409, 409]);
  });

  test.each([
    ['name', { name: ' ' }],
    ['name', { name: 'x'.repeat(256) }],
    ['id', { name: 'chosen', id: 'mine' }],
    ['description', { name: 'wordy', description: 'x'.repeat(70_000) }],
  ])('with a bad %s is refused', async (field, fields) => {
    const { status, body } = await cloud.admin.post(`/${kind}s`, { [kind]: fields });
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(field)]);
  });
});

describe('projects', () => {
  test('nest five deep, and are disabled and deleted from the leaves up', async () => {
    const chain = [await cloud.create('project')];
    while (chain.length < 5) chain.push(await cloud.create('project', { parent_id: chain.at(-1).id }));
    const [a, b, c, d, e] = chain.map((project) => project.id);
    expect(await statusOf('POST', '/projects', { project: { name: 'deep', parent_id: e } })).toBe(403);
    const { project } = await cloud.admin.ok('GET', `/projects/${c}?parents_as_ids&subtree_as_ids`);
    expect(project.parents).toEqual({ [b]: { [a]: { default: null } } });
    expect(project.subtree).toEqual({ [d]: { [e]: null } });

    const patch = (id, fields) => statusOf('PATCH', `/projects/${id}`, { project: fields });
    expect(await patch(e, { parent_id: a })).toBe(403);
    expect(await statusOf('DELETE', `/projects/${d}`)).toBe(403);
    expect(await patch(d, { enabled: false })).toBe(403);
    expect([await patch(e, { enabled: false }), await patch(d, { enabled: false })]).toEqual([200, 200]);
    expect(await patch(e, { enabled: true })).toBe(403);
  });

  test('are tagged, and found by their tags', async () => {
    const domain = await cloud.create('domain');
    const both = await cloud.create('project', { name: 'both', domain_id: domain.id, tags: ['a'] });
    await cloud.create('project', { name: 'one', domain_id: domain.id, tags: ['a'] });
    await cloud.create('project', { name: 'none', domain_id: domain.id });
    const tags = `/projects/${both.id}/tags`;
    expect(await statusOf('PUT', `${tags}/b`)).toBe(201);
    expect(await statusOf('PUT', `${tags}/b,c`)).toBe(400);
    const list = async (query) =>
      names((await cloud.admin.ok('GET', `/projects?domain_id=${domain.id}&${query}`)).projects);
    expect(await list('tags=a,b')).toEqual(['both']);
    expect(await list('tags-any=a,b')).toEqual(['both', 'one']);
    expect(await list('not-tags=a,b')).toEqual(['none', 'one']);
    expect(await list('not-tags-any=a,b')).toEqual(['none']);

    await cloud.admin.ok('DELETE', `${tags}/a`);
    expect([await statusOf('HEAD', `${tags}/a`), await statusOf('HEAD', `${tags}/b`)]).toEqual([404, 204]);
    await cloud.admin.ok('PUT', tags, { tags: Array.from({ length: 80 }, (_, index) => `t${index}`) });
    expect(await statusOf('PUT', `${tags}/more`)).toBe(400);
    await cloud.admin.ok('DELETE', tags);
    expect(await cloud.admin.ok('GET', tags)).toEqual({ tags: [] });
  });

  test('are paged when a limit is given', async () => {
    const { projects } = await cloud.admin.ok('GET', '/projects');
    const paged = [];
    for (let next = `${cloud.admin.baseUrl}/projects?limit=2`; next; ) {
      const page = await cloud.admin.ok('GET', next.slice(cloud.admin.baseUrl.length));
      expect(page.projects.length).toBeLessThanOrEqual(2);
      paged.push(...page.projects);
      next = page.links.next;
    }
    expect(paged).toEqual(projects);
  });

  test('exist for other modules, which domains do not', async () => {
    const exists = (id) => cloud.db.read((reader) => cloud.module.projectExists(reader, id));
    const { id } = await cloud.create('project');
    expect(await Promise.all([id, 'default', 'missing'].map(exists))).toEqual([true, false, false]);
  });
});

test('a domain goes only once disabled, and takes what it holds', async () => {
  const { id } = await cloud.create('domain');
  const paths = [];
  for (const kind of ['project', 'user', 'group', 'role']) {
    paths.push(`/${kind}s/${(await cloud.create(kind, { domain_id: id })).id}`);
  }
  expect(await statusOf('DELETE', `/domains/${id}`)).toBe(403);
  await cloud.admin.ok('PATCH', `/domains/${id}`, { domain: { enabled: false } });
  await cloud.admin.ok('DELETE', `/domains/${id}`);
  for (const path of paths) expect(await statusOf('GET', path)).toBe(404);
});

test('an immutable thing must first be freed, in a request that does nothing else', async () => {
  const path = `/roles/${(await cloud.create('role', { options: { immutable: true } })).id}`;
  expect(await statusOf('DELETE', path)).toBe(403);
  expect(await statusOf('PATCH', path, { role: { name: 'other', options: { immutable: false } } })).toBe(403);
  expect(await statusOf('PATCH', path, { role: { options: { immutable: false } } })).toBe(200);
  expect(await statusOf('DELETE', path)).toBe(204);
});

test('a login without a scope gets the default project, if the user has a role there', async () => {
  const { user, project, grant } = await cloud.tenant();
  const changed = await cloud.admin.ok('PATCH', `/users/${user.id}`, {
    user: { default_project_id: project.id },
  });
  expect(JSON.stringify(changed)).not.toMatch(/scrypt|"password"/);
  expect((await cloud.withPassword({ id: user.id }, PASSWORD)).body.token.project.id).toBe(project.id);
  await cloud.admin.ok('DELETE', grant);
  const { status, body } = await cloud.withPassword({ id: user.id }, PASSWORD);
  expect([status, body.token.project]).toEqual([201, undefined]);
});

test('a member sees what is its own, and no route shows it anything of another', async () => {
  const [me, other] = [
    await cloud.tenant(),
    await cloud.tenant({ projectDomain: await cloud.create('domain') }),
  ];
  for (const path of [`/projects/${me.project.id}`, `/users/${me.user.id}`, '/domains/default']) {
    expect((await me.client.get(path)).status).toBe(200);
  }
  expect((await me.client.ok('GET', '/auth/projects')).projects).toEqual([me.project]);

  const ids = { users: other.user.id, projects: other.project.id, domains: other.project.domain_id };
  const openToAll = /^GET \/v3\/(regions|auth\/(?!tokens))/;
  const body = {
    user: { original_password: PASSWORD, password: 'x' },
    application_credential: { name: 'x' },
  };
  for (const { method, path, access } of cloud.module.api.routes) {
    if (access === 'public' || openToAll.test(`${method} ${path}`)) continue;
    const url = path.replace(/(\w+)\/:\w+/g, (_, collection) => `${collection}/${ids[collection] ?? 'x'}`);
    const send = async (headers) => {
      const subject = { 'x-subject-token': other.token, ...headers };
      return (await cloud.anonymous.request(method, url, method === 'POST' ? body : undefined, subject))
        .status;
    };
    expect([await send({}), await send({ 'x-auth-token': me.token })], `${method} ${path}`).toEqual([
      401, 403,
    ]);
  }
});
