import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MOST_CUSTOM_CLASSES } from '../../src/cli/metrics/cloud-figures.ts';
import { Metrics } from '../../src/cli/metrics/metrics.ts';
import { HttpServer, renderPlainError } from '../../src/platform/index.ts';
import { instances, startSite } from '../reservation/support.js';
import { Client } from '../support/client.js';
import { TestClock } from '../support/clock.js';
import { eventually, startCloud } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';

const tokenFile = ({ dataDir }) => path.join(dataDir, 'metrics-token');
const tokenOf = (cloud) => readFileSync(tokenFile(cloud), 'utf8').trim();
const ask = ({ origin }, token) => new Client(origin).get('/metrics', { authorization: `Bearer ${token}` });

/** Each value, by its name and labels as they are written. */
async function scrape(cloud) {
  const { status, headers, body } = await ask(cloud, tokenOf(cloud));
  expect([status, headers.get('content-type')]).toEqual([200, 'text/plain; version=0.0.4; charset=utf-8']);
  const samples = body.split('\n').filter((line) => /^\w/.test(line));
  return Object.fromEntries(
    samples.map((line) => [line.replace(/ \S+$/, ''), Number(line.split(' ').at(-1))]),
  );
}

test("only the data directory's token, or an admin, may scrape", async () => {
  const cloud = await startCloud({ hosts: 0 });
  const first = tokenOf(cloud);
  const member = await cloud.admin.addTenant('member');
  const askers = [new Client(cloud.origin), member.root, cloud.admin.root];
  const replies = await Promise.all(askers.map((client) => client.get('/metrics')));
  expect(replies.map(({ status }) => status)).toEqual([401, 403, 200]);
  expect(statSync(tokenFile(cloud)).mode & 0o777).toBe(0o600);
  expect((await ask(cloud, `${first}0`)).status).toBe(401);
  expect((await new Client(cloud.origin, { 'x-auth-token': first }).get('/identity/v3/users')).status).toBe(
    401,
  );

  await cloud.restart();
  expect((await ask(cloud, first)).status).toBe(200);
  for (const [token, status] of [
    ['a-token-of-the-operator', 200],
    ['short', 401],
    ['', 401],
  ]) {
    writeFileSync(tokenFile(cloud), `${token}\n`);
    expect([(await ask(cloud, token)).status, (await ask(cloud, first)).status]).toEqual([status, 401]);
  }
  rmSync(tokenFile(cloud));
  expect((await ask(cloud, first)).status).toBe(401);
});

test("the cloud's figures follow what happens in it", async () => {
  const { site, admin, alice } = await startSite({ hosts: 3, nodes: 2, onDemand: ['h1', 'n1', 'n2'] });
  const { cloud } = site;
  const vm = { ...site.vmBoot, host: 'h1' };
  await admin.tenant.destroy((await admin.tenant.boot(vm)).id);
  const running = await admin.tenant.boot(vm);
  await admin.tenant.stage('h1', { failing: ['stop'], stalling: ['create'] });
  await admin.tenant.perform(running.id, { 'os-stop': null });
  await admin.tenant.create(vm);
  await admin.tenant.untilStalled('h1', 'create');
  await admin.tenant.setService('h3', { forced_down: true, status: 'disabled' });
  await site.setBroken('n2', true);
  await alice.start(2, instances());
  await alice.book(5, 6);
  cloud.clock.advance(30_000);

  const figures = await scrape(cloud);
  expect(figures).toMatchObject({
    berth_leading: 1,
    berth_cloud_figures_up: 1,
    'berth_servers{status="ACTIVE"}': 1,
    'berth_servers{status="BUILD"}': 1,
    'berth_servers{status="ERROR"}': 0,
    'berth_hosts{liveness="up"}': 2,
    'berth_hosts{liveness="down"}': 1,
    berth_hosts_disabled: 1,
    'berth_nodes{state="available"}': 2,
    berth_nodes_in_maintenance: 1,
    'berth_resource_capacity{class="VCPU"}': 192,
    'berth_resource_used{class="VCPU"}': 2,
    'berth_resource_capacity{class="CUSTOM_BAREMETAL"}': 1,
    'berth_operations_running{kind="server.build"}': 1,
    'berth_operations_retrying{kind="server.build"}': 0,
    'berth_operations_failed{kind="server.power"}': 1,
    'berth_leases{status="ACTIVE"}': 1,
    'berth_leases{status="PENDING"}': 1,
    berth_leases_degraded: 0,
  });
  expect(figures['berth_oldest_operation_age_seconds{kind="server.build"}']).toBeGreaterThanOrEqual(30);
  expect(figures.process_resident_memory_bytes).toBeGreaterThan(0);
  expect(Object.keys(figures).filter((name) => /DELETED|CUSTOM_RESERVATION/.test(name))).toEqual([]);

  await site.setBroken('h2', true);
  await eventually(async () => (await scrape(cloud)).berth_leases_degraded).toBeGreaterThan(0);
});

