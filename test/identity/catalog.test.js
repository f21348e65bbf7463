import { expect, test } from 'vitest';
import { SERVICES, sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();
const restartWith = (services) =>
  cloud.module.bootstrap({ adminPassword: () => expect.unreachable(), services });

/** The URLs of one service by interface, or nothing if the catalog lacks the service. */
async function urlsOf(type, client = cloud.admin) {
  const service = (await client.ok('GET', '/auth/catalog')).catalog.find((entry) => entry.type === type);
  return (
    service && Object.fromEntries(service.endpoints.map((endpoint) => [endpoint.interface, endpoint.url]))
  );
}

test("an operator's endpoint is filled in for the token, and hidden when disabled", async () => {
  const service = await cloud.create('service', { type: 'object-store' });
  const url = 'https://swift.example/v1/AUTH_$(project_id)s';
  const endpoint = await cloud.create('endpoint', { service_id: service.id, interface: 'public', url });
  const projectId = cloud.adminLogin.body.token.project.id;
  expect(await urlsOf('object-store')).toEqual({ public: `https://swift.example/v1/AUTH_${projectId}` });
  const system = await cloud.rescope(cloud.adminLogin, { system: { all: true } });
  expect(await urlsOf('object-store', system.client)).toEqual({});

  await cloud.admin.ok('PATCH', `/endpoints/${endpoint.id}`, { endpoint: { enabled: false } });
  expect(await urlsOf('object-store')).toEqual({});
  await cloud.admin.ok('PATCH', `/services/${service.id}`, { service: { enabled: false } });
  expect(await urlsOf('object-store')).toBeUndefined();
  await cloud.admin.ok('DELETE', `/services/${service.id}`);
  expect((await cloud.admin.get(`/endpoints/${endpoint.id}`)).status).toBe(404);
});

test.each([
  ['url', { url: '/compute' }],
  ['interface', { interface: 'secret' }],
  ['region_id', { region_id: 'nowhere' }],
  ['service_id', { service_id: 'missing' }],
])('an endpoint with a bad %s is refused', async (field, fields) => {
  const [service] = (await cloud.admin.ok('GET', '/services')).services;
  const endpoint = { service_id: service.id, interface: 'public', url: 'https://x.example', ...fields };
  const { status, body } = await cloud.admin.post('/endpoints', { endpoint });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining(field)]);
});

test('regions form a tree, which cannot go while it has endpoints', async () => {
  await cloud.admin.ok('PUT', '/regions/north', { region: {} });
  await cloud.create('region', { id: 'fjord', parent_region_id: 'north' });
  expect((await cloud.admin.put('/regions/north', { region: {} })).status).toBe(409);
  expect((await cloud.admin.patch('/regions/north', { region: { parent_region_id: 'fjord' } })).status).toBe(
    400,
  );
  const service = await cloud.create('service', { type: 'dns' });
  await cloud.create('endpoint', {
    service_id: service.id,
    interface: 'admin',
    url: 'https://x.example',
    region_id: 'fjord',
  });
  expect((await cloud.admin.delete('/regions/north')).status).toBe(403);
  await cloud.admin.ok('DELETE', `/services/${service.id}`);
  await cloud.admin.ok('DELETE', '/regions/north');
  expect((await cloud.admin.get('/regions/fjord')).status).toBe(404);
});

test("a start brings built-in entries up to date, and leaves an operator's edits alone", async () => {
  const [identity, compute] = SERVICES;
  const [nova] = (await cloud.admin.ok('GET', '/services?type=compute')).services;
  const [edited] = (await cloud.admin.ok('GET', `/endpoints?service_id=${nova.id}&interface=public`))
    .endpoints;
  await cloud.admin.ok('PATCH', `/endpoints/${edited.id}`, { endpoint: { url: 'https://nova.example' } });
  await cloud.admin.ok('PATCH', `/services/${nova.id}`, { service: { name: 'ours' } });
  await cloud.create('service', { type: 'metric' });

  await restartWith([
    identity,
    { ...compute, path: '/moved' },
    { type: 'image', name: 'glance', path: '/image' },
  ]);
  const moved = `${cloud.origin}/moved`;
  expect(await urlsOf('compute')).toEqual({ public: 'https://nova.example', internal: moved, admin: moved });
  expect((await cloud.admin.ok('GET', `/services/${nova.id}`)).service.name).toBe('ours');
  expect((await urlsOf('image')).public).toBe(`${cloud.origin}/image`);

  await restartWith([identity]);
  expect(await urlsOf('compute')).toEqual({ public: 'https://nova.example' });
  expect(await urlsOf('image')).toBeUndefined();
  expect(await urlsOf('metric')).toEqual({});
  expect((await cloud.admin.ok('GET', '/endpoints')).endpoints).toHaveLength(4);
});
