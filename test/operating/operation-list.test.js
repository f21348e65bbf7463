import { expect, test } from 'vitest';
import { startCloud } from '../support/cloud.js';
import { callBerth } from '../support/in-process.js';

const PASSWORD = 'the-guests-password';

/** Oldest first: a build that is done, two stops that failed, and two builds that wait for their host. */
async function busyCloud() {
  const cloud = await startCloud({ hosts: 1 });
  const { admin, clock } = cloud;
  const { id } = await admin.boot();
  await admin.stage('h1', { failing: ['stop'], stalling: ['create'] });
  const builds = [];
  const stop = () => admin.perform(id, { 'os-stop': null });
  const build = async () => builds.push(await admin.create({ adminPass: PASSWORD }));
  for (const act of [stop, build, stop, build]) {
    clock.advance(2000);
    await act();
  }
  return { ...cloud, id, builds };
}

test('running and failed operations are listed, filtered and paged, without their state', async () => {
  const { admin, id, builds } = await busyCloud();
  const list = async (query) => (await admin.berth.ok('GET', `/operations?${query}`)).operations;
  const all = await list('');
  const failed = { kind: 'server.power', subject: id, status: 'failed', error: expect.stringMatching(/\w/) };
  const building = (subject) => ({
    kind: 'server.build',
    subject,
    status: 'running',
    step: 'spawn',
    error: null,
  });
  expect(all).toMatchObject([building(builds[1]), failed, building(builds[0]), failed]);
  expect(all[0]).not.toHaveProperty('state');
  expect(JSON.stringify(all)).not.toContain(PASSWORD);

  expect(await list('status=failed')).toEqual([all[1], all[3]]);
  expect(await list('kind=server.build')).toEqual([all[0], all[2]]);
  expect(await list(`subject=${builds[0]}`)).toEqual([all[2]]);
  expect(await list(`updated_since=${all[1].updated_at}`)).toEqual(all.slice(0, 2));

  const { operations, operations_links: links } = await admin.berth.ok('GET', '/operations?limit=3');
  expect(operations).toEqual(all.slice(0, 3));
  await admin.stage('h1', { stalling: [] });
  await admin.settled(builds[0]);
  // The marker has ended meanwhile.
  const { pathname, search } = new URL(links[0].href);
  expect(await admin.root.ok('GET', pathname + search)).toEqual({ operations: [all[3]] });

  for (const query of ['status=done', 'updated_since=lately', 'marker=none', 'limit=-1', 'state=x']) {
    expect((await admin.berth.get(`/operations?${query}`)).status, query).toBe(400);
  }
  expect((await (await admin.addTenant('member')).berth.get('/operations')).status).toBe(403);
});

test('berth operation list shows them as a table or as JSON', async () => {
  const { admin, dataDir, id } = await busyCloud();
  const run = (...args) => callBerth(['operation', 'list', '--data-dir', dataDir, ...args]);
  expect(JSON.parse((await run('--json')).stdout)).toEqual(await admin.berth.ok('GET', '/operations'));

  const { stdout, stderr } = await run('--status', 'failed', '--since', '1h', '--limit', '1');
  expect(stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/^Age +Kind +Subject +Status +Step +Error$/),
    expect.stringMatching(new RegExp(`s +server.power +${id} +failed +switch +\\w`)),
  ]);
  expect(stderr).toContain('There are more');
  expect((await run('--kind', 'node.power')).stdout).toBe('No operation matches.\n');
  expect(await run('--since', 'lately')).toMatchObject({ status: 1, stderr: expect.stringContaining('90m') });
});
