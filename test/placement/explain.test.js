import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../support/client.js';
import { expectRefusal, Service, version } from './support/service.js';

async function start() {
  const service = await new Service().start();
  onTestFinished(() => service.stop());
  const client = new Client(`${service.running.origin}/berth/v1/placement`, { 'x-auth-token': 'admin' });
  return {
    service,
    client,
    explain: (query, headers) => client.ok('GET', `/explain?${query}`, undefined, headers),
  };
}

const funnel = ({ conditions }) =>
  conditions.map((step) => [step.condition, step.providers_removed, step.trees_removed, step.trees_left]);
const misses = ({ nearest_misses }) =>
  nearest_misses.map(({ uuid, unmet }) => [
    uuid,
    ...unmet.map(({ condition, detail }) => `${condition}: ${detail}`),
  ]);

test('each condition tells what it removed, and the nearest misses come first', async () => {
  const { service, explain } = await start();
  const hosts = {};
  const stocks = {
    small: { VCPU: 8, DISK_GB: 100 },
    busy: { VCPU: 64, DISK_GB: 100 },
    coarse: { VCPU: { total: 64, step_size: 10 }, DISK_GB: 100 },
    diskless: { VCPU: 16 },
    slow: { VCPU: 1, DISK_GB: 1 },
  };
  for (const [name, stock] of Object.entries(stocks)) {
    hosts[name] = await service.addProvider(stock);
    if (name !== 'slow') await hosts[name].set('traits', ['STORAGE_DISK_SSD']);
  }
  await service.addProvider(undefined, hosts.slow);
  await hosts.busy.addConsumer({ VCPU: 34 });

  const explanation = await explain('resources=VCPU:32,DISK_GB:10&required=STORAGE_DISK_SSD&limit=1');
  expect(explanation).toMatchObject({ providers: 6, trees: 5, trees_matching: 0 });
  expect(funnel(explanation)).toEqual([
    ['required=STORAGE_DISK_SSD', 2, 1, 4],
    ['resources=VCPU:32', 4, 4, 0],
    ['resources=DISK_GB:10', 0, 0, 0],
  ]);
  expect(misses(explanation).slice(0, 4)).toEqual([
    [hosts.busy.uuid, 'resources=VCPU:32: at most 30 can be had'],
    [hosts.small.uuid, 'resources=VCPU:32: at most 8 can be had'],
    [hosts.coarse.uuid, 'resources=VCPU:32: there is room, but min_unit or step_size rules out this amount'],
    [
      hosts.diskless.uuid,
      'resources=VCPU:32: at most 16 can be had',
      'resources=DISK_GB:10: no inventory of DISK_GB',
    ],
  ]);
  expect(await explain('resources=VCPU:10')).toMatchObject({ trees_matching: 3 });
});

test('conditions that span groups are named when only they fail', async () => {
  const { service, explain } = await start();
  const root = await service.addProvider();
  await service.addProvider({ VCPU: 4 }, root);
  await service.addProvider({ VGPU: 1 }, root);
  const unmet = async (query, headers) => misses(await explain(query, headers))[0]?.slice(1);

  expect(await unmet('resources1=VCPU:1&resources2=VCPU:1&group_policy=isolate')).toEqual([
    'group_policy=isolate: null',
  ]);
  expect(await unmet('resources1=VCPU:1&resources2=VGPU:1&same_subtree=1,2&group_policy=none')).toEqual([
    'same_subtree=1,2: null',
  ]);
  expect(await unmet('resources1=VGPU:1&resources2=VGPU:1&group_policy=none')).toEqual([
    'resources2=VGPU:1: there is room, but not together with the conditions before it',
  ]);
  expect(await unmet('resources=VCPU:1,VGPU:1')).toBeUndefined();
  expect(await unmet('resources=VCPU:1,VGPU:1', version(28))).toEqual([expect.stringContaining('1.29')]);
});

test('what a host can borrow counts for it', async () => {
  const { service, explain } = await start();
  const [near, far] = [await service.addProvider({ VCPU: 4 }), await service.addProvider({ VCPU: 4 })];
  const pool = await service.addProvider({ DISK_GB: 50 });
  await pool.set('traits', ['MISC_SHARES_VIA_AGGREGATE']);
  const aggregate = randomUUID();
  for (const provider of [near, pool]) await provider.set('aggregates', [aggregate]);

  expect(await explain('resources=VCPU:1,DISK_GB:50')).toMatchObject({ trees_matching: 1 });
  expect(misses(await explain('resources=VCPU:1,DISK_GB:60')).slice(0, 2)).toEqual([
    [near.uuid, 'resources=DISK_GB:60: at most 50 can be had'],
    [far.uuid, 'resources=DISK_GB:60: no inventory of DISK_GB'],
  ]);
});

test('it refuses what a candidate query refuses, and callers who may not search', async () => {
  const { client } = await start();
  expectRefusal(await client.get('/explain?resources=PONY:1'), 400, 'No such resource class PONY');
  expectRefusal(await client.get('/explain?resource=VCPU:1'), 400, "'resource' does not match");
  expectRefusal(await client.get('/explain?resources=VCPU:1', { 'x-auth-token': 'someone' }), 403);
});
