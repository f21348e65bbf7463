import { afterEach, beforeEach, expect, test } from 'vitest';
import { baremetalMigrations } from '../../src/baremetal/index.ts';
import { computeApi } from '../../src/compute/api.ts';
import {
  chargeQuota,
  checkMetadataQuota,
  quotaRoutes,
  refundQuota,
  serversThatFit,
} from '../../src/compute/quotas/index.ts';
import { computeMigrations } from '../../src/compute/schema.ts';
import { fleetMigrations } from '../../src/fleet/index.ts';
import { placementMigrations } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';

const migrations = [placementMigrations, fleetMigrations, baremetalMigrations, computeMigrations];
const projectExists = async (_reader, id) => id !== 'nowhere';
const at = (version) => ({ 'openstack-api-version': `compute ${version}` });

const SERVER = { instances: 1, cores: 4, ram: 1024 };
const BASIC = { instances: 10, cores: 20, ram: 51200, key_pairs: 100, metadata_items: 128 };
const GROUPS = { server_groups: 10, server_group_members: 10 };
const FILES = { injected_files: 5, injected_file_content_bytes: 10240, injected_file_path_bytes: 255 };
const NETWORK = { fixed_ips: -1, floating_ips: -1, security_groups: -1, security_group_rules: -1 };

let cloud;
let admin;
let member;
beforeEach(async () => {
  cloud = await startModule(migrations, (platform) => ({
    api: computeApi(quotaRoutes(platform, projectExists)),
  }));
  admin = cloud.admin.with({}, '/v2.1');
  member = cloud.as('p').with({}, '/v2.1');
});
afterEach(() => cloud.stop());

const setQuota = (quota_set, headers) => admin.put('/os-quota-sets/p', { quota_set }, headers);
const show = async (path, headers) => (await admin.get(`/os-quota-sets/${path}`, headers)).body.quota_set;
const charge = (amounts, project = 'p') => cloud.db.write((tx) => chargeQuota(tx, project, amounts));
const refund = (amounts) => cloud.db.write((tx) => refundQuota(tx, 'p', amounts));
const fit = (each) => cloud.db.write((tx) => serversThatFit(tx, 'p', each));

test('resources leave the quota set in 2.36 and 2.57', async () => {
  const always = { id: 'p', ...BASIC, ...GROUPS };
  expect(await show('p', at('2.35'))).toEqual({ ...always, ...FILES, ...NETWORK });
  expect(await show('p', at('2.36'))).toEqual({ ...always, ...FILES });
  expect(await show('p/defaults', at('2.57'))).toEqual(always);
  expect((await setQuota({ fixed_ips: 1 }, at('2.35'))).status).toBe(200);
  expect((await setQuota({ fixed_ips: 1 }, at('2.36'))).status).toBe(400);
  expect((await setQuota({ injected_files: 1 }, at('2.57'))).status).toBe(400);
});

test('limits are set for one project, and reset without touching its usage', async () => {
  await charge(SERVER);
  await setQuota({ cores: 8, ram: 2048 });
  const { body } = await setQuota({ cores: '-1', instances: '3' }, at('2.57'));
  expect(body).toEqual({ quota_set: { ...BASIC, ...GROUPS, cores: -1, instances: 3, ram: 2048 } });
  expect((await setQuota({})).status).toBe(200);
  expect(await show('p?user_id=u')).toMatchObject({ instances: 3 });
  expect(await show('q')).toMatchObject(BASIC);
  expect(await show('p/defaults')).toMatchObject(BASIC);

  expect((await admin.delete('/os-quota-sets/p')).status).toBe(202);
  expect(await show('p/detail')).toMatchObject({
    cores: { limit: 20, in_use: 4, reserved: 0 },
    key_pairs: { limit: 100, in_use: 0, reserved: 0 },
  });
});

test("a user's own limits apply besides the project's, and go with them", async () => {
  const chargeFor = (user, amounts) => cloud.db.write((tx) => chargeQuota(tx, 'p', amounts, user));
  await admin.ok('PUT', '/os-quota-sets/p?user_id=u', { quota_set: { cores: 3 } });
  await admin.ok('PUT', '/os-quota-sets/p?user_id=v', { quota_set: { cores: 30, force: true } });
  expect(await show('p?user_id=u')).toMatchObject({ ...BASIC, cores: 3 });
  expect(await show('p')).toMatchObject(BASIC);
  await expect(chargeFor('u', SERVER)).rejects.toThrow('already used 0 of 3 cores');
  await expect(chargeFor('v', { ...SERVER, cores: 21 })).rejects.toThrow('already used 0 of 20 cores');
  expect(await cloud.db.write((tx) => serversThatFit(tx, 'p', { ...SERVER, cores: 1 }, 'u'))).toBe(3);

  await admin.ok('DELETE', '/os-quota-sets/p?user_id=u');
  await chargeFor('u', SERVER);
  expect((await show('p?user_id=v')).cores).toBe(30);
  await admin.ok('DELETE', '/os-quota-sets/p');
  expect((await show('p?user_id=v')).cores).toBe(20);
});

test('only force puts a limit below the usage', async () => {
  await charge(SERVER);
  expect((await setQuota({ instances: 5, cores: 3 })).body.badRequest.message).toContain('cores');
  expect(await show('p')).toMatchObject(BASIC);
  expect((await setQuota({ cores: 4 })).status).toBe(200);
  expect((await setQuota({ cores: 3, force: 'True' })).status).toBe(200);
  expect(await fit(SERVER)).toBe(0);
  await charge({ instances: 0, cores: 0, ram: 1 });
  expect((await show('p/detail')).ram.in_use).toBe(1025);
});

