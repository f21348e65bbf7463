import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openPlacement, placementMigrations } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';

let placement;
let admin;
beforeAll(async () => {
  placement = await startModule([placementMigrations], openPlacement);
  admin = placement.admin;
});
afterAll(() => placement.stop());

async function provider(vcpu) {
  const uuid = randomUUID();
  const path = `/resource_providers/${uuid}`;
  await admin.ok('POST', '/resource_providers', { name: uuid, uuid });
  const setInventory = async (inventory) => {
    const { generation } = await admin.ok('GET', path);
    return admin.put(`${path}/inventories`, {
      resource_provider_generation: generation,
      inventories: inventory && { VCPU: inventory },
    });
  };
  await setInventory(vcpu);
  const claim = async (consumer, amount, resourceClass = 'VCPU') => {
    const allocations = [{ resource_provider: { uuid }, resources: { [resourceClass]: amount } }];
    return (await admin.put(`/allocations/${consumer}`, { allocations })).status;
  };
  return {
    uuid,
    path,
    setInventory,
    claim,
    used: async () => (await admin.ok('GET', `${path}/usages`)).usages.VCPU,
  };
}

test('claims respect capacity, reserve, ratio and unit limits', async () => {
  const { claim, used } = await provider({
    total: 10,
    reserved: 2,
    allocation_ratio: 1.5,
    min_unit: 2,
    max_unit: 8,
    step_size: 2,
  });
  const [a, b] = [randomUUID(), randomUUID()];
  expect([await claim(a, 1), await claim(a, 3), await claim(a, 10), await claim(a, 1, 'DISK_GB')]).toEqual([
    409, 409, 409, 409,
  ]);
  expect([await claim(a, 8), await claim(b, 6), await claim(b, 4), await claim(a, 2)]).toEqual([
    204, 409, 204, 204,
  ]);
  expect(await used()).toBe(6);
  expect((await admin.delete(`/allocations/${a}`)).status).toBe(204);
  expect((await admin.delete(`/allocations/${a}`)).status).toBe(404);
  expect(await used()).toBe(4);
});

test('a provider over capacity accepts what leaves it no worse', async () => {
  const { claim, setInventory } = await provider({ total: 8 });
  const [a, b] = [randomUUID(), randomUUID()];
  await Promise.all([claim(a, 4), claim(b, 4)]);
  expect((await setInventory({ total: 8, reserved: 6 })).status).toBe(200);
  expect([await claim(a, 3), await claim(b, 4), await claim(b, 5)]).toEqual([204, 204, 409]);
});

test('of 60 claims at once on 20 units, 20 win', async () => {
  const { claim, used } = await provider({ total: 20 });
  const statuses = await Promise.all(Array.from({ length: 60 }, () => claim(randomUUID(), 1)));
  expect(statuses.sort()).toEqual([...Array(20).fill(204), ...Array(40).fill(409)]);
  expect(await used()).toBe(20);
});

test('a claim on two providers takes both or neither', async () => {
  const [roomy, small] = [await provider({ total: 8 }), await provider({ total: 1 })];
  const allocations = [roomy, small].map(({ uuid }) => ({
    resource_provider: { uuid },
    resources: { VCPU: 2 },
  }));
  const { body } = await admin.put(`/allocations/${randomUUID()}`, { allocations });
  expect(body.errors[0]).toMatchObject({ status: 409, detail: expect.stringContaining(small.uuid) });
  expect(await roomy.used()).toBe(0);
});

test('what is in use cannot be deleted, and a stale generation or a taken name is a conflict', async () => {
  const { claim, path, uuid } = await provider({ total: 8 });
  await claim(randomUUID(), 1);
  const replies = [
    await admin.delete(path),
    await admin.delete(`${path}/inventories/VCPU`),
    await admin.put(`${path}/inventories/VCPU`, { resource_provider_generation: 0, total: 9 }),
    await admin.post('/resource_providers', { name: uuid }),
  ];
  expect(replies.map((reply) => reply.status)).toEqual([409, 409, 409, 409]);
});

test('a later microversion is refused with the range to fall back to', async () => {
  const { body } = await admin.get('/resource_providers', { 'openstack-api-version': 'placement 1.40' });
  expect(body.errors[0]).toMatchObject({ status: 406, min_version: '1.0', max_version: '1.39' });
});
