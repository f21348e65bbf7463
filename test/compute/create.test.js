import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { openCloud } from '../support/cloud.js';

const NOWHERE = '11111111-1111-4111-8111-111111111111';
const hostOf = (server) => server['OS-EXT-SRV-ATTR:host'];
const messageOf = (reply) => Object.values(reply.body)[0].message;

let cloud;
let admin;
let member;
beforeAll(async () => {
  cloud = await openCloud({ hosts: 3 });
  admin = cloud.admin;
  member = await admin.addTenant('lab');
});
afterEach(async () => {
  for (const { id } of (await admin.compute.ok('GET', '/servers?all_tenants=1')).servers)
    await admin.destroy(id);
});
afterAll(() => cloud.stop());

async function expectRefusal(request, status, message) {
  const reply = await request;
  expect([reply.status, messageOf(reply)]).toEqual([status, expect.stringContaining(message)]);
  await admin.expectNothingLeft();
}

describe('a requested destination', () => {
  test.each([
    { host: 'h2' },
    { hypervisor_hostname: 'h2' },
    { host: 'h2', hypervisor_hostname: 'h2' },
    { availability_zone: 'nova:h2' },
    { availability_zone: 'nova::h2' },
  ])('%j is where servers go, though others are emptier', async (fields) => {
    expect([hostOf(await admin.boot(fields)), hostOf(await admin.boot(fields))]).toEqual(['h2', 'h2']);
  });

  test.each([
    [{ host: 'h9' }, 'Compute host h9 could not be found.'],
    [{ hypervisor_hostname: 'h9' }, 'Compute node h9 could not be found.'],
    [{ host: 'h1', hypervisor_hostname: 'h9' }, 'Compute node h9 could not be found.'],
    [{ host: 'h1', hypervisor_hostname: 'h2' }, 'Compute node h2 is not on host h1.'],
    [{ host: 'h1', availability_zone: 'nova:h1' }, 'mutually exclusive'],
    [{ availability_zone: 'moon' }, 'there is no zone moon'],
  ])('%j is refused before the 202', (fields, message) => expectRefusal(admin.request(fields), 400, message));

  test('needs microversion 2.74', () => {
    const request = admin.computeAt('2.73').post('/servers', { server: { ...admin.usual, host: 'h1' } });
    return expectRefusal(request, 400, "'host' was unexpected");
  });

  test.each([
    { host: 'h1' },
    { host: 'h9' },
    { hypervisor_hostname: 'h1' },
    { availability_zone: 'nova:h1' },
  ])('%j needs an admin', (fields) => expectRefusal(member.request(fields), 403, "Policy doesn't allow"));

  test('that is disabled fails the build, unless it is forced', async () => {
    const path = `/os-services/${(await admin.serviceOf('h3')).id}`;
    await admin.compute.ok('PUT', path, { status: 'disabled' });
    expect((await admin.boot({ host: 'h3' })).fault.message).toBe(
      'No valid host was found. 1 host: 1 is disabled.',
    );
    expect(hostOf(await admin.boot({ availability_zone: 'nova:h3' }))).toBe('h3');
    await admin.compute.ok('PUT', path, { status: 'enabled' });
  });

  test('that fails is not swapped for another', async () => {
    await admin.stage('h1', { failing: ['create'] });
    expect((await admin.boot({ host: 'h1' })).status).toBe('ERROR');
    await admin.stage('h1', { failing: [] });
  });
});

