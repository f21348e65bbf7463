import { Ajv } from 'ajv';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeImage, refusal, startImages } from './support.js';

let cloud;
beforeAll(async () => {
  cloud = await startImages();
});
afterAll(() => cloud.stop());

test('discovery needs no token', async () => {
  const { status, body } = await cloud.anonymous.get('');
  expect(status).toBe(300);
  expect(body.versions[0]).toEqual({
    id: 'v2.7',
    status: 'CURRENT',
    links: [{ rel: 'self', href: `${cloud.origin}/image/v2/` }],
  });
  expect(await cloud.anonymous.get('/versions')).toMatchObject({ status: 200, body });
});

test('replies obey the published schemas, which name every field', async () => {
  const { admin } = cloud;
  await makeImage(admin, { disk_format: null, container_format: null });
  const { self } = await makeImage(admin, { name: 'full', tags: ['a'] }, Buffer.alloc(512));
  const member = await admin.ok('POST', `${self}/members`, { member: 'blue' });
  const lists = [await admin.ok('GET', '/v2/images'), await admin.ok('GET', `${self}/members`)];

  for (const reply of [await admin.ok('GET', self), member, ...lists]) {
    const schema = await admin.ok('GET', reply.schema);
    const ajv = new Ajv({ strict: false });
    expect(ajv.validate(schema, reply), ajv.errorsText()).toBe(true);
    expect(Object.keys(schema.properties)).toEqual(expect.arrayContaining(Object.keys(reply)));
  }
});

test.each([
  ['POST', '/v2/images/ID/import', 'image import'],
  ['PUT', '/v2/images/ID/stage', 'image import'],
  ['GET', '/v2/images/ID/locations', 'image locations'],
  ['GET', '/v2/tasks?limit=1', 'image tasks'],
  ['GET', '/v2/info/stores', 'image stores'],
  ['POST', '/v2/metadefs/namespaces', 'metadata definitions'],
])('%s %s says that Berth lacks it', async (method, path, feature) => {
  const { id } = await makeImage(cloud.admin);
  const reply = await cloud.admin.request(method, path.replace('ID', id));
  expect(reply).toMatchObject(refusal(400, `Berth does not support ${feature}`));
});
