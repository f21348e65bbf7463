import { expect, test } from 'vitest';
import { HOUR, iso, named, startSite, where } from './support.js';

test('slices of the calendar add up to the whole, past bookings included', async () => {
  const { site, alice } = await startSite({
    nodes: 12,
    properties: { n2: { rack: 'r1' }, n11: { rack: 'r1' } },
  });
  const ended = await alice.book('now', 1, named('n7'));
  await alice.book(2, 3, named('n11'));
  await alice.until(ended, 'ACTIVE');
  await site.travelTo(1.5);
  await alice.until(ended, 'TERMINATED');
  const period = { start: iso(site.at(0) - HOUR), end: iso(site.at(4)) };
  const read = async (query) =>
    (await alice.berth.ok('GET', `/calendar?${new URLSearchParams({ ...period, ...query })}`)).calendar;

  const whole = await read({});
  expect(whole.resources.filter(({ bookings }) => bookings.length > 0)).toMatchObject([
    { name: 'n7' },
    { name: 'n11' },
  ]);
  const slices = await Promise.all([0, 5, 10, 15].map((offset) => read({ offset, limit: 5 })));
  expect(slices.map(({ count }) => count)).toEqual([12, 12, 12, 12]);
  expect(slices.flatMap(({ resources }) => resources)).toEqual(whole.resources);

  expect(await read({ name: 'N1', limit: 1 })).toMatchObject({ count: 4, resources: [{ name: 'n1' }] });
  expect(await read({ name: 'n1', resource_properties: where('rack', 'r1') })).toMatchObject({ count: 1 });
  await site.admin.api.ok('DELETE', `/os-hosts/${whole.resources[2].id}`);
  await site.enrol('n3');
  const third = async (query) => (await read({ offset: 2, limit: 1, ...query })).resources[0].name;
  expect([await third({}), await third({ sort: 'name' })]).toEqual(['n4', 'n3']);
  expect((await alice.berth.get('/calendar?offset=-1')).status).toBe(400);
});