describe('bad input', () => {
  test.each([
    [{ name: '' }, 'name'],
    [{ flavorRef: 'missing' }, 'flavorRef'],
    [{ imageRef: NOWHERE }, 'mage'],
    [{ imageRef: undefined }, 'imageRef'],
    [{ networks: undefined }, 'networks'],
    [{ networks: [{ uuid: NOWHERE }] }, NOWHERE],
    [{ networks: [{ port: NOWHERE }] }, NOWHERE],
    [{ networks: [{ uuid: NOWHERE, fixed_ip: 'here' }] }, 'fixed_ip'],
    [{ key_name: 'missing' }, 'key_name'],
    [{ user_data: 'not base64!' }, 'user_data'],
    [{ accessIPv4: '::1' }, 'accessIPv4'],
    [{ min_count: 3, max_count: 2 }, 'min_count'],
    [{ tags: ['a,b'] }, 'tags'],
    [{ block_device_mapping_v2: [{ uuid: { toString: 1 } }] }, 'block_device_mapping_v2'],
    [{ security_groups: [{ name: 'missing' }] }, 'Security group missing not found'],
    [{ block_device_mapping_v2: [{ source_type: 'volume', uuid: NOWHERE }] }, 'does not support volumes'],
  ])('%j names its field and changes nothing', (fields, message) =>
    expectRefusal(admin.request(fields), 400, message),
  );

  test('in a second network leaves no port on the first', () => {
    const networks = [{ uuid: admin.networkId }, { uuid: admin.networkId, fixed_ip: '203.0.113.9' }];
    return expectRefusal(admin.request({ networks }), 400, '203.0.113.9');
  });

  test('includes a flavor that is too small, and settings that would be ignored', async () => {
    await expectRefusal(
      admin.request({ imageRef: await admin.makeImage({ min_ram: 1024 }) }),
      400,
      'memory is too small',
    );
    await expectRefusal(
      admin.request({ imageRef: await admin.makeImage({ min_disk: 2 }) }),
      400,
      'disk is too small',
    );
    await expectRefusal(
      admin.request({ imageRef: await admin.makeImage({}, new Uint8Array()) }),
      400,
      'data is empty',
    );
    await expectRefusal(
      admin.request({ imageRef: await admin.makeImage({ bdm_v2: 'True' }) }),
      400,
      'bdm_v2',
    );
    const uefi = await admin.makeImage({ hw_firmware_type: 'uefi' });
    await expectRefusal(admin.request({ imageRef: uefi }), 400, 'hw_firmware_type=uefi');
    const flavorRef = await admin.makeFlavor();
    await admin.compute.ok('POST', `/flavors/${flavorRef}/os-extra_specs`, {
      extra_specs: { 'resources:VGPU': '1' },
    });
    await expectRefusal(admin.request({ flavorRef }), 400, 'resources:VGPU=1');
  });
});

test('a server that fits nowhere says what is lacking, and holds nothing', async () => {
  const server = await member.boot({ flavorRef: await admin.makeFlavor({ disk: 5000 }) });
  expect(server.fault.message).toBe(
    'No valid host was found. 3 hosts: 3 lack 5000 GiB of disk (most free: 2048 GiB).',
  );
  expect(await admin.ports()).toEqual([]);
  expect(await admin.usage()).toEqual({ h1: 0, h2: 0, h3: 0 });
});

test('one request makes as many servers as the quota allows, spread over the hosts', async () => {
  const { body } = await member.request({
    name: 'Node A',
    min_count: 2,
    max_count: 50,
    return_reservation_id: true,
  });
  const { servers } = await admin.compute.ok(
    'GET',
    `/servers/detail?all_tenants=1&reservation_id=${body.reservation_id}`,
  );
  expect(servers).toHaveLength(10);
  expect(servers.at(-1)).toMatchObject({ name: 'Node A-1', 'OS-EXT-SRV-ATTR:hostname': 'node-a-1' });
  expect(Object.values(await admin.usage()).sort()).toEqual([3, 3, 4]);
  expect((await member.request()).status).toBe(403);
});

test("a user's port survives its server, and the Placement API cannot take the server's claim", async () => {
  const { port } = await member.network.ok('POST', '/ports', { port: { network_id: admin.networkId } });
  const { id } = await member.boot({ networks: [{ port: port.id }] });
  expect((await admin.placement.delete(`/allocations/${id}`)).status).toBe(409);
  await member.destroy(id);
  expect(await admin.ports()).toMatchObject([
    { id: port.id, device_id: '', status: 'DOWN', 'binding:host_id': '' },
  ]);
  await member.network.ok('DELETE', `/ports/${port.id}`);
});