test('labels stay few, whatever is sent and however many classes there are', async () => {
  const cloud = await startCloud({ hosts: 0 });
  const { compute, root } = cloud.admin;
  for (const id of ['sent-1', 'sent-2']) {
    await compute.get(`/servers/${id}?name=${id}`);
    for (const prefix of ['', '/compute/v2.1']) await root.get(`${prefix}/${id}`);
  }
  await compute.request('PROPFIND', '/servers');

  const placement = cloud.admin.placement.with({ 'openstack-api-version': 'placement 1.39' });
  const classes = Array.from({ length: MOST_CUSTOM_CLASSES + 2 }, (_, index) => `CUSTOM_${index}`);
  await Promise.all(classes.map((name) => placement.ok('PUT', `/resource_classes/${name}`)));
  const { uuid } = await placement.ok('POST', '/resource_providers', { name: 'many' });
  const inventories = Object.fromEntries([...classes, 'VGPU'].map((name) => [name, { total: 5 }]));
  const body = { inventories, resource_provider_generation: 0 };
  await placement.ok('PUT', `/resource_providers/${uuid}/inventories`, body);

  const figures = await scrape(cloud);
  const labels = 'api="compute",route="/compute/v2.1/servers/:id",method="GET"';
  expect(figures).toMatchObject({
    [`berth_http_requests_total{${labels},status="404"}`]: 2,
    [`berth_http_request_duration_seconds_count{${labels}}`]: 2,
    'berth_http_requests_total{api="none",route="none",method="GET",status="404"}': 2,
    'berth_resource_capacity{class="VGPU"}': 5,
    'berth_resource_capacity{class="other"}': 10,
  });
  const names = Object.keys(figures);
  expect(names.filter((name) => /sent-|PROPFIND/.test(name))).toEqual([]);
  expect(names.filter((name) => name.startsWith('berth_resource_used'))).toHaveLength(
    MOST_CUSTOM_CLASSES + 2,
  );
});

test('a process answers for itself when it does not lead, and when the database fails or hangs', async () => {
  const { dataDir } = await storageForTest();
  const [clock, log] = [new TestClock(), pino({ level: 'silent' })];
  const metrics = new Metrics({ dataDir, clock, log });
  const nobody = async () => undefined;
  const api = { prefix: '', renderError: renderPlainError, routes: [metrics.route(nobody)] };
  const http = new HttpServer([api], nobody, log);
  const replica = {
    dataDir,
    origin: `http://127.0.0.1:${await http.listen({ host: '127.0.0.1', port: 0 })}`,
  };
  onTestFinished(() => http.close());

  const read = vi
    .fn()
    .mockRejectedValueOnce(new Error('away'))
    .mockReturnValue(new Promise(() => undefined));
  const detach = metrics.attach({ db: { read }, clock });
  const leadingBlindly = { berth_leading: 1, berth_cloud_figures_up: 0 };
  expect(await scrape(replica)).toMatchObject(leadingBlindly);

  const timers = vi.spyOn(clock, 'after');
  const waiting = [scrape(replica), scrape(replica)];
  await eventually(() => timers.mock.calls.length).toBe(2);
  clock.advance(5000);
  expect(await Promise.all(waiting)).toMatchObject([leadingBlindly, leadingBlindly]);
  expect(read).toHaveBeenCalledTimes(2);

  detach();
  expect(await scrape(replica)).toMatchObject({ berth_leading: 0, berth_cloud_figures_up: 0 });
});
