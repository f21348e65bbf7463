import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import path from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { HttpClient } from '../../src/cli/client/http-client.ts';
import { startControlPlane } from '../../src/cli/control-plane/control-plane.ts';
import { DAY_MS, HOUR_MS, isoSeconds } from '../../src/platform/index.ts';
import { startRack } from '../baremetal/support.js';
import { TestClock } from '../support/clock.js';
import { ADMIN_PASSWORD, eventually, Tenant } from '../support/cloud.js';
import { callBerth } from '../support/in-process.js';
import { freshStorage } from '../support/storage.js';
import { listen } from './source.js';

const UTC = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;
const TOMORROW = Math.floor(Date.now() / DAY_MS) + 1;
const GPUS = { n1: 'A100', n2: 'A100', n3: 'H100' };

const failure = (text) => ({ status: 1, stderr: expect.stringContaining(text) });
const lengthOf = ({ start, end }) => Date.parse(end) - Date.parse(start);
const namesOf = (items) => items.map(({ name }) => name).sort();

/** Noon in UTC, some days after tomorrow. */
const noon = (days) => isoSeconds((TOMORROW + days + 0.5) * DAY_MS);

function authOf(origin, name) {
  const domains = { user_domain_name: 'Default', project_domain_name: 'Default' };
  return {
    auth_url: `${origin}/identity/v3`,
    username: name,
    password: name,
    project_name: name,
    ...domains,
  };
}

function openrcOf(origin, name) {
  const entries = Object.entries({ ...authOf(origin, name), region_name: 'RegionOne', interface: 'public' });
  return Object.fromEntries(entries.map(([key, value]) => [`OS_${key.toUpperCase()}`, value]));
}

/** Runs `berth lease` with these variables. A line is split at its spaces, and further arguments are not. */
function commandsWith(env, cwd) {
  const run = (line, ...more) =>
    callBerth(['lease', ...line.split(' '), ...more], { HOME: cwd, ...env }, cwd);
  const json = async (...args) => {
    const result = await run(...args, '--json');
    return { ...result, ...JSON.parse(result.stdout || '{}') };
  };
  const book = async (line, ...more) => {
    const { status, stderr, lease } = await json(`create ${line}`, ...more);
    expect(status, stderr).toBe(0);
    return lease;
  };
  return { run, json, book };
}

/** Three reservable nodes, or else reservable hosts, and the member `ada` with her openrc. */
async function startLab({ hosts = 0 } = {}) {
  const cloud = await startRack(hosts > 0 ? 0 : 3, { hosts });
  const { admin, origin, dataDir } = cloud;
  const machines =
    hosts > 0 ? Array.from({ length: hosts }, (_, index) => `h${index + 1}`) : Object.keys(GPUS);
  for (const name of machines) {
    await admin.root.ok('POST', '/reservation/v1/os-hosts', { name, gpu_model: GPUS[name] ?? 'none' });
  }
  const ada = await admin.addTenant('ada');
  return { ...cloud, ada, ...commandsWith(openrcOf(origin, 'ada'), dataDir) };
}

/** Resolves once the command has next been answered about a lease's progress, or has failed to be. */
function nextPoll() {
  const { send } = HttpClient.prototype;
  return new Promise((resolve) => {
    const spy = vi.spyOn(HttpClient.prototype, 'send').mockImplementation(function watched(sent) {
      const reply = send.call(this, sent);
      if (!sent.url.includes('/berth/v1/leases/')) return reply;
      spy.mockRestore();
      return reply.finally(resolve);
    });
  });
}

/** Commands that reach Berth through a relay, which loses the reply to the first request of this method. */
async function losingFirstReply({ origin, dataDir }, method) {
  let isLost = false;
  const relay = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: incoming.headers };
    const passOn = (reply) => {
      if (isLost || incoming.method !== method)
        return reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
      isLost = true;
      reply.resume();
      outgoing.destroy();
    };
    incoming.pipe(request(origin + incoming.url, options, passOn));
  });
  const endpoint = `http://127.0.0.1:${await listen(relay)}/reservation/v1`;
  return commandsWith({ ...openrcOf(origin, 'ada'), OS_RESERVATION_ENDPOINT_OVERRIDE: endpoint }, dataDir);
}

