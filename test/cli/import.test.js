import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { startControlPlane } from '../../src/cli/control-plane/control-plane.ts';
import { controlPlaneOptions } from '../../src/cli/serve-settings.ts';
import { Client } from '../support/client.js';
import { TestClock } from '../support/clock.js';
import { runBerth, serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';
import {
  allocate,
  change,
  GPU,
  HOST,
  importAfresh,
  importBy,
  importInto,
  LATEST,
  MIGRATION,
  meddledEntry,
  POOL,
  SERVER,
  startSource,
  uuidOf,
} from './source.js';

async function servePlacement({ dataDir, database }) {
  const settings = { 'data-dir': dataDir, database, listen: { host: '127.0.0.1', port: 0 } };
  const options = controlPlaneOptions({ ...settings, services: ['placement'], auth: { kind: 'noauth' } });
  const { origin, stop } = await startControlPlane({
    ...options,
    log: pino({ level: 'error' }),
    clock: new TestClock(),
  });
  onTestFinished(stop);
  return new Client(`${origin}/placement`, { 'x-auth-token': 'admin', ...LATEST });
}

/** All that a Placement's API shows, read without the importer. */
async function everythingIn(placement) {
  const { resource_providers: providers } = await placement.ok('GET', '/resource_providers');
  const paths = ['/traits', '/resource_classes', '/usages?project_id=lab'];
  for (const { uuid } of providers) {
    const parts = ['', '/inventories', '/usages', '/traits', '/aggregates', '/allocations'];
    paths.push(...parts.map((part) => `/resource_providers/${uuid}${part}`));
  }
  paths.push(`/allocations/${SERVER}`, `/allocations/${MIGRATION}`);
  const everything = {};
  for (const path of paths) everything[path] = await placement.ok('GET', path);
  return everything;
}

async function expectCopyOf(source, target) {
  const placement = await servePlacement(target);
  expect(await everythingIn(placement)).toEqual(await everythingIn(source.placement));
  return placement;
}

async function expectEmpty(target) {
  const placement = await servePlacement(target);
  expect((await placement.ok('GET', '/resource_providers')).resource_providers).toEqual([]);
  expect((await placement.ok('GET', '/traits?name=startswith:CUSTOM')).traits).toEqual([]);
}

test('a copy answers as its source does, and takes the generations that clients hold', async () => {
  const source = await startSource();
  await change(source.placement, GPU, 'aggregates', ['A'.repeat(32)]);
  const { target, status, stdout, stderr } = await importAfresh(source.entry, runBerth);
  expect(stderr).toContain('Reading providers: 3 of 3\nReading consumers: 2 of 2\n');
  expect(stdout).toContain('are equal: 3 providers, 2 consumers, 2 custom classes and 2 custom traits.');
  expect(status).toBe(0);

  const copy = await expectCopyOf(source, target);
  const held = await source.placement.ok('GET', `/allocations/${SERVER}`);
  expect(held.consumer_generation).toBe(2);
  expect((await copy.put(`/allocations/${SERVER}`, { ...held, consumer_generation: 1 })).status).toBe(409);
  expect((await copy.put(`/allocations/${SERVER}`, held)).status).toBe(204);
  const query = 'resources=VCPU:1,CUSTOM_GPU:1,DISK_GB:5&required=CUSTOM_FAST';
  expect((await copy.ok('GET', `/allocation_candidates?${query}`)).allocation_requests).toHaveLength(1);
});

test('a provider over its capacity, with allocations outside its unit limits, is taken as it is', async () => {
  const source = await startSource();
  await change(source.placement, HOST, 'inventories', { VCPU: { total: 4, max_unit: 3, step_size: 3 } });
  const { target, status } = await importAfresh(source.entry);
  expect(status).toBe(0);
  const copy = await expectCopyOf(source, target);
  expect((await copy.ok('GET', `/resource_providers/${HOST}/usages`)).usages).toEqual({ VCPU: 7 });
  await expect(allocate(copy, uuidOf(7), { [HOST]: { VCPU: 3 } })).rejects.toThrow('409');
});

test('standard names that Berth does not know are kept, and an older source gives no consumer types', async () => {
  const source = await startSource();
  const entry = await meddledEntry(source, (path, { body }) => {
    if (path === '/') body.versions[0].max_version = '1.28';
    if (path === '/resource_classes') body.resource_classes.push({ name: 'QUBIT' });
    if (path === '/traits' || path.endsWith(`${GPU}/traits`)) body.traits.push('HW_FUTURE');
  });
  const { target, status, stdout } = await importAfresh(entry);
  expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringContaining('microversion 1.28') });
  const placement = await servePlacement(target);
  expect((await placement.get('/resource_classes/QUBIT')).status).toBe(200);
  const { resource_providers: found } = await placement.ok('GET', '/resource_providers?required=HW_FUTURE');
  expect(found.map(({ uuid }) => uuid)).toEqual([GPU]);
  expect((await placement.ok('GET', `/allocations/${SERVER}`)).consumer_type).toBe('unknown');
});

