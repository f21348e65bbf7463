import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  changeMigrations,
  conflict,
  recordingChanges,
  renderPlainError,
  route,
  withChangeLog,
} from '../../src/platform/index.ts';
import { machines } from '../reservation/support.js';
import { openCloud } from '../support/cloud.js';
import { runBerth } from '../support/command.js';
import { startModule } from '../support/module.js';

const requestIdOf = (reply) => reply.headers.get('x-openstack-request-id');

describe('in a whole cloud', () => {
  let cloud;
  let ada;
  const list = async (query = '') => (await cloud.admin.berth.ok('GET', `/changes?${query}`)).changes;
  const entriesOf = (reply) => list(`request_id=${requestIdOf(reply)}`);

  beforeAll(async () => {
    cloud = await openCloud({ hosts: 1, simulate: { hosts: 1, nodes: 1, delayMs: 0 } });
    ada = await cloud.admin.addTenant('ada');
  });
  afterAll(() => cloud.stop());

  test("a server's life is told with who asked, and without reads, refusals, bodies or queries", async () => {
    const boot = await ada.request({ adminPass: 'never-in-the-log' });
    const { id } = boot.body.server;
    await ada.settled(id);
    await ada.perform(id, { 'os-stop': null });
    expect((await ada.act(id, { 'os-stop': null })).status).toBe(409);
    await ada.act(id, { 'os-getConsoleOutput': {} });
    await ada.destroy(id);

    const path = `/compute/v2.1/servers/${id}`;
    const [deletion, stop, creation, ...others] = await list(`about=${id}`);
    expect(creation).toEqual({
      id: expect.any(Number),
      created_at: expect.stringMatching(/^\d{4}-.*Z$/),
      request_id: requestIdOf(boot),
      user_id: ada.userId,
      project_id: ada.projectId,
      address: '127.0.0.1',
      method: 'POST',
      path: '/compute/v2.1/servers',
      action: null,
      made: [id],
      failed_with: null,
    });
    expect(stop).toMatchObject({ path: `${path}/action`, action: 'os-stop', made: [] });
    expect([deletion, others]).toMatchObject([{ method: 'DELETE', path }, []]);
    expect(JSON.stringify(await list())).not.toContain('never-in-the-log');
    expect((await ada.berth.get('/changes')).status).toBe(403);
  });

  test('a dry run is not a change', async () => {
    const { berth, usual } = cloud.admin;
    for (const reply of [
      await berth.post('/servers/dry-run', { server: usual }),
      await berth.post('/node-imports', { nodes: [], dry_run: true }),
    ]) {
      expect([reply.status, await entriesOf(reply)]).toEqual([200, []]);
    }
  });

  test('every API names what it made', async () => {
    const versions = { 'openstack-api-version': 'placement 1.39, compute 2.74, baremetal latest' };
    const root = cloud.admin.root.with(versions);
    const port = { network_id: cloud.admin.networkId };
    await root.ok('POST', '/baremetal/v1/nodes', { name: 'spare', driver: 'fake-hardware' });
    const reservations = [machines()];
    const tomorrow = new Date(Date.now() + 86_400_000).toISOString();
    for (const [path, body] of [
      ['/identity/v3/users', { user: { name: 'bob', password: 'bob' } }],
      ['/identity/v3/projects', { project: { name: 'lab' } }],
      [
        `/identity/v3/users/${cloud.admin.userId}/application_credentials`,
        { application_credential: { name: 'ci' } },
      ],
      ['/placement/resource_providers', { name: 'pool' }],
      ['/image/v2/images', {}],
      ['/networking/v2.0/networks', { network: {} }],
      ['/networking/v2.0/ports', { ports: [port, port] }],
      ['/networking/v2.0/routers', { router: {} }],
      ['/networking/v2.0/security-groups', { security_group: { name: 'web' } }],
      ['/compute/v2.1/flavors', { flavor: { name: 'small', vcpus: 1, ram: 1, disk: 1 } }],
      ['/compute/v2.1/os-server-groups', { server_group: { name: 'web', policy: 'affinity' } }],
      ['/compute/v2.1/os-aggregates', { aggregate: { name: 'rack' } }],
      ['/baremetal/v1/nodes', { driver: 'fake-hardware' }],
      ['/baremetal/v1/chassis', {}],
      ['/reservation/v1/os-hosts', { name: 'n1' }],
      ['/reservation/v1/leases', { name: 'mine', start_date: tomorrow, duration: '1h', reservations }],
    ]) {
      const reply = await root.post(path, body);
      expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
      const things = (reply.body.uuid ?? reply.body.id) ? [reply.body] : Object.values(reply.body).flat();
      const made = things.map((thing) => String(thing.uuid ?? thing.id));
      expect.soft(await entriesOf(reply), path).toMatchObject([{ path, made }]);
    }
  });

  test('of claims that share a transaction, each that wins has an entry, and no other', async () => {
    const placement = cloud.admin.placement.with({ 'openstack-api-version': 'placement 1.20' });
    const { uuid } = await placement.ok('POST', '/resource_providers', { name: 'scarce' });
    const stock = { resource_provider_generation: 0, inventories: { VCPU: { total: 5 } } };
    await placement.ok('PUT', `/resource_providers/${uuid}/inventories`, stock);
    const claim = { allocations: { [uuid]: { resources: { VCPU: 1 } } }, project_id: 'p', user_id: 'u' };
    const claims = Array.from({ length: 20 }, () => placement.put(`/allocations/${randomUUID()}`, claim));
    const winners = (await Promise.all(claims)).filter(({ status }) => status === 204).map(requestIdOf);

    const logged = (await list('about=/placement/allocations/')).map((change) => change.request_id);
    expect([winners.length, logged.sort()]).toEqual([5, winners.sort()]);
  });

  test('the list is filtered and paged, and refuses what it cannot read', async () => {
    await ada.makeNetwork();
    const all = await list();
    const { changes, changes_links: links } = await cloud.admin.berth.ok('GET', '/changes?limit=2');
    const second = await list(new URL(links[0].href).search.slice(1));
    expect([...changes, ...second]).toEqual(all.slice(0, 4));
    expect(await list(`user_id=${ada.userId}&method=POST`)).toEqual(
      all.filter((change) => change.user_id === ada.userId && change.method === 'POST'),
    );
    const { created_at: time } = all[3];
    expect([...(await list(`since=${time}`)), ...(await list(`before=${time}`))]).toEqual(all);
    expect(await list('about=%25')).toEqual([]);
    for (const query of ['since=yesterday', 'marker=last', 'method=GET', 'user=ada']) {
      expect((await cloud.admin.berth.get(`/changes?${query}`)).status, query).toBe(400);
    }
  });

  test('berth change list prints them', async () => {
    const imageId = await ada.makeImage();
    const args = ['change', 'list', '--data-dir', cloud.dataDir, '--about', imageId];
    const [text, json] = await Promise.all([runBerth(args), runBerth([...args, '--json', '--limit', '1'])]);
    expect(text.stdout).toMatch(
      new RegExp(`${ada.userId} +127.0.0.1 +POST /image/v2/images +made ${imageId}`),
    );
    expect(JSON.parse(json.stdout)).toEqual({ changes: await list(`about=${imageId}&limit=1`) });
  });
});

