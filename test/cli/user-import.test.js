import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Client } from '../support/client.js';
import { openCloud, Tenant } from '../support/cloud.js';
import { callBerth } from '../support/in-process.js';

let cloud;
let identity;

beforeAll(async () => {
  cloud = await openCloud({ hosts: 0 });
  identity = cloud.admin.identity;
});
afterAll(() => cloud.stop());

const inDataDir = (name) => path.join(cloud.dataDir, name);
const berthUser = (...args) => callBerth(['user', ...args, '--data-dir', cloud.dataDir], {}, cloud.dataDir);
const linksIn = (name) => parse(readFileSync(inDataDir(name)), { bom: true, columns: true });
const make = async (kind, fields) => (await identity.ok('POST', `/${kind}s`, { [kind]: fields }))[kind];
const roleId = async (name) => (await identity.ok('GET', `/roles?name=${name}`)).roles[0].id;

function importLines(file, lines, ...flags) {
  writeFileSync(inDataDir(file), lines.join('\n'));
  return berthUser('import', file, ...flags);
}

function visit(step, url, fields = {}) {
  const token = url.trim().split('token=')[1];
  return new Client(cloud.origin).post(`/berth/v1/password-links/${step}`, { token, ...fields });
}

/** All that an import could change. */
async function state() {
  const lists = ['/users', '/projects', '/role_assignments'].map((list) => identity.ok('GET', list));
  const files = readdirSync(cloud.dataDir).filter((name) => name.includes('-links'));
  return [...(await Promise.all(lists)), await cloud.admin.berth.ok('GET', '/changes'), files];
}

test('a class gets users, projects and links that work, and a second run changes nothing', async () => {
  const lines = [
    'Name,Email,Team,Role,Grade',
    '"Lovelace, Ada",ada@example.edu,Engines,Student,A',
    'Wei Li,wei@example.edu,engines,Observer,B',
    'Grace Hopper,grace@example.edu,,Teacher,',
  ];
  const run = (...flags) => importLines('class.csv', lines, '--project', 'staff', ...flags);
  const before = await state();
  expect((await run('--dry-run')).stdout.split('\n')).toEqual([
    'Login              Name          E-mail             Projects  Role    Change',
    'ada@example.edu    Ada Lovelace  ada@example.edu    Engines   member  new',
    'wei@example.edu    Wei Li        wei@example.edu    engines   reader  new',
    'grace@example.edu  Grace Hopper  grace@example.edu  staff     member  new',
    '',
    'Columns not used: Grade.',
    '3 users: 3 new.',
    '2 new projects: Engines | staff.',
    'This was a dry run. Nothing was changed.',
    '',
  ]);
  expect(await state()).toEqual(before);

  const { status, stdout, stderr } = await run();
  expect([status, stderr]).toEqual([0, expect.stringContaining('--public-url')]);
  expect(statSync(inDataDir('class-links.csv')).mode & 0o777).toBe(0o600);
  const [ada, wei] = linksIn('class-links.csv');
  expect(ada).toMatchObject({ first_name: 'Ada', email: 'ada@example.edu', projects: 'Engines' });
  expect(stdout).toContain(`ada@example.edu    ${ada.link}\n`);
  expect((await visit('redeem', ada.link, { password: 'chosen' })).status).toBe(200);
  const student = await Tenant.logIn(cloud.origin, ada.login, 'chosen', 'Engines');
  expect((await student.identity.ok('GET', `/users/${student.userId}`)).user).toMatchObject({
    description: 'Ada Lovelace',
    email: 'ada@example.edu',
    default_project_id: student.projectId,
  });
  expect((await student.berth.post('/user-imports', { users: [] })).status).toBe(403);

  const after = await state();
  const again = await run();
  expect(again.stdout).toMatch(/3 unchanged.\n2 users have yet to set a password.*\nNothing was changed.\n$/);
  expect(await state()).toEqual(after);
  expect((await visit('check', wei.link)).status).toBe(200);

  lines.push('Late Comer,late@example.edu,Engines,,');
  await run();
  expect(linksIn('class-links-2.csv').map(({ login }) => login)).toEqual(['late@example.edu']);
  const renewed = JSON.parse((await run('--renew-links', '--valid-for', '1h', '--json')).stdout);
  expect(renewed.users.map((user) => user.password_link !== null)).toEqual([false, true, true, true]);
  expect(Date.parse(linksIn(renewed.links_file)[0].expires_at) - cloud.clock.now()).toBeLessThanOrEqual(
    3_600_000,
  );
  expect((await visit('check', wei.link)).status).toBe(404);
});

