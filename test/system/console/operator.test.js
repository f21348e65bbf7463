import { expect, test } from 'vitest';
import { logIn } from '../../../scripts/browser.js';
import { rackFile, startDemo, startSite, useBrowser, Visitor } from './support.js';

useBrowser();

const hostOf = async (admin, id) => (await admin.settled(id))['OS-EXT-SRV-ATTR:host'];

test('an operator drains a host, and is told what could not leave', async () => {
  const { asOperator, admin } = await startDemo();
  const [running, stopped, asleep] = await Promise.all(
    ['running', 'stopped', 'asleep'].map((name) => admin.boot({ name, host: 'h1' })),
  );
  await Promise.all([
    admin.perform(stopped.id, { 'os-stop': null }),
    admin.perform(asleep.id, { suspend: null }),
  ]);
  const visitor = await asOperator('fleet');
  await visitor.choose('h1', 'Drain');
  await visitor.press('Drain');
  await visitor.sees('1 server could not leave h1');
  await visitor.sees(/running moved live to h[23]/);
  await visitor.sees('It is suspended. Resume it first.');
  await visitor.inspect('drain');
  await visitor.press('Close');

  await admin.perform(asleep.id, { resume: null });
  await visitor.choose('h1', 'Drain');
  await visitor.press('Drain');
  await visitor.sees('h1 is empty');
  await visitor.press('Close');
  await visitor.seesRow('h1', 'disabled', 'Drained', '0 of 64');
  expect(await admin.guestsOn('h1')).toEqual([]);
  expect((await admin.show(stopped.id)).status).toBe('SHUTOFF');

  await visitor.choose('h1', 'Enable');
  await visitor.follow('Servers');
  await visitor.choose('running', 'Move');
  await visitor.submit('Move', { To: 'h1' });
  expect(await hostOf(admin, running.id)).toBe('h1');
});

test('an operator checks a rack file before importing it, powers a node and plans maintenance', async () => {
  const { asOperator, admin } = await startDemo();
  const visitor = await asOperator('nodes');
  await visitor.press('Import a rack');
  const heading = 'name,driver,mac,class,cpus,memory,disk';
  await visitor.fill({ 'Rack file': rackFile(heading, 'gpu1,fake-hardware,nonsense,gpu,8,64 GiB,1 TB') });
  await visitor.press('Check the file');
  await visitor.sees('rack.csv, line 2: "mac" is not a MAC address');
  await visitor.fill({
    'Rack file': rackFile(heading, 'gpu1,fake-hardware,52:54:00:aa:00:01,gpu,8,64 GiB,1 TB'),
    'Let leases book': true,
  });
  await visitor.press('Check the file');
  await visitor.sees('This was a dry run.');
  await visitor.inspect('rack-import');
  await visitor.press('Erase and import');
  await visitor.sees('Made the flavor gpu');
  await visitor.press('Close');
  await visitor.seesRow('gpu1', 'available');

  await visitor.choose('n12', 'Power on');
  await visitor.seesRow('n12', /power on(?!…)/);
  await visitor.choose('n12', 'Begin maintenance');
  await visitor.submit('Begin maintenance', { Reason: 'a fan' });
  await visitor.follow('Fleet');
  await visitor.follow('1 node has failed or is in maintenance.');
  await visitor.seesRow('n12', 'a fan');

  await visitor.follow('Calendar');
  await visitor.page.locator('[data-machine=gpu1]').waitFor();
  await visitor.drag(['gpu1', 0.5], ['gpu1', 0.6]);
  await visitor.press('Plan maintenance instead');
  await visitor.submit('Plan', { Reason: 'recabling' });
  await visitor.page.getByRole('button', { name: /^Maintenance on gpu1/ }).click();
  await visitor.sees('recabling');
  await visitor.press('Remove');
  await visitor.submit('Remove');
  expect((await admin.berth.ok('GET', '/maintenance-windows')).maintenance_windows).toHaveLength(1);
});

test("a new user sets a password by the operator's link, once, and a reader is offered no change", async () => {
  const { asOperator, origin } = await startSite();
  const operator = await asOperator('projects');
  await operator.press('Create a project');
  await operator.submit('Create', { Name: 'class' });
  await operator.sees('No members');
  await operator.follow('Users');
  await operator.press('Create a user');
  await operator.fill({ 'User name': 'student1', Project: 'class', Role: 'reader' });
  await operator.press('Create');
  const place = (await operator.dialog.getByLabel('Link', { exact: true }).inputValue()).split('#/')[1];

  const student = await Visitor.arrive(origin, place);
  await student.page.getByLabel('New password', { exact: true }).fill('my own choice');
  await student.page.getByLabel('New password again').fill('my own choice');
  await student.inspect('set-password');
  await student.press('Set password');
  await student.sees('No machine can be booked yet');
  expect(await student.page.getByText(/^(Book machines|Fleet|Simulated)$/).count()).toBe(0);
  await student.go('users');
  await student.sees('There is nothing here');
  await student.press('Log out');
  await student.go(place);
  await student.page.getByRole('alert').waitFor();

  await student.follow('Log in');
  await student.page.getByLabel('User name').fill('student1');
  await student.page.getByLabel('Password').fill('a guess\n');
  await student.press('Log in');
  await student.sees('The user name or the password is wrong');
  await student.inspect('login');
  await logIn(student.page, 'student1', 'my own choice');
});
