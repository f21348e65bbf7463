import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { DAY, HOUR, instances, iso, machines, startSite } from './support.js';

test("the site's limits bind leases, changes and slots, and a project can be given its own", async () => {
  const limits = { maxLengthMs: 4 * HOUR, maxLeadMs: DAY, maxMachines: 2 };
  const { site, admin, alice } = await startSite({ nodes: 6, settings: { limits } });
  const refusal = async (reply) => {
    const { status, body } = await reply;
    expect(status).toBe(403);
    return body.error_message;
  };
  expect(await refusal(alice.ask(1, 6))).toBe("The lease would last 5h, and the project's limit is 4h.");
  expect(await refusal(alice.ask(25, 26))).toMatch(/at most 1d ahead/);
  const replies = await Promise.all([1, 2, 3, 4].map(() => alice.ask(1, 3)));
  expect(replies.map(({ status }) => status).sort()).toEqual([201, 201, 403, 403]);
  const lease = await alice.book(3, 4, machines(1, { max: 6 }));
  expect(await alice.machinesOf(lease)).toHaveLength(2);
  expect(await refusal(alice.change(lease, { extend_by: '4h' }))).toMatch(/would last 5h/);
  expect(await refusal(alice.change(lease, { start_date: site.date(2) }))).toMatch(
    /would hold 3 machines at once/,
  );
  expect(await refusal(alice.resize(lease, { min: 3 }))).toMatch(/its limit is 2/);

  expect(await alice.slots({ duration: '2h', limit: 1 })).toEqual([
    { start: iso(site.at(4)), end: iso(site.at(6)) },
  ]);
  expect((await alice.berth.ok('GET', '/slots?duration=1h&count=3')).reason).toMatch(/2 machines at once/);

  const path = `/lease-limits/${alice.tenant.projectId}`;
  const own = { max_length: 'unlimited', max_machines: 5 };
  expect((await alice.berth.put(path, { lease_limits: own })).status).toBe(403);
  expect((await admin.berth.put(path, { lease_limits: { max_lead: 'soon' } })).status).toBe(400);
  const fraction = await admin.berth.put(path, { lease_limits: { max_machines: 1.5 } });
  expect(JSON.stringify(fraction.body)).toMatch(/max_machines.*a whole number/);
  await admin.berth.ok('PUT', path, { lease_limits: own });
  expect((await alice.berth.ok('GET', path)).lease_limits).toMatchObject({ ...own, max_lead: '1d' });
  const long = await alice.book(1, 48, machines(3));
  await admin.berth.ok('DELETE', path);
  expect((await alice.change(long, { end_date: site.date(40) })).status).toBe(200);
});

test('usage is in machine-hours of what was really held, as JSON or as CSV with no formulas', async () => {
  const { site, admin, alice } = await startSite({ hosts: 4 });
  const bob = await site.addMember('bob');
  const names = ['=HYPERLINK("http://192.0.2.1","x")', ' @SUM(1);+2\n-3'];
  const whole = await alice.book(0, 4, machines(2), { name: names[0] });
  const part = await bob.book(0, 2, instances(2), { name: names[1] });
  await alice.book(9, 10);
  await site.travelTo(0);
  await bob.until(part, 'ACTIVE');
  await alice.until(whole, 'ACTIVE');
  await site.travelTo(1);
  await alice.resize(whole, { min: 1, max: 1 });
  await site.travelTo(3);
  await alice.api.ok('DELETE', `/leases/${whole.id}`);
  await bob.until(part, 'TERMINATED');

  const hours = async (who, query = '') => {
    const { projects } = (await who.berth.ok('GET', `/lease-usage${query}`)).lease_usage;
    return Object.fromEntries(
      projects.map((each) => [each.project_id, Math.round(each.machine_hours * 10) / 10]),
    );
  };
  const [hers, his] = [alice, bob].map(({ tenant }) => tenant.projectId);
  expect(await hours(admin)).toEqual({ [hers]: 4, [his]: 1 });
  expect(await hours(admin, `?start=${iso(site.at(1.5))}&end=${iso(site.at(2.5))}`)).toEqual({
    [hers]: 1,
    [his]: 0.3,
  });
  expect(await hours(alice)).toEqual({ [hers]: 4 });
  expect((await alice.berth.get(`/lease-usage?project_id=${his}`)).status).toBe(403);
  expect((await admin.berth.get('/lease-usage?project_id=bob')).status).toBe(404);

  const { headers, body } = await admin.berth.get('/lease-usage?format=csv');
  expect(headers.get('content-type')).toBe('text/csv; charset=utf-8');
  const cells = parse(body, { columns: true }).map((row) => row.lease_name);
  expect(cells.sort()).toEqual(["' @SUM(1);'+2\n'-3", `'${names[0]}`]);
});