test("the file's problems and the cloud's are told together, and nothing is made", async () => {
  const boss = await make('role', { name: 'boss' });
  await identity.ok('PUT', `/roles/${boss.id}/implies/${await roleId('service')}`);
  await make('user', { name: 'taken', email: 'first@example.edu' });
  await make('project', { name: 'closed', enabled: false });
  const lines = [
    'login,email,group,role',
    'fine,fine@example.edu,g,',
    'a,not an address,g,Admin',
    'b,,g,service',
    'c,,g,boss',
    'd,,g,wizard',
    'FINE,other@example.edu,g,',
    'taken,second@example.edu,g,',
    'e,First@example.edu,g,',
    'f,,admin,',
    'g,,closed,',
    `h,,${'x'.repeat(65)},`,
  ];
  const before = await state();
  const { status, stdout, stderr } = await importLines('bad.csv', lines, '--json');
  const expected = [
    'line 3: "email" has "not an address"',
    'line 3: The role admin has power over the whole cloud',
    'line 4: The role service has power',
    'line 5: The role boss implies service',
    'line 6: There is no role "wizard"',
    'line 7: The login fine is already used on line 2',
    'line 8: A user with this login exists, with another e-mail address',
    'line 9: The user taken already has the e-mail address',
    'line 10: The project "admin" exists, with other people in it',
    'line 11: The project "closed" is disabled',
    'line 12: The project name',
    'bad.csv has 11 problems. Nothing was imported.',
  ];
  expect(stderr.trim().split('\n')).toEqual(expected.map((text) => expect.stringContaining(text)));
  expect([status, JSON.parse(stdout).problems.length]).toEqual([1, 11]);

  const person = (name, role) => ({ line: 1, name, memberships: [{ project: 'g', role }] });
  const users = [person('fine', 'member'), person('a', 'admin')];
  expect((await cloud.admin.berth.post('/user-imports', { users })).status).toBe(422);
  expect(await state()).toEqual(before);
});

test('users and projects that exist are joined only when asked, and no admin gets a link', async () => {
  await cloud.admin.addTenant('veteran');
  const operator = await make('user', { name: 'operator' });
  await identity.ok('PUT', `/system/users/${operator.id}/roles/${await roleId('admin')}`);
  const lines = ['login,team', 'veteran,fresh', 'operator,fresh', 'novice,veteran'];
  const refused = await importLines('old.csv', lines);
  expect(refused.stderr).toMatch(/lines 2-3: .* --existing-users.\n.*line 4: .* --existing-projects/);

  const flags = ['--existing-users', '--existing-projects', '--renew-links'];
  expect((await importLines('old.csv', lines, ...flags)).stdout).toContain('1 new, 2 changed');
  expect(linksIn('old-links.csv').map(({ login }) => login)).toEqual(['novice']);
  await Tenant.logIn(cloud.origin, 'veteran', 'veteran', 'fresh');
  expect((await importLines('old.csv', lines)).stdout).toContain('Nothing was changed.');
});

test('row numbers, and an id beside another name or address, identify nobody', async () => {
  await importLines('y1.csv', ['ID,Name,Team', '1,Al Lovelace,Red'], '--project-prefix', 'y1-');
  const next = await importLines('y2.csv', ['ID,Name,Team', '1,Cy Young,Red'], '--project-prefix', 'y2-');
  expect(next.stdout).toMatch(/cy\.young +Cy Young +y2-Red +member +new/);

  const header = 'Student ID,Name,Email,Username,Team';
  await importLines('jo.csv', [header, '1,Jo Smith,jo@x.example,jsmith,A1']);
  const before = await state();
  for (const row of [
    '1,Jim Smith,jim@x.example,jsmith,B1',
    '1,Jo Smith,jim@x.example,jsmith,B1',
    '1,Jim Smith,,jsmith,B1',
    '2,Jim Smith,jo@x.example,jsmith,B1',
  ]) {
    const { status, stderr } = await importLines('jim.csv', [header, row], '--renew-links');
    expect([status, stderr]).toEqual([1, expect.stringContaining('--existing-users')]);
  }
  expect(await state()).toEqual(before);
  expect((await importLines('jo.csv', [header, '1,Jo Smith,,jsmith,B1'])).stdout).toContain('1 changed');
});