describe('the entry and the transaction', () => {
  /** Serves one handler. `commits` has the request ids that each of its transactions saw in the log, just before its end. */
  async function serve(handle) {
    const commits = [];
    const logged = (reader) =>
      reader.run('select request_id, made, failed_with from changes order by id', []);
    const served = await startModule([changeMigrations], (platform) => {
      const write = (body) =>
        platform.db.write(async (tx) => {
          const result = await body(tx);
          commits.push((await logged(tx)).map((row) => row.request_id));
          return result;
        });
      const db = recordingChanges({ write });
      const access = { grants: ['authenticated'] };
      const routes = [
        route({ method: 'POST', path: '/things', access, handle: (request) => handle(db, request) }),
      ];
      return {
        api: withChangeLog({ ...platform, db }, { prefix: '', renderError: renderPlainError, routes }),
      };
    });
    onTestFinished(served.stop);
    return { commits, post: () => served.admin.post('/things'), logged: () => served.db.read(logged) };
  }

  const succeed = (db, id = 'thing') => db.write(async () => ({ id }));
  const refuse = (db) => db.write(() => Promise.reject(conflict('No.')));

  test.each([
    ['writes at once', (db) => succeed(db)],
    ['waits for something first', (db) => delay(5).then(() => succeed(db))],
    ['writes nothing', async () => ({})],
    [
      'tries again after a refusal',
      async (db) => {
        await refuse(db).catch(() => delay(5));
        return succeed(db);
      },
    ],
  ])('a request that %s has one commit, with its entry in it', async (_, handle) => {
    const { post, commits } = await serve(handle);
    const reply = await post();
    expect(commits).toEqual([[requestIdOf(reply)]]);
  });

  test('requests that overlap each get their own entry', async () => {
    let count = 0;
    const { post, logged, commits } = await serve(async (db, { requestId }) => {
      const turn = count++;
      if (turn % 2) await delay(turn % 7);
      if (turn % 3 === 0) await refuse(db).catch(() => undefined);
      return succeed(db, requestId);
    });
    const ids = (await Promise.all(Array.from({ length: 30 }, post))).map(requestIdOf).sort();
    const rows = await logged();
    expect(rows.map((row) => row.request_id).sort()).toEqual(ids);
    expect([rows.filter((row) => row.made !== row.request_id), commits.length]).toEqual([[], 30]);
  });

  test('a refusal leaves no entry, unless something was committed before it', async () => {
    const refused = await serve(refuse);
    await refused.post();
    expect(await refused.logged()).toEqual([]);

    const halfDone = await serve((db) => succeed(db).then(() => refuse(db)));
    await halfDone.post();
    expect(await halfDone.logged()).toMatchObject([{ made: 'thing', failed_with: 409 }]);
  });
});
