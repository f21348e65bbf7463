import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { makeImage, patch, refusal, startImages } from './support.js';

let cloud;
let red;
beforeAll(async () => {
  cloud = await startImages();
  red = cloud.as('red');
});
afterAll(() => cloud.stop());

const names = (count) => Array.from({ length: count }, (_, index) => `n${index}`);
const replace = (path, value) => ({ op: 'replace', path, value });

describe('create', () => {
  test("an empty body gives upstream's defaults", async () => {
    const { status, headers, body } = await red.post('/v2/images', {});
    const self = `/v2/images/${body.id}`;
    expect([status, headers.get('location')]).toEqual([201, `${cloud.origin}/image${self}`]);
    expect(body).toEqual({
      id: body.id,
      name: null,
      status: 'queued',
      owner: 'red',
      visibility: 'shared',
      protected: false,
      os_hidden: false,
      disk_format: null,
      container_format: null,
      min_disk: 0,
      min_ram: 0,
      size: null,
      virtual_size: null,
      checksum: null,
      os_hash_algo: null,
      os_hash_value: null,
      tags: [],
      created_at: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
      updated_at: body.created_at,
      self,
      file: `${self}/file`,
      schema: '/v2/schemas/image',
    });
    expect(await red.ok('GET', self)).toEqual(body);
  });

  test('what the user typed comes back as typed', async () => {
    const fields = { name: "Łódź'; -- 🚢", constructor: 'x', 'a/b c': '', min_ram: 2 ** 31 - 1 };
    const { self } = await makeImage(red, { ...fields, tags: ['b', 'a', 'b'] });
    expect(await red.ok('GET', self)).toMatchObject({ ...fields, tags: ['a', 'b'] });
  });

  test.each([
    [400, 'id', { id: '../x' }],
    [400, 'name', { name: 'x'.repeat(256) }],
    [400, 'disk_format', { disk_format: 'wrong' }],
    [400, 'min_ram', { min_ram: 2 ** 31 }],
    [400, 'min_disk', { min_disk: -1 }],
    [400, 'tags', { tags: [1] }],
    [400, 'hw_cores', { hw_cores: 4 }],
    [400, 'property name', { ['k'.repeat(256)]: 'v' }],
    [400, 'image locations', { locations: [] }],
    [400, 'image signatures', { img_signature: 'x' }],
    [403, "'checksum' is read-only", { checksum: 'x' }],
    [403, "'os_glance_x' is reserved", { os_glance_x: 'x' }],
    [403, 'publicize', { visibility: 'public' }],
    [403, 'setOwner', { owner: 'blue' }],
    [413, '128 tags', { tags: names(129) }],
    [413, '128 properties', Object.fromEntries(names(129).map((name) => [name, 'v']))],
  ])('a %i names %s and creates nothing', async (status, text, fields) => {
    const id = randomUUID();
    expect(await red.post('/v2/images', { id, ...fields })).toMatchObject(refusal(status, text));
    expect((await red.post('/v2/images', { id })).status).toBe(201);
  });

  test('an id is given out once, whatever its case, even after a deletion', async () => {
    const id = randomUUID();
    const replies = await Promise.all(names(6).map(() => red.post('/v2/images', { id })));
    expect(replies.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409, 409, 409]);
    await red.ok('DELETE', `/v2/images/${id}`);
    expect(await red.post('/v2/images', { id })).toMatchObject(refusal(409));
    expect(await red.post('/v2/images', { id: id.toUpperCase() })).toMatchObject(refusal(409));
  });
});