test('bad requests and strangers are refused', async () => {
  for (const cores of [-2, '-2', 2 ** 31, '2147483648', 1.5, '', null]) {
    expect((await setQuota({ cores })).body.badRequest?.message, String(cores)).toContain('cores');
  }
  const outcomes = [
    [400, await admin.get('/os-quota-sets/nowhere')],
    [400, await admin.get('/os-quota-sets/nowhere/defaults')],
    [400, await admin.put('/os-quota-sets/nowhere', { quota_set: {} })],
    [202, await admin.delete('/os-quota-sets/nowhere')],
    [400, await admin.put('/os-quota-sets/p?user_id=u', { quota_set: { cores: 21 } })],
    [400, await admin.put('/os-quota-sets/p?user_id=u', { quota_set: { cores: -1 } })],
    [400, await admin.put('/os-quota-sets/p?user_id=u', { quota_set: { injected_files: 1 } })],
    [400, await member.get('/os-quota-sets/p/detail?colour=red', at('2.75'))],
    [400, await member.get('/limits?colour=red', at('2.75'))],
    [200, await member.get('/os-quota-sets/p/detail?colour=red')],
    [200, await member.get('/os-quota-sets/nowhere/defaults')],
    [403, await member.get('/os-quota-sets/q')],
    [403, await member.get('/os-quota-sets/nowhere/detail')],
    [403, await member.put('/os-quota-sets/p', { quota_set: { cores: -1 } })],
    [403, await member.delete('/os-quota-sets/p')],
  ];
  expect(outcomes.map(([, reply]) => reply.status)).toEqual(outcomes.map(([status]) => status));
  expect(await show('p')).toMatchObject(BASIC);
});

test('a charge that does not fit names each limit that it passes', async () => {
  await charge(SERVER);
  await expect(charge({ instances: 10, cores: 17, ram: 1 })).rejects.toMatchObject({
    status: 403,
    message:
      'Quota exceeded for cores, instances: Requested 17, 10, but already used 4, 1 of 20, 10 cores, instances',
  });
  expect(await fit(SERVER)).toBe(4);
  await setQuota({ instances: -1, cores: -1, ram: -1 });
  expect(await fit(SERVER)).toBe(Number.POSITIVE_INFINITY);
  await charge({ instances: 1, cores: 1, ram: 2 ** 40 });
  expect((await show('p/detail')).ram.in_use).toBe(2 ** 40 + 1024);
});

test('racing charges and refunds keep an exact count', async () => {
  const charges = await Promise.allSettled(Array.from({ length: 12 }, () => charge(SERVER)));
  expect(charges.filter(({ status }) => status === 'fulfilled')).toHaveLength(5);
  await charge(SERVER, 'q');
  await Promise.all(Array.from({ length: 5 }, () => refund(SERVER)));
  expect((await show('p/detail')).cores.in_use).toBe(0);
  await expect(refund(SERVER)).rejects.toThrow(/check constraint/i);
});

test('metadata is limited for each server', async () => {
  const check = (count) => cloud.db.read((reader) => checkMetadataQuota(reader, 'p', count));
  await check(128);
  await expect(check(129)).rejects.toMatchObject({ status: 403 });
  await setQuota({ metadata_items: -1 });
  await check(129);
});

test('the default class applies where a project has no limit of its own', async () => {
  const path = '/os-quota-class-sets/default';
  const view = async (version) => (await admin.get(path, at(version))).body.quota_class_set;
  expect(await view('2.49')).toEqual({ id: 'default', ...BASIC, ...FILES, ...NETWORK });
  expect(await view('2.50')).toEqual({ id: 'default', ...BASIC, ...FILES, ...GROUPS });
  expect(await view('2.57')).toEqual({ id: 'default', ...BASIC, ...GROUPS });

  await setQuota({ cores: 40 });
  await admin.ok('PUT', path, { quota_class_set: { cores: 1, instances: 1, server_groups: 3 } });
  await admin.ok('PUT', path, { quota_class_set: { instances: '2' } });
  expect(await show('p')).toMatchObject({ cores: 40, instances: 2, server_groups: 3 });
  expect(await show('p/defaults')).toMatchObject({ cores: 1, instances: 2 });
  expect(await fit(SERVER)).toBe(2);

  expect((await admin.put('/os-quota-class-sets/gold', { quota_class_set: {} })).status).toBe(400);
  expect((await member.put(path, { quota_class_set: {} })).status).toBe(403);
  expect((await member.get(path)).status).toBe(403);
});

test('/limits shows limits and usage under their old names', async () => {
  await charge(SERVER);
  const absolute = async (version) =>
    (await member.get('/limits?reserved=1', at(version))).body.limits.absolute;
  const latest = {
    maxTotalInstances: 10,
    maxTotalCores: 20,
    maxTotalRAMSize: 51200,
    maxTotalKeypairs: 100,
    maxServerMeta: 128,
    maxServerGroups: 10,
    maxServerGroupMembers: 10,
    totalInstancesUsed: 1,
    totalCoresUsed: 4,
    totalRAMUsed: 1024,
    totalServerGroupsUsed: 0,
  };
  const withFiles = { ...latest, maxPersonality: 5, maxPersonalitySize: 10240 };
  expect(await absolute('2.57')).toEqual(latest);
  expect(await absolute('2.39')).toEqual(withFiles);
  expect(await absolute('2.36')).toEqual({ ...withFiles, maxImageMeta: 128 });
  expect(await absolute('2.35')).toMatchObject({ maxSecurityGroups: -1, totalFloatingIpsUsed: 0 });

  expect((await admin.get('/limits?tenant_id=p', at('2.74'))).body).toEqual({
    limits: { rate: [], absolute: latest },
  });
  expect((await member.get('/limits?tenant_id=q')).status).toBe(403);
});
