import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { expectRefusal, holding, OWNER, serviceForFile } from './support/service.js';

const service = serviceForFile();
const AGAIN = { consumer_generation: 1 };

/** Two consumers hold 4 VCPU each, and then the operator leaves room for 2. */
async function overCapacity(vcpu = { total: 8, reserved: 6 }) {
  const provider = await service.addProvider({ VCPU: 8, DISK_GB: 10 });
  const first = await provider.addConsumer({ VCPU: 4 });
  const second = await provider.addConsumer({ VCPU: 4 });
  await provider.stock({ VCPU: vcpu, DISK_GB: 10 });
  const vcpus = (VCPU, fields) => holding({ [provider.uuid]: { VCPU } }, fields);
  return { provider, first, second, vcpus };
}

test('a shrink and a hand-over are accepted, and one more unit is not (Launchpad bug 2104040)', async () => {
  const { provider, first, second, vcpus } = await overCapacity();
  const shrink = await provider.claim({ VCPU: 3 }, first, AGAIN);
  const handOver = await service.admin.post('/allocations', {
    [second]: holding({}, AGAIN),
    [randomUUID()]: vcpus(4),
  });
  const more = await provider.claim({ VCPU: 1 });
  expect([shrink.status, handOver.status, more.status]).toEqual([204, 204, 409]);
  expect((await provider.read('usages')).VCPU).toBe(7);
});

test('what was given up cannot be taken back', async () => {
  const { provider, first } = await overCapacity({ total: 8, allocation_ratio: 0.25 });
  expect((await provider.claim({ VCPU: 3 }, first, AGAIN)).status).toBe(204);
  const regrow = await provider.claim({ VCPU: 4 }, first, { consumer_generation: 2 });
  expectRefusal(regrow, 409, 'exceed the capacity');
});

test('one consumer may grow by what another gives up in the same POST, in either order', async () => {
  const { provider, first, second, vcpus } = await overCapacity();
  const post = (body) => service.admin.post('/allocations', body);
  expectRefusal(await post({ [first]: vcpus(7, AGAIN), [second]: vcpus(2, AGAIN) }), 409, 'capacity');
  expect((await post({ [first]: vcpus(6, AGAIN), [second]: vcpus(2, AGAIN) })).status).toBe(204);
  const third = { consumer_generation: 2 };
  expect((await post({ [first]: vcpus(1, third), [second]: vcpus(7, third) })).status).toBe(204);
  expect((await provider.read('usages')).VCPU).toBe(8);
});

test('each class is judged by itself', async () => {
  const { provider, first } = await overCapacity();
  expectRefusal(await provider.claim({ VCPU: 1, DISK_GB: 11 }, first, AGAIN), 409, 'DISK_GB');
  expect((await provider.claim({ VCPU: 4, DISK_GB: 10 }, first, AGAIN)).status).toBe(204);
});

test('unit limits still apply to a shrink', async () => {
  const { provider, first } = await overCapacity({ total: 2, step_size: 2 });
  expectRefusal(await provider.claim({ VCPU: 3 }, first, AGAIN), 409, 'violate inventory constraints');
  expect((await provider.claim({ VCPU: 2 }, first, AGAIN)).status).toBe(204);
});

test('the rule holds at old microversions too', async () => {
  const { provider, first } = await overCapacity();
  const allocations = [{ resource_provider: { uuid: provider.uuid }, resources: { VCPU: 3 } }];
  expect((await service.at(8).put(`/allocations/${first}`, { allocations, ...OWNER })).status).toBe(204);
});

test('the provider is a candidate again once usage is below capacity', async () => {
  const { provider, first, second } = await overCapacity();
  const candidates = () => service.candidates(`resources=VCPU:1&in_tree=${provider.uuid}`);
  await service.admin.ok('DELETE', `/allocations/${first}`);
  expect(await candidates()).toEqual([]);
  await provider.claim({ VCPU: 1 }, second, AGAIN);
  expect(await candidates()).toHaveLength(1);
});
