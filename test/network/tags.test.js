import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { makeFloatingIp, makeOutside, makeRouter } from './l3.js';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork({ hosts: {} });

const make = async (project, name, fields) =>
  (await project.ok('POST', `/${name.replace('_', '-')}s`, { [name]: fields }))[name];

const MAKERS = {
  network: (project) => project.network(),
  subnet: async (project) => (await project.networkWith('10.0.0.0/24')).subnet,
  port: async (project) => project.port(await project.network()),
  subnetpool: (project) => make(project, 'subnetpool', { name: 'pool', prefixes: ['10.0.0.0/16'] }),
  security_group: (project) => make(project, 'security_group', { name: 'web' }),
  router: makeRouter,
  floatingip: async (project) => makeFloatingIp(project, await makeOutside(cloud)),
};

test.each(Object.keys(MAKERS))(
  'a %s takes tags from its owner, and shows them to nobody else',
  async (name) => {
    const [project, stranger] = [cloud.newProject(), cloud.newProject()];
    const made = await MAKERS[name](project);
    const collection = `/${name.replace('_', '-')}s`;
    const path = `${collection}/${made.id}/tags`;
    const listed = async (who, query) => (await who.ok('GET', `${collection}?${query}`))[`${name}s`];
    expect(made.tags).toEqual([]);

    expect(await project.ok('PUT', path, { tags: ['red', 'blue'] })).toEqual({ tags: ['red', 'blue'] });
    expect(outcome(await project.put(`${path}/green`))).toBe('201');
    expect(outcome(await project.post(path, { tags: ['green', 'grey'] }))).toBe('200');
    expect(outcome(await project.delete(`${path}/red`))).toBe('204');
    expect(outcome(await project.get(`${path}/blue`))).toBe('204');
    expect(outcome(await project.get(`${path}/red`))).toBe('404 TagNotFound');
    expect(outcome(await project.delete(`${path}/red`))).toBe('404 TagNotFound');

    for (const method of ['GET', 'PUT', 'DELETE']) {
      expect(outcome(await stranger.request(method, `${path}/blue`))).toBe('404 TagResourceNotFound');
    }
    expect(outcome(await project.get(`${collection}/${randomUUID()}/tags`))).toBe('404 TagResourceNotFound');
    expect(await listed(stranger, 'tags=blue')).toEqual([]);
    expect(await listed(project, 'tags=blue')).toMatchObject([
      { id: made.id, tags: ['blue', 'green', 'grey'] },
    ]);

    expect(outcome(await cloud.admin.delete(path))).toBe('204');
    expect(await project.ok('GET', path)).toEqual({ tags: [] });
  },
);

test('the tags of what is shared can be read by all, and changed only by its owner', async () => {
  const guest = cloud.newProject();
  const network = await cloud.admin.networkWith('10.0.0.0/24', { shared: true });
  const pool = await make(cloud.admin, 'subnetpool', {
    name: 'pool',
    prefixes: ['10.0.0.0/16'],
    shared: true,
  });
  for (const path of [
    `/networks/${network.id}`,
    `/subnets/${network.subnet.id}`,
    `/subnetpools/${pool.id}`,
  ]) {
    await cloud.admin.ok('PUT', `${path}/tags/public`);
    expect(outcome(await guest.put(`${path}/tags`, { tags: [] }))).toBe('403 PolicyNotAuthorized');
    expect(await guest.ok('GET', `${path}/tags`)).toEqual({ tags: ['public'] });
  }
});

test('only a change of tags is a new revision', async () => {
  const project = cloud.newProject();
  const network = await project.network();
  const path = `/networks/${network.id}/tags`;
  await project.ok('PUT', path, { tags: ['a', 'b'] });
  await project.ok('PUT', path, { tags: ['b', 'a'] });
  await project.ok('PUT', `${path}/a`);
  expect((await project.show('network', network)).revision_number).toBe(network.revision_number + 1);
});

test('filters match whole tags, exactly', async () => {
  const project = cloud.newProject();
  const odd = `100%_ "é'/\\`;
  const tagged = { a: ['red', 'blue'], b: ['red', odd], c: ['Red', 'reddish', 'red,blue'], d: [] };
  for (const [name, tags] of Object.entries(tagged)) {
    const network = await project.network({ name });
    await project.ok('PUT', `/networks/${network.id}/tags`, { tags });
    expect((await project.show('network', network)).tags).toEqual(tags);
  }
  const expected = {
    'tags=red': 'ab',
    'tags=red,blue': 'a',
    'tags=red&tags=blue': 'a',
    'tags-any=blue,Red': 'ac',
    'not-tags=red,blue': 'bcd',
    'not-tags-any=blue,Red': 'bd',
    'tags=red&not-tags=blue': 'b',
    'tags-any=blue,Red&name=c': 'c',
    'tags=%25': '',
    'tags=': '',
    [`tags=${encodeURIComponent(odd)}`]: 'b',
  };
  for (const [query, names] of Object.entries(expected)) {
    const found = await project.list('networks', `${query}&shared=false&sort_key=name`);
    expect(found.map(({ name }) => name).join(''), query).toBe(names);
  }
  expect(outcome(await project.get(`/networks?tags-any=${'a,'.repeat(200)}a`))).toBe('400 HTTPBadRequest');
});

test('a tag has 1 to 255 characters, and is given once', async () => {
  const project = cloud.newProject();
  const path = `/networks/${(await project.network()).id}/tags`;
  for (const tags of [[''], ['x'.repeat(256)], ['a', 'a'], [1], 'a', undefined]) {
    expect(outcome(await project.put(path, { tags }))).toBe('400 HTTPBadRequest');
  }
  expect(outcome(await project.put(`${path}/${'x'.repeat(256)}`))).toBe('400 HTTPBadRequest');
  const longest = `a/${'é'.repeat(253)}`;
  await project.ok('PUT', `${path}/${encodeURIComponent(longest)}`);
  expect(await project.ok('GET', path)).toEqual({ tags: [longest] });
});

test('of tags added in parallel none is lost, up to the limit of 50', async () => {
  const project = cloud.newProject();
  const path = `/networks/${(await project.network()).id}/tags`;
  const tags = Array.from({ length: 53 }, (_, index) => `t${index}`);
  const outcomes = (await Promise.all(tags.map((tag) => project.put(`${path}/${tag}`)))).map(outcome);
  expect(outcomes.filter((each) => each !== '201')).toEqual(Array(3).fill('400 BadRequest'));
  const accepted = tags.filter((_, index) => outcomes[index] === '201');
  expect((await project.ok('GET', path)).tags.sort()).toEqual(accepted.sort());
});
