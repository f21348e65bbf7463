import { afterAll, beforeAll, expect, test } from 'vitest';
import { openCloud } from '../support/cloud.js';

let cloud;
let member;
let nova;

const namesIn = async (query) =>
  (await nova.ok('GET', `/images/detail?${query}`)).images.map(({ name }) => name).sort();

beforeAll(async () => {
  cloud = await openCloud({ hosts: 1 });
  member = await cloud.admin.addTenant('lab');
  nova = member.computeAt('2.1');
});
afterAll(() => cloud.stop());

test("an image is shown and found by name in Nova's format, up to 2.35", async () => {
  const id = await member.makeImage({ name: 'debian:12', min_ram: 256, min_disk: 2, os_distro: 'debian' });
  const { created_at: created, updated_at: updated } = await member.image.ok('GET', `/images/${id}`);
  const links = [
    { rel: 'self', href: `${nova.baseUrl}/images/${id}` },
    { rel: 'bookmark', href: expect.stringContaining(id) },
  ];
  const { image } = await nova.ok('GET', `/images/${id}`);
  expect(image).toEqual({
    id,
    name: 'debian:12',
    status: 'ACTIVE',
    progress: 100,
    minRam: 256,
    minDisk: 2,
    metadata: { os_distro: 'debian' },
    created,
    updated,
    'OS-EXT-IMG-SIZE:size': 4096,
    links,
  });
  expect(await nova.ok('GET', '/images/detail?name=debian:12')).toEqual({ images: [image] });
  expect(await nova.ok('GET', '/images?name=debian:12')).toEqual({
    images: [{ id, name: 'debian:12', links }],
  });

  expect((await member.computeAt('2.35').get(`/images/${id}`)).status).toBe(200);
  expect((await member.computeAt('2.36').get(`/images/${id}`)).status).toBe(404);
});

test('a list has what the Image API would list, and pages', async () => {
  await cloud.admin.makeImage({ name: 'secret', visibility: 'private' });
  await member.makeImage({ name: 'retired', os_hidden: true });
  await member.image.ok('POST', '/images', { name: 'empty' });

  const paged = [];
  let query = '?limit=1';
  while (query) {
    const { images, images_links: [next] = [] } = await nova.ok('GET', `/images${query}`);
    paged.push(...images.map(({ id }) => id));
    query = next && new URL(next.href).search;
  }
  expect(paged).toEqual((await member.image.ok('GET', '/images')).images.map(({ id }) => id));
  expect([await namesIn('name=secret'), await namesIn('name=retired')]).toEqual([[], []]);
  expect((await nova.ok('GET', '/images/detail?status=QUEUED')).images).toMatchObject([
    { name: 'empty', status: 'SAVING', progress: 25, 'OS-EXT-IMG-SIZE:size': 0 },
  ]);
  expect((await nova.ok('GET', '/images?limit=0')).images).toEqual([]);
});

test('an image is found by the status that it is shown with', async () => {
  await member.image.ok('POST', '/images', { name: 'awaited' });
  const id = await member.makeImage({ name: 'withdrawn' });
  await cloud.admin.image.ok('POST', `/images/${id}/actions/deactivate`);
  const { images } = await nova.ok('GET', '/images/detail');
  for (const status of ['SAVING', 'ACTIVE', 'UNKNOWN']) {
    const shown = images.filter((image) => image.status === status).map(({ name }) => name);
    expect(shown).not.toEqual([]);
    expect(await namesIn(`status=${status}`)).toEqual(shown.sort());
  }
  expect(await namesIn('status=saving')).toContain('awaited');
});

test('a snapshot is found by its server and type', async () => {
  const { id } = await member.boot();
  await member.perform(id, { createImage: { name: 'before' } });
  expect((await nova.ok('GET', `/images/detail?server=${id}`)).images).toMatchObject([
    { name: 'before', server: { id } },
  ]);
  expect(await namesIn(`server=${nova.baseUrl}/servers/${id}&type=snapshot`)).toEqual(['before']);
  expect(await namesIn('type=backup')).toEqual([]);
});

test('other filters, and changes, are refused', async () => {
  const id = await member.makeImage();
  expect((await nova.get('/images?minRam=512')).status).toBe(400);
  expect((await nova.delete(`/images/${id}`)).status).toBe(405);
});
