import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeImage, patch, refusal, startImages } from './support.js';

let cloud;
let red;
let blue;
beforeAll(async () => {
  cloud = await startImages();
  red = cloud.as('red');
  blue = cloud.as('blue');
});
afterAll(() => cloud.stop());

async function isListed(client, id, query = '') {
  return (await client.ok('GET', `/v2/images?id=${id}&${query}`)).images.length === 1;
}

async function sharedWith(...projects) {
  const image = await makeImage(red, { tags: ['t'] }, Buffer.from('data'));
  for (const member of projects) await red.ok('POST', `${image.self}/members`, { member });
  return image;
}

/** The distinct statuses of every way to change an image. */
async function writeStatuses(client, self) {
  const replies = await Promise.all([
    patch(client, self, [{ op: 'replace', path: '/name', value: 'mine' }]),
    client.put(`${self}/file`, Buffer.from('mine')),
    client.put(`${self}/tags/mine`),
    client.delete(`${self}/tags/t`),
    client.post(`${self}/actions/deactivate`),
    client.post(`${self}/actions/reactivate`),
    client.post(`${self}/members`, { member: 'mine' }),
    client.delete(`${self}/members/blue`),
    client.delete(self),
  ]);
  return [...new Set(replies.map(({ status }) => status))];
}

test.each([
  { visibility: 'public', read: 200, write: 403, listed: true, listedOnRequest: true },
  { visibility: 'community', read: 200, write: 403, listed: false, listedOnRequest: true },
  { visibility: 'shared', read: 404, write: 404, listed: false, listedOnRequest: false },
  { visibility: 'private', read: 404, write: 404, listed: false, listedOnRequest: false },
])('what another project can do with a $visibility image', async (expected) => {
  const { visibility } = expected;
  const { id, self } = await makeImage(cloud.admin, { visibility, owner: 'red' }, Buffer.from('data'));
  expect((await blue.get(self)).status).toBe(expected.read);
  expect((await blue.get(`${self}/file`)).status).toBe(expected.read);
  expect(await writeStatuses(blue, self)).toEqual([expected.write]);
  expect(await isListed(blue, id)).toBe(expected.listed);
  expect(await isListed(blue, id, 'visibility=all')).toBe(expected.listedOnRequest);
  expect(await isListed(blue, id, `visibility=${visibility}`)).toBe(expected.listedOnRequest);
  expect(await isListed(red, id)).toBe(true);
  expect(await isListed(cloud.admin, id, 'visibility=all')).toBe(true);
});

test("a reader sees the project's images and changes none", async () => {
  const { self } = await sharedWith('blue');
  const reader = cloud.as('red', 'reader');
  expect(await reader.ok('GET', `${self}/file`)).toBe('data');
  expect(await writeStatuses(reader, self)).toEqual([403]);
});

test('a member can use an image at once, and lists it after accepting', async () => {
  const { id, self } = await sharedWith('blue');
  const membership = `${self}/members/blue`;
  expect(await blue.ok('GET', membership)).toMatchObject({
    image_id: id,
    member_id: 'blue',
    status: 'pending',
  });
  expect(await cloud.resolve('blue', id)).toMatchObject({ id });
  expect(await writeStatuses(blue, self)).toEqual([403]);
  expect([await isListed(blue, id), await isListed(blue, id, 'member_status=pending')]).toEqual([
    false,
    true,
  ]);

  expect(await red.put(membership, { status: 'accepted' })).toMatchObject(refusal(403));
  expect(await blue.put(membership, { status: 'maybe' })).toMatchObject(refusal(400, 'status'));
  await blue.ok('PUT', membership, { status: 'accepted' });
  expect(await isListed(blue, id)).toBe(true);
  await blue.ok('PUT', membership, { status: 'rejected' });
  expect([await isListed(blue, id), await isListed(blue, id, 'member_status=all')]).toEqual([false, true]);

  await red.ok('DELETE', membership);
  expect(await blue.get(self)).toMatchObject(refusal(404));
});

test('a member learns nothing of the others', async () => {
  const { self } = await sharedWith('blue', 'green');
  expect((await red.ok('GET', `${self}/members`)).members).toHaveLength(2);
  expect((await blue.ok('GET', `${self}/members`)).members).toMatchObject([{ member_id: 'blue' }]);
  expect(await blue.get(`${self}/members/green`)).toMatchObject(refusal(404));
  expect(await blue.put(`${self}/members/green`, { status: 'accepted' })).toMatchObject(refusal(404));
});

test('members count only while the image is shared', async () => {
  const { self } = await sharedWith('blue');
  const setVisibility = (value) => patch(red, self, [{ op: 'replace', path: '/visibility', value }]);
  await setVisibility('private');
  expect(await blue.get(self)).toMatchObject(refusal(404));
  expect(await red.post(`${self}/members`, { member: 'green' })).toMatchObject(refusal(403, 'Only shared'));
  await setVisibility('shared');
  expect((await blue.get(self)).status).toBe(200);
});

test('parallel offers add a project once, and stop at the limit', async () => {
  const { self } = await sharedWith();
  const offer = async (member) => (await red.post(`${self}/members`, { member })).status;
  expect((await Promise.all(['a', 'a', 'a'].map(offer))).sort()).toEqual([200, 409, 409]);
  const statuses = await Promise.all(Array.from({ length: 130 }, (_, index) => offer(`p${index}`)));
  expect(statuses.filter((status) => status !== 200)).toEqual([413, 413, 413]);
});