test('a target that holds providers is refused, until --replace drops all that it held', async () => {
  const source = await startSource();
  const { target } = await importAfresh(source.entry);
  await source.placement.ok('DELETE', `/allocations/${MIGRATION}`);
  await source.placement.ok('DELETE', `/resource_providers/${POOL}`);
  await source.placement.ok('DELETE', '/traits/CUSTOM_UNUSED');
  expect(await importBy(runBerth, target, source.entry)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^berth: .*already holds providers.*--replace.*\n$/),
  });
  expect((await importInto(target, source.entry, '--replace')).status).toBe(0);
  await expectCopyOf(source, target);
});

test('a running Berth is not written to, nor one that has hosts of its own', async () => {
  const [source, target] = [await startSource(), await storageForTest()];
  const { kill } = await serve(target, ['--simulate', 'hosts=1']);
  expect((await importInto(target, source.entry)).stderr).toContain('another berth serve is using it');
  await kill('SIGTERM');
  expect(await importInto(target, source.entry, '--replace')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Berth's own hosts"),
  });
});

test('--compare-only lists each difference and changes nothing', async () => {
  const source = await startSource();
  const target = await storageForTest();
  const beforeAny = await importInto({ dataDir: target.dataDir }, source.entry, '--compare-only');
  expect(beforeAny.stderr).toContain('There is nothing to compare with');
  await importInto(target, source.entry);
  expect((await importInto(target, source.entry, '--compare-only')).status).toBe(0);
  await source.placement.ok('DELETE', `/allocations/${MIGRATION}`);
  await source.placement.ok('PUT', '/traits/CUSTOM_NEW');
  await change(source.placement, GPU, 'traits', ['CUSTOM_NEW']);

  const first = await importBy(runBerth, target, source.entry, '--compare-only');
  expect(first.status).toBe(1);
  expect(first.stdout.split('\n')).toEqual(
    expect.arrayContaining([
      'trait CUSTOM_NEW: only at the source',
      `provider gpu (${GPU}): trait CUSTOM_NEW: set at the source, none in Berth`,
      `provider gpu (${GPU}): generation: 3 at the source, 2 in Berth`,
      `provider pool (${POOL}): usage of DISK_GB: none at the source, 20 in Berth`,
      `consumer ${MIGRATION}: only in Berth`,
    ]),
  );
  expect(await importInto(target, source.entry, '--compare-only')).toEqual(first);
  const { status, stdout } = await importInto(target, source.entry, '--compare-only', '--json');
  const texts = JSON.parse(stdout).differences.map(({ text }) => text);
  expect([status, texts]).toEqual([1, first.stdout.trim().split('\n').slice(1)]);
});