describe('update', () => {
  test('operations apply in order', async () => {
    const { self } = await makeImage(red, { old: '1', gone: '1' });
    cloud.clock.advance(5000);
    const { body } = await patch(red, self, [
      replace('/name', 'new'),
      replace('/tags', ['t']),
      { op: 'add', path: '/min_ram', value: 64 },
      { op: 'add', path: '/old', value: '2' },
      { op: 'add', path: '/a~1b~0', value: '3' },
      replace('/a~1b~0', '4'),
      { op: 'remove', path: '/gone' },
    ]);
    expect(body).toMatchObject({ name: 'new', tags: ['t'], min_ram: 64, old: '2', 'a/b~': '4' });
    expect(body).not.toHaveProperty('gone');
    expect(body.updated_at > body.created_at).toBe(true);
    expect(await red.ok('GET', self)).toEqual(body);
  });

  test.each([
    [400, 'op', { op: 'move', path: '/name' }],
    [400, 'path', { op: 'add', value: 'x' }],
    [400, 'path', replace('/tags/0', 'x')],
    [400, 'path', replace('/a~2', 'x')],
    [400, 'value', { op: 'add', path: '/x' }],
    [400, 'protected', replace('/protected', 'yes')],
    [400, '__proto__', { op: 'add', path: '/__proto__', value: 'x' }],
    [400, 'image locations', { op: 'add', path: '/locations/-', value: {} }],
    [403, 'read-only', replace('/status', 'queued')],
    [403, 'read-only', replace('/id', randomUUID())],
    [403, 'may not be removed', { op: 'remove', path: '/name' }],
    [403, 'queued image', replace('/disk_format', 'qcow2')],
    [403, 'queued image', replace('/container_format', 'ovf')],
    [403, 'publicize', replace('/visibility', 'public')],
    [403, 'setOwner', { op: 'add', path: '/owner', value: 'blue' }],
    [409, 'does not exist', replace('/absent', 'x')],
    [409, 'does not exist', { op: 'remove', path: '/absent' }],
  ])('a %i names %s and undoes the whole patch', async (status, text, operation) => {
    const { self } = await makeImage(red, { name: 'old' }, Buffer.alloc(512));
    expect(await patch(red, self, [replace('/name', 'new'), operation])).toMatchObject(refusal(status, text));
    expect((await red.ok('GET', self)).name).toBe('old');
  });

  test('the older media type has its own syntax, and plain JSON is refused', async () => {
    const { self } = await makeImage(red);
    const add = [{ add: '/key', value: 'v' }];
    expect((await patch(red, self, add, '2.0')).body.key).toBe('v');
    expect(await patch(red, self, add, '2.0')).toMatchObject(refusal(409));
    expect(await patch(red, self, [{ add: '/name', value: 'v' }], '2.0')).toMatchObject(refusal(409));
    expect(await patch(red, self, [replace('/name', 'x')], '2.0')).toMatchObject(refusal(400));
    expect(await red.patch(self, [])).toMatchObject(refusal(415));
  });

  test('an admin publishes an image and gives it away', async () => {
    const { self } = await makeImage(red);
    await patch(cloud.admin, self, [replace('/visibility', 'public'), replace('/owner', 'blue')]);
    expect(await red.delete(self)).toMatchObject(refusal(403));
    expect((await cloud.as('blue').delete(self)).status).toBe(204);
  });

  test('parallel changes are all kept', async () => {
    const { self } = await makeImage(red);
    await Promise.all(
      names(8).flatMap((name) => [
        patch(red, self, [{ op: 'add', path: `/${name}`, value: 'v' }]),
        red.put(`${self}/tags/${name}`),
      ]),
    );
    const properties = Object.fromEntries(names(8).map((name) => [name, 'v']));
    expect(await red.ok('GET', self)).toMatchObject({ ...properties, tags: names(8) });
  });
});

test('a tag is added once and removed once', async () => {
  const { self } = await makeImage(red);
  const tag = `${self}/tags/${encodeURIComponent('a/b ü')}`;
  expect([(await red.put(tag)).status, (await red.put(tag)).status]).toEqual([204, 204]);
  expect((await red.ok('GET', self)).tags).toEqual(['a/b ü']);
  expect([(await red.delete(tag)).status, (await red.delete(tag)).status]).toEqual([204, 404]);
  expect(await red.put(`${self}/tags/${'x'.repeat(256)}`)).toMatchObject(refusal(400, 'tag'));
});

test('a protected image cannot be deleted, even by an admin', async () => {
  const { self } = await makeImage(red, { protected: true });
  expect(await cloud.admin.delete(self)).toMatchObject(refusal(403, 'protected'));
  await patch(red, self, [replace('/protected', false)]);
  expect([(await red.delete(self)).status, (await red.delete(self)).status]).toEqual([204, 404]);
});

test('only an image with data can be deactivated, and then only an admin downloads it', async () => {
  const { self } = await makeImage(red);
  expect(await red.post(`${self}/actions/deactivate`)).toMatchObject(refusal(403, 'queued'));
  expect(await red.post(`${self}/actions/reactivate`)).toMatchObject(refusal(403, 'queued'));
  await red.ok('PUT', `${self}/file`, Buffer.from('data'));
  await red.ok('POST', `${self}/actions/deactivate`);
  expect(await red.get(`${self}/file`)).toMatchObject(refusal(403, 'deactivated'));
  expect(await red.put(`${self}/file`, Buffer.from('other'))).toMatchObject(refusal(409));
  expect(await cloud.admin.ok('GET', `${self}/file`)).toBe('data');
});

test('an empty id is not the collection', async () => {
  expect(await red.get('/v2/images/')).toMatchObject(refusal(404));
  expect(await red.delete('/v2/images/')).toMatchObject(refusal(404));
});