test('a member finds, books, waits for, lists, extends and deletes a lease', async () => {
  const { run, json, book } = await startLab();
  const wanted = '--count 2 --where gpu_model=A100 --for 3d';
  const { slots } = await json(`find ${wanted}`);
  expect([slots[0].start, lengthOf(slots[0])]).toEqual([expect.stringMatching(UTC), 3 * DAY_MS]);
  expect((await run(`find ${wanted}`)).stdout).toMatch(/^Start +End\n\S+Z {2}\S+Z\n/);

  const lease = await book(`${wanted} --name train`);
  expect(lease).toMatchObject({
    start: expect.stringMatching(UTC),
    reservations: [{ kind: 'machine', count: 2 }],
  });
  expect(lengthOf(lease)).toBe(3 * DAY_MS);

  const waited = await json('wait train');
  expect(waited).toMatchObject({
    status: 0,
    error: null,
    addresses: [],
    lease: { id: lease.id, status: 'ACTIVE' },
  });
  expect(namesOf(waited.lease.machines)).toEqual(['n1', 'n2']);
  expect((await run('wait', lease.id)).stdout).toMatch(
    new RegExp(`\nn1 +all +yes +${lease.reservations[0].id}\n`),
  );
  expect((await run('list')).stdout.split('\n')[1]).toBe(
    ['train', 'ACTIVE', lease.start, lease.end, '2 machines', lease.id].join('  '),
  );

  expect((await run('extend train --for 2h')).stdout).toContain('(3d2h).');
  expect((await json('extend train --until', noon(5))).lease.end).toBe(noon(5));
  expect(await run('extend train --until', noon(4))).toMatchObject(failure('would shorten it'));

  expect(await run('delete train')).toMatchObject({
    status: 0,
    stdout: `Deleted the lease train (${lease.id}).\n`,
  });
  expect((await run('list')).stdout).toBe('There are no leases.\n');
  expect(await run('delete', lease.id)).toMatchObject(failure('There is no lease'));
});

test('a time keeps its zone, and a refusal gives the reason and the earliest start', async () => {
  const { run, json, book } = await startLab();
  const local = noon(1).replace('12:00:00Z', '17:30+05:30');
  expect(await book(`--count 3 --start ${local} --until ${noon(2)}`)).toMatchObject({
    start: noon(1),
    end: noon(2),
  });
  expect((await json(`find --for 1h --after ${local}`)).slots[0].start).toBe(noon(2));

  const refused = await json('create --for 5d');
  expect(refused).toMatchObject({ ...failure(refused.error), earliest_start: noon(2) });
  expect(refused.stderr.split(noon(2))).toHaveLength(2);
  expect((await book('--for 5d --start earliest')).start).toBe(noon(2));

  expect(await run('create --for 1h --where gpu_modle=A100')).toMatchObject({
    ...failure('gpu_model'),
    stdout: '',
  });
  const hopeless = await json('find --for 1h --count 4');
  expect(hopeless).toMatchObject({ ...failure(hopeless.reason), slots: [] });
});

test('machines are booked by name, and found for a time when all of them are free', async () => {
  const { run, json, book } = await startLab();
  await book(`--machine n1 --until ${noon(1)}`);
  await book(`--machine n3 --start ${noon(1)} --until ${noon(2)}`);
  const { slots } = await json('find --machine n1 --machine n3 --for 1d --limit 2');
  expect(slots).toEqual([
    { start: noon(2), end: noon(3) },
    { start: noon(3), end: noon(4) },
  ]);
  expect((await run('find --machine n1 --machine n9 --for 1d')).status).toBe(1);

  expect((await book('--machine n1 --machine n3 --for 1d --start earliest')).start).toBe(noon(2));
  const { id } = await book('--machine n2 --machine n3 --machine n2 --for 1h');
  expect(namesOf((await json('wait', id)).lease.machines)).toEqual(['n2', 'n3']);
});

test('a create that is repeated with one key books once, however late', async () => {
  const { run, json, book, clock } = await startLab();
  const line = '--for 3h --idempotency-key run-1';
  const { id, name, start } = await book(line);
  clock.advance(10 * 60_000);
  expect(await book(line)).toMatchObject({ id, name, start });
  expect((await run(`create ${line} --count 2`)).status).toBe(1);
  expect((await json('list')).leases).toHaveLength(1);

  const others = [await book('--for 3h'), await book('--for 3h')];
  expect(new Set([name, ...namesOf(others)]).size).toBe(3);
});

test('when a reply is lost, a create books once, an extension is added once, and a delete succeeds', async () => {
  const lab = await startLab();
  await (await losingFirstReply(lab, 'POST')).book('--for 1h --name train');
  const extended = await (await losingFirstReply(lab, 'PUT')).run('extend train --by 1h');
  expect(extended).toMatchObject(failure('may have been extended'));
  expect((await lab.json('list')).leases.map(lengthOf)).toEqual([2 * HOUR_MS]);
  expect((await (await losingFirstReply(lab, 'DELETE')).run('delete train')).status).toBe(0);
});