test("a returning assistant does not open last year's project", async () => {
  const run = (names, ...flags) => {
    const rows = names.map((name) => `${name}@x.example,Team 1`);
    return importLines('years.csv', ['Email,Team', ...rows], ...flags);
  };
  const [ta] = JSON.parse((await run(['ta', 'old'], '--json')).stdout).users;
  const { default_project_id: projectId } = (await identity.ok('GET', `/users/${ta.id}`)).user;
  const grant = async (holder) =>
    identity.ok('PUT', `/projects/${projectId}/${holder}/roles/${await roleId('member')}`);
  await grant(`users/${cloud.admin.userId}`);
  expect((await run(['ta', 'new'])).stderr).toMatch(/line 3: .* list: old@x.example\. .*--existing-projects/);
  expect((await run(['ta'])).stdout).toContain('Nothing was changed.');
  expect((await run(['ta', 'old', 'tardy'])).stdout).toContain('1 new, 2 unchanged');

  const group = await make('group', { name: 'alumni' });
  await identity.ok('PUT', `/groups/${group.id}/users/${(await make('user', { name: 'alum' })).id}`);
  await grant(`groups/${group.id}`);
  expect((await run(['ta', 'old', 'tardy', 'new'])).stderr).toContain('not in this list: alum.');
  expect((await run(['ta', 'new'], '--existing-projects')).stdout).toContain('1 new, 1 unchanged');
});

test('titles keep their commas, comments are told, and options settle the rest', async () => {
  const lines = [
    'Project,Name',
    '"Vision, Speech and Language",Di',
    '# A note',
    '"Robots, Speech and Language",Ed',
  ];
  const { stdout } = await importLines('titles.csv', lines, '--dry-run');
  expect(stdout).toContain('2 new projects: Vision, Speech and Language | Robots, Speech and Language.');
  expect(stdout).toContain('Nobody is on line 3.');

  const flags = ['--hash-rows', 'read', '--project-separator', ';', '--one-person-per-row'];
  await importLines('odd.csv', ['Team,Name', '# 1;# 2,"Paz Soto, Ana Luz"'], ...flags);
  expect(linksIn('odd-links.csv')).toMatchObject([{ full_name: 'Ana Luz Paz Soto', projects: '# 1 | # 2' }]);
});

test('what people typed stays text in the file of links, which is never written over', async () => {
  const lines = ['login,first name,last name,team', 'f1,"=HYPERLINK(""x"")",a;@SUM(A1),+team'];
  const before = await state();
  for (const file of ['clouds.yaml', 'absent/links.csv']) {
    expect((await importLines('f.csv', lines, '--links', file)).stderr).toContain(`Cannot make ${file}`);
  }
  expect(await state()).toEqual(before);
  await importLines('f.csv', lines, '--links', 'merge.csv');
  expect(linksIn('merge.csv')).toMatchObject([
    { full_name: `'=HYPERLINK("x") a;'@SUM(A1)`, projects: "'+team" },
  ]);
  expect(existsSync(inDataDir('f-links.csv'))).toBe(false);
});

test('two imports of one list at once make each user and link once', async () => {
  const memberships = [{ project: 'race', role: 'member' }];
  const users = ['r1', 'r2'].map((name, line) => ({ line, name, memberships }));
  const replies = await Promise.all(
    [1, 2].map(() => cloud.admin.berth.ok('POST', '/user-imports', { users })),
  );
  const linked = replies.flatMap((reply) => reply.users).filter((user) => user.password_link);
  expect(linked.map(({ name }) => name)).toEqual(['r1', 'r2']);
});

test('one user gets a new link, by login, address or id, and in the right domain', async () => {
  await make('domain', { name: 'School' });
  await make('user', { name: 'twin' });
  const lines = ['login,email', 'twin,twin@example.org'];
  const made = await importLines('twin.csv', lines, '--domain', 'school', '--project-each', '--json');
  let { url } = JSON.parse(made.stdout).users[0].password_link;
  for (const args of [
    ['Twin@example.org'],
    ['twin', '--domain', 'School'],
    [JSON.parse(made.stdout).users[0].id],
  ]) {
    const earlier = url;
    url = (await berthUser('link', ...args)).stdout;
    expect((await visit('check', url)).body).toEqual({ user: { name: 'twin', domain_name: 'School' } });
    expect((await visit('check', earlier)).status).toBe(404);
  }
  expect((await berthUser('link', 'twin')).stderr).toContain('fits several users');
  expect((await berthUser('link', 'nobody')).stderr).toContain('No user has the login');
  expect((await berthUser('link', 'twin', '--valid-for', '31d')).stderr).toContain('at most 30d');
  expect((await importLines('twin.csv', lines, '--domain', 'x')).stderr).toContain(
    'Could not find domain: x',
  );
});
