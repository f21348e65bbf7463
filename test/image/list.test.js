import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeImage, QCOW2, qcow2, refusal, startImages } from './support.js';

let cloud;
let red;
let middle;
beforeAll(async () => {
  cloud = await startImages();
  red = cloud.as('red');
  const images = [
    [{ name: 'debian:12', tags: ['a', 'b'], os_distro: 'debian' }, Buffer.alloc(100)],
    [{ name: 'one, "two"', tags: ['a'], protected: true }, Buffer.alloc(200)],
    [{ name: 'cow', min_ram: 64, ...QCOW2 }, qcow2()],
    [{ name: null }],
    [{ name: 'hidden', os_hidden: true }],
  ];
  for (const [fields, bytes] of images) {
    await makeImage(red, fields, bytes);
    cloud.clock.advance(60_000);
  }
  [middle] = (await red.ok('GET', '/v2/images?size=200')).images;
});
afterAll(() => cloud.stop());

const [DEBIAN, QUOTED, COW] = ['debian:12', 'one, "two"', 'cow'];

async function namesFor(query) {
  const { images } = await red.ok('GET', `/v2/images?${query}`);
  return images.map(({ name }) => name);
}

test.each([
  ['', [null, COW, QUOTED, DEBIAN]],
  ['os_hidden=True', ['hidden']],
  ['name=debian:12', [DEBIAN]],
  ['name=eq:cow', [COW]],
  ['name=in:cow,"one, \\"two\\""', [COW, QUOTED]],
  ['status=in:saving,queued', [null]],
  ['disk_format=qcow2&container_format=bare', [COW]],
  ['tag=a', [QUOTED, DEBIAN]],
  ['tag=a&tag=b', [DEBIAN]],
  ['os_distro=debian', [DEBIAN]],
  ['os_distro=other', []],
  ['protected=true', [QUOTED]],
  ['size_min=100&size_max=200', [QUOTED, DEBIAN]],
  ['size_min=999999999999999', []],
  ['virtual_size=1073741824&min_ram=64&min_disk=0', [COW]],
  ['os_hash_algo=sha512', [COW, QUOTED, DEBIAN]],
  ['os_hash_algo=md5', []],
  ['owner=blue', []],
  ['sort=name:asc', [null, COW, DEBIAN, QUOTED]],
  ['sort=disk_format:asc,size', [COW, QUOTED, DEBIAN, null]],
  ['sort_key=status&sort_key=size&sort_dir=asc', [DEBIAN, QUOTED, COW, null]],
  ['sort_dir=asc', [DEBIAN, QUOTED, COW, null]],
])('?%s', async (query, expected) => {
  expect(await namesFor(query)).toEqual(expected);
});

test('values that a client was shown find the image again', async () => {
  for (const field of ['id', 'checksum', 'os_hash_value', 'created_at', 'updated_at']) {
    expect(await namesFor(`${field}=${middle[field]}`)).toEqual([QUOTED]);
  }
  expect(await namesFor(`created_at=gt:${middle.created_at}`)).toEqual([null, COW]);
  expect(await namesFor(`created_at=lte:${middle.created_at}`)).toEqual([QUOTED, DEBIAN]);
});

test.each(['', 'sort=name:asc', 'sort=size:desc', 'sort=status:asc,name:desc'])(
  'next links walk ?%s without gap or repeat',
  async (query) => {
    const walked = [];
    let page = { next: `/v2/images?limit=1&${query}` };
    while (page.next) {
      page = await red.ok('GET', page.next);
      walked.push(...page.images.map(({ name }) => name));
    }
    expect(walked).toEqual(await namesFor(query));
    expect((await red.ok('GET', page.first)).images).toMatchObject([{ name: walked[0] }]);
  },
);

test.each([
  ['limit=-1', 'limit'],
  ['marker=absent', 'marker'],
  ['sort_key=owner', 'sort_key'],
  ['sort=name:up', 'sort_dir'],
  ['sort=name&sort_key=name', 'sort'],
  ['sort_key=name&sort_key=id&sort_key=size&sort_dir=asc&sort_dir=asc', 'sort_dir'],
  ['visibility=secret', 'visibility'],
  ['member_status=maybe', 'member_status'],
  ['os_hidden=maybe', 'os_hidden'],
  ['size_min=big', 'size_min'],
  ['status=not:active', 'status'],
  ['name=in:"open', 'name'],
  ['created_at=near:2030-01-01', 'created_at'],
  ['updated_at=gt:yesterday', 'updated_at'],
  ['changes-since=2030-01-01', 'changes-since'],
])('?%s is refused', async (query, field) => {
  expect(await red.get(`/v2/images?${query}`)).toMatchObject(refusal(400, field));
});

test('a very long query is answered or refused, and never fails', async () => {
  expect(await namesFor('tag=a&os_distro=debian&'.repeat(32))).toEqual([DEBIAN]);
  expect(await namesFor(`marker=${middle.id}&sort=${'size,'.repeat(2000)}id`)).toEqual([DEBIAN, null]);
  expect(await red.get(`/v2/images?${'tag=a&'.repeat(2000)}`)).toMatchObject(refusal(400, '64 filters'));
});

test("another project's image is no marker", async () => {
  expect(await cloud.as('blue').get(`/v2/images?marker=${middle.id}`)).toMatchObject(refusal(400, 'marker'));
});
