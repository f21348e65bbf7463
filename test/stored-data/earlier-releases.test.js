// Each folder of `releases` is a cloud as that release stored it. If one of these fails, mend the migration.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { FIXTURE_PASSWORD, logIn, User } from '../../scripts/release-fixture/user.js';
import { Secrets } from '../../src/baremetal/nodes/secrets.ts';
import { copyToPostgres } from '../../src/cli/stored-data/copy.ts';
import { HOUR_MS } from '../../src/platform/index.ts';
import { TestClock } from '../support/clock.js';
import { eventually } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';
import { log, query, RELEASES, restoreInto, serveFrom } from './support.js';

async function statusOf(user, url) {
  const reply = await user.read(url).catch((error) => {
    if (!error.message.includes(': 404 ')) throw error;
    return { gone: { status: 'gone' } };
  });
  return Object.values(reply)[0].status;
}

describe.each(readdirSync(RELEASES))('what release %s stored', (release) => {
  const unpacked = (name) => gunzipSync(readFileSync(path.join(RELEASES, release, name)));
  const backup = path.join(RELEASES, release, 'backup');
  const { madeAt, token, replies, unfinished, servers, leases } = JSON.parse(unpacked('facts.json.gz'));

  /** PostgreSQL gets the old schema too, and is migrated as it is opened. */
  async function placeWithItsDatabase() {
    const place = await storageForTest();
    cpSync(path.join(backup, 'data'), place.dataDir, { recursive: true });
    writeFileSync(path.join(place.dataDir, 'berth.db'), unpacked('berth.db.gz'));
    if (place.database) await copyToPostgres(place.dataDir, place.database, log);
    return place;
  }

  async function carryOn(place) {
    const clock = new TestClock();
    clock.advance(madeAt - Date.now());
    const cloud = await serveFrom(place, { clock });
    const admin = new User(cloud.origin, token);
    for (const url of unfinished.building) await eventually(() => statusOf(admin, url)).toBe('ACTIVE');
    for (const url of unfinished.deleting) await eventually(() => statusOf(admin, url)).toBe('gone');
    for (const [url, reply] of Object.entries(replies)) {
      expect({ url, reply: await admin.read(url) }).toMatchObject({ url, reply });
    }
    expect(await cloud.audit()).toEqual([]);
    return cloud;
  }

  test('its database opens, reads as it did, and its unfinished work ends', async () => {
    const place = await placeWithItsDatabase();
    expect(await query(place, "select id from operations where status = 'running'")).toHaveLength(3);
    const cloud = await carryOn(place);

    const [node] = await query(place, "select id, secrets from nodes where name = 'spare'");
    const info = new Secrets(place.dataDir).reveal({ ...node, driver_info: {} });
    expect(info).toEqual({ bmc_password: FIXTURE_PASSWORD });

    cloud.clock.advance(25 * HOUR_MS);
    const lab = await logIn(cloud.origin, 'lab');
    await lab.call('POST', `${servers.resized}/action`, { revertResize: null });
    await lab.call('POST', `${servers.shelved}/action`, { unshelve: null });
    await lab.call('POST', `${servers.stopped}/action`, { 'os-start': null });
    for (const url of Object.values(servers)) await eventually(() => statusOf(lab, url)).toBe('ACTIVE');
    await eventually(() => statusOf(lab, leases.running)).toBe('TERMINATED');
    await eventually(() => statusOf(lab, leases.pending)).toBe('ACTIVE');
    expect(await statusOf(lab, leases.tenant)).toBe('gone');
    expect(await cloud.audit()).toEqual([]);
  });

  test('its backup restores', async () => {
    await carryOn(await restoreInto(await storageForTest(), backup));
  });
});
