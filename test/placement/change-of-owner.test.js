import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { expectRefusal, holding, OWNER, STALE, serviceForFile } from './support/service.js';

const service = serviceForFile();
const handOver = (from, body, minor = 39) => service.at(minor).patch(`/allocations/${from}`, body);

async function oneConsumer() {
  const provider = await service.addProvider({ VCPU: 8 });
  return { provider, old: await provider.addConsumer({ VCPU: 4 }), heir: randomUUID() };
}

test.each([0, 27, 39])(
  'at 1.%i the new consumer gets the allocations, project, user and type',
  async (minor) => {
    const { provider, old, heir } = await oneConsumer();
    const pool = await service.addProvider({ DISK_GB: 100 });
    const amounts = { [provider.uuid]: { VCPU: 2 }, [pool.uuid]: { DISK_GB: 30 } };
    await service.admin.ok('PUT', `/allocations/${old}`, holding(amounts, { consumer_generation: 1 }));

    expect((await handOver(old, { consumer_uuid: heir }, minor)).status).toBe(204);
    expect(await service.consumer(heir)).toMatchObject(holding(amounts, { consumer_generation: 1 }));
    expect(await service.consumer(old)).toEqual({ allocations: {} });
    expect(Object.keys(await pool.read('allocations'))).toEqual([heir]);
    expect(await provider.read('usages')).toEqual({ VCPU: 2 });
    expect((await provider.claim({ VCPU: 1 }, old)).status).toBe(204);
  },
);

test('a type that is given replaces the old one', async () => {
  const { old, heir } = await oneConsumer();
  await handOver(old, { consumer_uuid: heir, consumer_type: 'MIGRATION' });
  expect(await service.consumer(heir)).toMatchObject({ ...OWNER, consumer_type: 'MIGRATION' });
});

test("a generation that is given must be the old consumer's", async () => {
  const { provider, old, heir } = await oneConsumer();
  await provider.claim({ VCPU: 3 }, old, { consumer_generation: 1 });
  expectRefusal(
    await handOver(old, { consumer_uuid: heir, consumer_generation: 1 }),
    409,
    'generation',
    STALE,
  );
  expect(await service.consumer(heir)).toEqual({ allocations: {} });
  expect((await handOver(old, { consumer_uuid: heir, consumer_generation: 2 })).status).toBe(204);
});

test('the old consumer must hold something, and the new one nothing', async () => {
  const { provider, old, heir } = await oneConsumer();
  const busy = await provider.addConsumer({ VCPU: 1 });
  const before = await provider.read('allocations');
  expectRefusal(await handOver(heir, { consumer_uuid: randomUUID() }), 404, heir);
  expectRefusal(await handOver(old, { consumer_uuid: busy }), 409, busy);
  expectRefusal(await handOver(old, { consumer_uuid: busy.toUpperCase() }), 409);
  expectRefusal(await handOver(old, { consumer_uuid: old }), 409, old);
  expect(await provider.read('allocations')).toEqual(before);
});

test('neither capacity nor unit limits are checked', async () => {
  const { provider, old, heir } = await oneConsumer();
  await provider.stock({ VCPU: { total: 8, reserved: 8, max_unit: 1 } });
  expect((await handOver(old, { consumer_uuid: heir })).status).toBe(204);
  expect((await provider.read('allocations'))[heir].resources).toEqual({ VCPU: 4 });
});

test('a malformed body is refused', async () => {
  const { old, heir } = await oneConsumer();
  expectRefusal(await handOver(old, {}), 400, 'consumer_uuid');
  expectRefusal(await handOver(old, { consumer_uuid: 'heir' }), 400, 'uuid');
  expectRefusal(await handOver(old, { consumer_uuid: heir, consumer_type: 'lower' }), 400, 'lower');
  expectRefusal(await handOver(old, { consumer_uuid: heir, project_id: 'other' }), 400, 'project_id');
});