test('a launch takes names, and wait gives the addresses', async () => {
  const { run, json, book, ada, admin, dataDir } = await startLab({ hosts: 2 });
  await admin.makeFlavor({ id: '42', name: 'small' });
  const imageId = await admin.makeImage({ name: 'ubuntu', visibility: 'public' });
  await ada.network.ok('POST', '/security-groups', { security_group: { name: 'web' } });
  const { x } = generateKeyPairSync('ed25519').publicKey.export({ format: 'jwk' });
  const blob = Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), Buffer.from(x, 'base64url')]);
  const keypair = { name: 'laptop', public_key: `ssh-ed25519 ${blob.toString('base64')}` };
  await ada.compute.ok('POST', '/os-keypairs', { keypair });
  writeFileSync(path.join(dataDir, 'init.yaml'), '#cloud-config\n');

  expect((await json('find --flavor 42 --count 2 --for 1h')).slots).not.toEqual([]);
  const launch = '--image ubuntu --network lab --security-group web --key laptop --user-data init.yaml';
  const lease = await book(`--flavor small --count 2 --where hypervisor_hostname=h2 --for 2h ${launch}`);
  expect(lease.reservations).toMatchObject([{ kind: 'instance', count: 2 }]);

  const { status, addresses, lease: started } = await json('wait', lease.name);
  expect([status, addresses.toSorted()]).toEqual([
    0,
    (await ada.ports()).map((port) => port.fixed_ips[0].ip_address).sort(),
  ]);
  expect(started.servers).toMatchObject([{ machine: 'h2' }, { machine: 'h2' }]);
  expect(await admin.show(started.servers[0].id)).toMatchObject({
    image: { id: imageId },
    key_name: 'laptop',
    security_groups: [{ name: 'web' }],
    'OS-EXT-SRV-ATTR:user_data': btoa('#cloud-config\n'),
  });
  expect((await run('wait', lease.name)).stdout).toMatch(/ACTIVE +h2 +192\.0\.2\.\d+\n/);

  await admin.makeImage({ name: 'ubuntu', visibility: 'public' });
  expect(await run('create --for 1h --image ubuntu')).toMatchObject(
    failure("Several images have the name 'ubuntu'"),
  );
  expect(await run(`create --for 1h --image ${imageId} --network wan`)).toMatchObject(failure('no network'));
  expect(await run(`create --for 1h --image ${imageId} --key lost`)).toMatchObject(failure('key_name'));
  const { id } = await book(`--machine h1 --for 2h --snapshot --image ${imageId} --network ${ada.networkId}`);
  const { reservations } = (await ada.root.ok('GET', `/reservation/v1/leases/${id}`)).lease;
  expect(reservations).toMatchObject([{ before_end: 'snapshot' }]);
});

test('wait fails for a server that failed, and still shows the one that runs', async () => {
  const { json, book, admin } = await startLab({ hosts: 2 });
  await admin.stage('h2', { failing: ['create'] });
  const { id } = await book(`--count 2 --for 1h --image ${admin.usual.imageRef} --network lab`);
  const waited = await json('wait', id);
  expect(waited).toMatchObject({
    ...failure(waited.error),
    error: expect.stringMatching(/The server \S+ failed: \S/),
  });
  expect(waited.lease.servers.map(({ status }) => status).sort()).toEqual(['ACTIVE', 'ERROR']);
  expect(waited.addresses).toHaveLength(1);
});

test('wait fails on a timeout, and for a lease that is degraded, has ended or is deleted', async () => {
  const { run, json, book, ada, rack, clock } = await startLab();
  const later = await book(`--name later --for 1h --start ${noon(1)}`);
  expect(await json('wait later --timeout 0')).toMatchObject({
    ...failure(`Timed out. It starts at ${noon(1)}.`),
    lease: { status: 'PENDING' },
  });

  const polled = nextPoll();
  const waiting = json('wait later');
  await polled;
  await ada.root.ok('DELETE', `/reservation/v1/leases/${later.id}`);
  expect(await waiting).toMatchObject({ ...failure('was deleted'), lease: null });

  await book('--name short --for 10m --machine n3');
  expect((await run('wait short')).status).toBe(0);
  await rack.api.ok('PUT', '/nodes/n3/maintenance', { reason: 'fan' });
  await eventually(async () => (await run('list')).stdout).toContain('ACTIVE, degraded');
  expect(await run('wait short')).toMatchObject({
    ...failure('is degraded.'),
    stdout: expect.stringContaining('ACTIVE'),
  });

  clock.advance(11 * 60_000);
  await eventually(async () => (await run('wait short')).stderr).toContain('has ended');
  expect((await json('list')).leases).toEqual([]);
  expect(namesOf((await json('list --all')).leases)).toEqual(['short']);

  const again = await book('--name short --for 10m --machine n1');
  expect((await json('wait short')).lease.id).toBe(again.id);
});

