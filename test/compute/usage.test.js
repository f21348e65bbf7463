import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_PASSWORD, openCloud, Tenant } from '../support/cloud.js';

const HOUR_MS = 3_600_000;

let cloud;
let admin;
let projectId;
let start;
let ids;

/** Tokens do not last as long as the hours that pass here. */
async function pass(hours) {
  cloud.clock.advance(hours * HOUR_MS);
  admin = await Tenant.logIn(cloud.origin, 'admin', ADMIN_PASSWORD, 'admin');
}

const hoursIn = (hours) => new Date(start + hours * HOUR_MS).toISOString().slice(0, -1);
const period = (from, to) => `start=${hoursIn(from)}&end=${hoursIn(to)}`;
const about = (hours) => expect.closeTo(hours, 0);

beforeAll(async () => {
  cloud = await openCloud();
  admin = cloud.admin;
  const member = await admin.addTenant('member');
  ({ projectId } = member);
  const big = await admin.makeFlavor({ name: 'big', vcpus: 4, ram: 1024, 'OS-FLV-EXT-DATA:ephemeral': 2 });
  start = cloud.clock.now();
  ids = {
    kept: (await member.boot()).id,
    deleted: (await member.boot({ flavorRef: big })).id,
    other: (await admin.boot()).id,
  };
  await admin.boot();
  await pass(10);
  await admin.destroy(ids.deleted);
  await pass(10);
});
afterAll(() => cloud.stop());

const usageIn = async (query) =>
  (await admin.compute.ok('GET', `/os-simple-tenant-usage/${projectId}?${query}`)).tenant_usage;

test('hours count from launch to deletion, within the period and up to now', async () => {
  const usage = await usageIn(period(-5, 100));
  expect(usage).toMatchObject({
    total_hours: about(30),
    total_vcpus_usage: about(60),
    total_local_gb_usage: about(50),
  });
  expect(usage.server_usages.find((each) => each.instance_id === ids.deleted)).toMatchObject({
    state: 'terminated',
    flavor: 'big',
    local_gb: 3,
    hours: about(10),
  });
  expect(await usageIn(period(8, 12))).toMatchObject({ total_hours: about(6) });
  expect((await usageIn(period(11, 12))).server_usages).toMatchObject([
    { instance_id: ids.kept, ended_at: null },
  ]);
  expect(await usageIn(period(-5, -1))).toEqual({});
});

test('pages hold each server once', async () => {
  const seen = [];
  let url = `${admin.compute.baseUrl}/os-simple-tenant-usage?${period(0, 20)}&detailed=1&limit=3`;
  while (url) {
    const page = await admin.compute.ok('GET', url.slice(admin.compute.baseUrl.length));
    seen.push(page.tenant_usages.flatMap((usage) => usage.server_usages.map((each) => each.instance_id)));
    url = page.tenant_usages_links?.[0].href;
  }
  expect(seen.map((page) => page.length)).toEqual([3, 1]);
  expect(new Set(seen.flat()).size).toBe(4);

  const whole = await admin.computeAt('2.39').ok('GET', `/os-simple-tenant-usage?${period(0, 20)}&limit=1`);
  expect(whole.tenant_usages.map((usage) => usage.server_usages)).toEqual([undefined, undefined]);
});

test("a bad period, or another project's marker, is refused", async () => {
  for (const query of [
    period(2, 1),
    period(1, 1),
    'start=yesterday',
    `${period(0, 1)}&marker=${ids.other}`,
  ]) {
    expect((await admin.compute.get(`/os-simple-tenant-usage/${projectId}?${query}`)).status, query).toBe(
      400,
    );
  }
});

test('each hour is weighed by the flavor of its time, and a reverted resize by none', async () => {
  const resize = async (flavorRef, ending) => {
    await admin.act(ids.kept, { resize: { flavorRef } });
    expect((await admin.settled(ids.kept)).status).toBe('VERIFY_RESIZE');
    await admin.act(ids.kept, { [ending]: null });
    await admin.settled(ids.kept);
    await pass(10);
  };
  await resize(await admin.makeFlavor({ vcpus: 3 }), 'confirmResize');
  await resize(await admin.makeFlavor({ vcpus: 8 }), 'revertResize');
  expect(await usageIn(period(15, 100))).toMatchObject({
    total_vcpus_usage: about(5 + 3 * 20),
    server_usages: [{ vcpus: 3 }],
  });
  expect(await usageIn(period(15, 19))).toMatchObject({
    total_vcpus_usage: about(4),
    server_usages: [{ vcpus: 1 }],
  });
});
