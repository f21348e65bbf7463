import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../reservation/support.js';
import { eventually } from '../../support/cloud.js';
import { book, leasesOf, startDemo, startSite, useBrowser } from './support.js';

useBrowser();

const instantOf = (date) => Date.parse(`${date}Z`);

test('a member books two nodes by dragging, launches on them, sees them turn ACTIVE and ends the lease', async () => {
  const { asMember, admin, member } = await startDemo();
  const stage = (stalling) =>
    admin.berth.ok('PATCH', '/simulated-nodes/n7', { simulated_node: { stalling } });
  await stage(['write']);
  const visitor = await asMember();
  await visitor.sees('Simulated');

  await visitor.drag(['n7', 0.001], ['n8', 0.3], async () => {
    await visitor.sees(/^2 machines for/);
    await visitor.photograph('calendar-dragging');
  });
  await visitor.sees('Book n7, n8');
  await visitor.inspect('book');
  await visitor.submit('Book', { 'Name of the lease': 'training' });
  await visitor.page.getByRole('link', { name: /^training on n8/ }).waitFor();
  await visitor.follow(/^training on n7/);

  await visitor.press('Launch servers');
  await visitor.sees('There is room for 2 servers.');
  await visitor.inspect('launch-on-lease');
  await visitor.submit('Launch', { Name: 'worker' });
  await visitor.seesRow('worker-1', 'BUILD', 'n7');
  await stage([]);
  await visitor.seesRow('worker-1', 'ACTIVE', 'n7');
  await visitor.seesRow('worker-2', 'ACTIVE', 'n8');
  await visitor.inspect('lease');

  await visitor.press('End lease');
  await visitor.sees('Any servers on them are deleted with their disks.');
  await visitor.inspect('confirmation');
  await visitor.press('Cancel');
  expect((await leasesOf(member)).training.status).toBe('ACTIVE');
  await visitor.press('End lease');
  await visitor.submit('End lease');
  await visitor.sees('training has ended.');
  await visitor.follow('Servers');
  await visitor.sees('No servers');
  await eventually(async () => Object.keys(await leasesOf(member))).not.toContain('training');
  expect((await admin.berth.ok('GET', '/audit')).audit.count).toBe(0);
});

test("a drag books the hours of the viewer's zone, also on the day when its clocks change", async () => {
  const { asMember, member } = await startDemo();
  const bookedBy = async (timezoneId, day, machine, shares) => {
    const visitor = await asMember(`calendar?span=day&from=${day}`, { timezoneId });
    await visitor.sees(/^Drag over machines/);
    await visitor.drag([machine, shares[0]], [machine, shares[1]]);
    await visitor.submit('Book', { 'Name of the lease': machine });
    const lease = (await leasesOf(member))[machine];
    return [lease.start_date, lease.end_date].map((date) => date.slice(0, 16));
  };
  // From 06:00 to 12:00, five and three quarter hours ahead of UTC.
  expect(await bookedBy('Asia/Kathmandu', '2040-06-01', 'n1', [6.1 / 24, 11.9 / 24])).toEqual([
    '2040-06-01T00:15',
    '2040-06-01T06:15',
  ]);
  // A day of 25 hours, from the second 01:00 to its end.
  expect(await bookedBy('America/New_York', '2040-11-04', 'n2', [2.1 / 25, 24.9 / 25])).toEqual([
    '2040-11-04T06:00',
    '2040-11-05T05:00',
  ]);
});