test('wait outlasts a restart and its own token', async () => {
  const { json, book, restart, clock } = await startLab();
  const lease = await book(`--for 1d --start ${noon(1)}`);
  const polled = nextPoll();
  const waiting = json('wait', lease.id);
  await polled;
  await restart(async () => {
    await nextPoll();
    clock.advance(Date.parse(lease.start) - clock.now());
  });
  expect(await waiting).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('Berth is not answering.'),
    lease: { status: 'ACTIVE' },
  });
});

test('wait may begin while Berth is away', async () => {
  const { json, book, restart } = await startLab();
  await book('--for 1h --name train');
  let waiting;
  await restart(async () => {
    expect(await json('wait train --timeout 0')).toMatchObject({ ...failure('not answering'), lease: null });
    waiting = json('wait train');
  });
  expect((await waiting).status).toBe(0);
});

test('a name must be unique, and is printed safely', async () => {
  const { run, json, book, ada } = await startLab();
  const twins = [await book('--for 1h --name twin'), await book('--for 1h --name twin')];
  const refused = await run('delete twin');
  for (const { id } of twins) expect(refused).toMatchObject(failure(id));

  const name = 'a\x1b[2J\x9bb';
  await ada.root.ok('PUT', `/reservation/v1/leases/${twins[0].id}`, { name });
  expect(namesOf((await json('list')).leases)).toEqual([name, 'twin']);
  for (const args of [
    ['list'],
    ['list --json'],
    ['wait', name],
    ['extend --for 1h', name],
    ['delete', name],
  ]) {
    const { status, stdout, stderr } = await run(...args);
    expect([status, /[^\P{Cc}\n]/u.test(stdout + stderr)]).toEqual([0, false]);
  }
});

test('a flag chooses the login before OS_CLOUD, and that before an openrc', async () => {
  const { book, admin, ada, origin, dataDir } = await startLab();
  await book('--for 1h --name adas');
  await admin.addTenant('bob');
  const file = path.join(dataDir, 'mine.yaml');
  const own = authOf(origin, 'ada');
  const { password, ...withoutPassword } = own;
  const clouds = { ada: { auth: own }, bob: { auth: authOf(origin, 'bob') }, shy: { auth: withoutPassword } };
  writeFileSync(file, stringify({ clouds }));
  const list = (line, env) => {
    return commandsWith({ ...openrcOf(origin, 'bob'), OS_CLIENT_CONFIG_FILE: file, ...env }, dataDir).run(
      line,
    );
  };
  const found = { status: 0, stdout: expect.stringContaining('adas') };

  expect((await list('list')).stdout).toBe('There are no leases.\n');
  expect(await list('delete adas')).toMatchObject(failure('There is no lease'));
  expect(await list('list', { OS_CLOUD: 'ada' })).toMatchObject(found);
  expect(await list('list --os-cloud ada', { OS_CLOUD: 'bob' })).toMatchObject(found);
  expect(await list('list --cloud shy', { OS_PASSWORD: password })).toMatchObject(found);
  expect((await list('list --data-dir .', { OS_CLOUD: 'bob' })).stdout).toContain(ada.projectId);
  expect(await list('list', { OS_PASSWORD: 'wrong' })).toMatchObject(failure('401'));
});

test('it works without the compute, image and network APIs', async () => {
  const { dataDir, database, remove } = await freshStorage();
  onTestFinished(remove);
  const { origin, stop } = await startControlPlane({
    listen: { host: '127.0.0.1', port: 0 },
    dataDir,
    database,
    auth: { kind: 'builtin' },
    services: ['identity', 'placement', 'baremetal', 'reservation'],
    simulate: { hosts: 0, nodes: 1, delayMs: 0 },
    adminPassword: ADMIN_PASSWORD,
    log: pino({ level: 'error' }),
    clock: new TestClock(),
  });
  onTestFinished(stop);
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  await admin.root.ok('POST', '/reservation/v1/os-hosts', { name: 'n1' });
  const exported = readFileSync(path.join(dataDir, 'openrc'), 'utf8').matchAll(/^export (\w+)='(.*)'$/gm);
  const { run } = commandsWith(Object.fromEntries([...exported].map((match) => match.slice(1))), dataDir);

  for (const line of [
    'find --for 1h',
    'create --for 1h --name a',
    'wait a',
    'list',
    'extend a --for 1h',
    'delete a',
  ]) {
    expect(await run(line)).toMatchObject({ status: 0 });
  }
  expect(await run('create --for 1h --image ubuntu')).toMatchObject(failure('does not serve the image API'));
  expect(await run('find --for 1h --flavor small')).toMatchObject(failure('does not serve the compute API'));
});