test('what changes while the source is read is read again', async () => {
  const source = await startSource();
  const { placement } = source;
  let hasChanged = false;
  const entry = await meddledEntry(source, async (path) => {
    if (path !== `/allocations/${SERVER}` || hasChanged) return;
    hasChanged = true;
    // The server, which has just been read, moves to a new host, and another takes its room.
    await placement.ok('POST', '/resource_providers', { uuid: uuidOf(7), name: 'new' });
    await change(placement, uuidOf(7), 'inventories', { VCPU: { total: 8 } });
    await allocate(placement, SERVER, { [uuidOf(7)]: { VCPU: 5 } }, 'INSTANCE');
    await allocate(placement, uuidOf(8), { [HOST]: { VCPU: 6 } });
    await placement.ok('DELETE', `/resource_providers/${GPU}`);
  });
  const { target, status, stderr } = await importAfresh(entry);
  expect({ status, stderr }).toEqual({
    status: 0,
    stderr: expect.stringContaining('Reading changed providers'),
  });
  await expectCopyOf(source, target);
});

test('a source that never holds still is not copied at all', async () => {
  const source = await startSource();
  const entry = await meddledEntry(source, async (path) => {
    if (path === '/resource_providers') await allocate(source.placement, MIGRATION, { [HOST]: { VCPU: 1 } });
  });
  const { target, status, stderr } = await importAfresh(entry);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('keeps changing') });
  await expectEmpty(target);
});

test('a change just after the reading shows in the closing comparison', async () => {
  const source = await startSource();
  let lists = 0;
  const entry = await meddledEntry(source, async (path) => {
    if (path === '/resource_providers' && ++lists === 2)
      await source.placement.delete(`/allocations/${SERVER}`);
  });
  const { status, stdout, stderr } = await importAfresh(entry);
  expect(stdout).toContain(`consumer ${SERVER}: only in Berth\n`);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('again with --replace') });
});

test('passing faults and an expired token do not stop the import', async () => {
  const source = await startSource();
  const faults = new Map([
    [`/resource_providers/${HOST}/traits`, 503],
    [`/resource_providers/${POOL}/inventories`, 0],
  ]);
  const tokens = new Set();
  const entry = await meddledEntry(source, async (path, reply, { 'x-auth-token': token }) => {
    tokens.add(token);
    reply.status = faults.get(path) ?? reply.status;
    faults.delete(path);
    if (path === '/resource_providers' && tokens.size === 1)
      await source.admin.identity.ok('DELETE', '/auth/tokens', undefined, { 'x-subject-token': token });
  });
  const { target, status } = await importAfresh(entry);
  expect({ status, faultsLeft: faults.size, logins: tokens.size }).toEqual({
    status: 0,
    faultsLeft: 0,
    logins: 2,
  });
  await expectCopyOf(source, target);
});

const setOn = (list, fields) =>
  Object.assign(
    list.find(({ uuid }) => uuid === HOST),
    fields,
  );

test.each([
  ['only up to 1.27', '/', (body) => Object.assign(body.versions[0], { max_version: '1.27' })],
  ['not a name made of', '/traits', (body) => body.traits.push('CUSTOM_"')],
  [
    'not a UUID in lower case',
    '/resource_providers',
    (body) => setOn(body.resource_providers, { uuid: 'A'.repeat(32) }),
  ],
  [
    'uses 25 DISK_GB, but lists allocations of 20',
    `${POOL}/usages`,
    (body) => Object.assign(body.usages, { DISK_GB: 25 }),
  ],
  [
    'lead to no root',
    '/resource_providers',
    (body) => setOn(body.resource_providers, { parent_provider_uuid: GPU }),
  ],
  [
    '2 providers are named "gpu"',
    '/resource_providers',
    (body) => setOn(body.resource_providers, { name: 'gpu' }),
  ],
  ['which has none', `${POOL}/inventories`, (body) => delete body.inventories.DISK_GB],
  ['which it does not list', `${POOL}/traits`, (body) => body.traits.push('CUSTOM_GHOST')],
])('a source that is wrong (%s) is not copied at all', async (message, ending, spoil) => {
  const source = await startSource();
  const entry = await meddledEntry(source, (path, { body }) => path.endsWith(ending) && spoil(body));
  const { target, status, stderr } = await importAfresh(entry);
  expect(status).toBe(1);
  expect(stderr.trim().split('\n').at(-1)).toMatch(new RegExp(`^berth: .*${message}`));
  await expectEmpty(target);
});