test('a member filters by hardware, takes the earliest slot, and is offered a later start when one is taken', async () => {
  const { asMember, admin, member } = await startDemo();
  const { pretraining } = await leasesOf(admin);
  const visitor = await asMember();
  await visitor.page.getByRole('img', { name: /^Booked on n5/ }).waitFor();
  expect(await visitor.page.content()).not.toContain(pretraining.name);

  await visitor.press('Filter by hardware');
  await visitor.submit('Filter', { Property: 'gpu_model', Value: 'H100' });
  await visitor.sees('2 machines');
  await visitor.page.reload();
  await visitor.sees('gpu_model = H100');

  await visitor.press('Find the earliest slot');
  await visitor.fill({ Machines: '3' });
  await visitor.sees('Even with nothing else booked, it would not fit.');
  await visitor.fill({ Machines: '1', For: '2', Unit: 'hours' });
  await visitor.dialog.getByRole('button', { name: 'Choose' }).first().waitFor();
  await visitor.inspect('slots');
  await visitor.press('Choose');
  await visitor.submit('Book', { 'Name of the lease': 'next', 'Launch a server on each machine': true });
  const { next } = await leasesOf(member);
  expect(instantOf(next.start_date) - instantOf(pretraining.end_date)).toBeLessThanOrEqual(60_000);
  expect(instantOf(next.end_date) - instantOf(next.start_date)).toBe(2 * HOUR);
  expect(next.launch).toMatchObject({
    image_id: member.usual.imageRef,
    network_ids: [member.usual.networks[0].uuid],
  });

  await visitor.press('Book machines');
  await visitor.fill({ 'Name of the lease': 'later', Machines: '2' });
  await visitor.press('Book');
  await visitor.dialog.getByRole('alert').waitFor();
  await visitor.inspect('book-refused');
  await visitor.dialog.getByRole('button', { name: /^Start / }).click();
  await visitor.submit('Book');
  expect(instantOf((await leasesOf(member)).later.start_date)).toBeGreaterThan(instantOf(next.start_date));
});

test('a banner warns of the end of a lease, until it is extended', async () => {
  const { asMember, member } = await startDemo();
  const visitor = await asMember('images');
  await visitor.seesRow('demo');
  const banner = visitor.page.getByRole('status').filter({ hasText: 'Its servers are then deleted' });
  expect(await banner.count()).toBe(0);

  const lease = await book(member, 'brief', 'n9', { duration: '30m' });
  await visitor.sees(/The lease brief ends in (29|30) minutes/);
  await visitor.inspect('banner');
  await visitor.press('Extend');
  await visitor.submit('Extend');
  await banner.waitFor({ state: 'detached' });
  expect(instantOf((await leasesOf(member)).brief.end_date)).toBe(instantOf(lease.end_date) + DAY);
});

test('a machine can be booked with the keyboard alone', async () => {
  const { asMember, member } = await startDemo();
  const { page, dialog } = await asMember('calendar?name=n10');
  const tabTo = async (name) => {
    const target = page.getByRole('button', { name });
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((each) => each === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(40);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  };
  await tabTo(/^n10 /);
  await dialog.waitFor();
  await page.keyboard.press('Escape');
  await page.locator('.machine:focus').waitFor();
  await page.keyboard.press('Enter');
  await tabTo('Book this machine');
  await page.locator('input[name=name]:focus').waitFor();
  await page.keyboard.type('typed\n');
  await dialog.waitFor({ state: 'detached' });
  expect((await leasesOf(member)).typed.reservations[0].resource_properties).toContain('"n10"');
});

test('on a long calendar, a drag follows the wheel across pages, and rows that cannot be read say so', async () => {
  const { asOperator, admin } = await startSite(['--simulate', 'nodes=250']);
  for (let number = 1; number <= 250; number++)
    await admin.root.ok('POST', '/reservation/v1/os-hosts', { name: `n${number}` });
  const visitor = await asOperator();
  const { page } = visitor;
  await visitor.drag(['n2', 0.5], ['n3', 0.6], async () => {
    await page.mouse.wheel(0, 100 * 40);
    await visitor.sees(/^102 machines for/);
  });
  await visitor.submit('Book', { 'Name of the lease': 'wide' });
  const filters = (await leasesOf(admin)).wide.reservations.map(
    (each) => JSON.parse(each.resource_properties)[2],
  );
  expect(filters).toEqual(Array.from({ length: 102 }, (_, index) => `n${index + 2}`));

  await page.route(/offset=200/, (route) => route.abort());
  await page.locator('.calendar').evaluate((calendar) => calendar.scrollTo(0, calendar.scrollHeight));
  await visitor.sees('Some of these rows cannot be read now');
  await page.getByLabel('Search machines').fill('n1');
  await visitor.sees('111 machines');
  await page.locator('[data-machine=n1]').waitFor();
});
