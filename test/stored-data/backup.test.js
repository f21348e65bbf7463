import { copyFileSync, readdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { backUp } from '../../src/cli/stored-data/backup.ts';
import { BackupDraft } from '../../src/cli/stored-data/backup-draft.ts';
import { Rack } from '../baremetal/support.js';
import { eventually } from '../support/cloud.js';
import { runBerth } from '../support/command.js';
import { storageForTest } from '../support/storage.js';
import {
  backupOf,
  contentsOf,
  filesIn,
  NEVER,
  newPath,
  restoreInto,
  serveFrom,
  startPlace,
} from './support.js';

const withoutDatabase = (files) => Object.entries(files).filter(([name]) => !name.startsWith('berth.db'));

function modesIn(dir) {
  const names = ['.', ...readdirSync(dir, { recursive: true })];
  return new Set(names.map((name) => (statSync(path.join(dir, name)).mode & 0o777).toString(8)));
}

/** Runs the next of the steps each time that the backup has copied an image. */
function afterEachImage(...steps) {
  const { add } = BackupDraft.prototype;
  const spy = vi.spyOn(BackupDraft.prototype, 'add').mockImplementation(async function (name, read) {
    await add.call(this, name, read);
    if (name.includes('/images/')) await steps.shift()?.(path.basename(name));
  });
  onTestFinished(() => spy.mockRestore());
}

test('the commands bring back every row and file of a cloud that is being served', async () => {
  const { place, admin } = await startPlace();
  const server = await admin.boot({ metadata: { note: 'Größe 🙂 \u2028 \n "a" \\' } });
  const node = { driver: 'fake-hardware', driver_info: { password: 'secret' } };
  await new Rack(admin).api.ok('POST', '/nodes', node);
  const makeAggregate = async ({ compute }, name) =>
    (await compute.ok('POST', '/os-aggregates', { aggregate: { name } })).aggregate.id;
  const usedNumber = await makeAggregate(admin, 'gone');
  await admin.compute.ok('DELETE', `/os-aggregates/${usedNumber}`);
  const [backup, target] = [await newPath(), await storageForTest()];
  const run = (command, { dataDir, database = '' }) =>
    runBerth([command, '--data-dir', dataDir, backup], { BERTH_DATABASE: database });

  expect(await run('backup', place)).toMatchObject({ status: 0, stderr: '' });
  expect(await run('restore', target)).toMatchObject({ status: 0, stderr: '' });

  expect(await contentsOf(target)).toEqual(await contentsOf(place));
  expect(withoutDatabase(filesIn(target.dataDir))).toEqual(withoutDatabase(filesIn(place.dataDir)));
  expect(modesIn(backup)).toEqual(new Set(['700', '600']));
  expect(modesIn(target.dataDir)).toEqual(new Set(['700', '600']));
  const restored = await (await serveFrom(target)).logIn();
  expect(await restored.perform(server.id, { 'os-stop': null })).toMatchObject({ status: 'SHUTOFF' });
  expect(await makeAggregate(restored, 'next')).toBeGreaterThan(usedNumber);
});

test('a backup that is made among boots and deletes restores to a cloud in order', async () => {
  const { place, admin } = await startPlace();
  const churn = async () => {
    for (let round = 0; round < 8; round++) await admin.destroy((await admin.boot()).id);
  };
  await admin.boot();
  const [backup] = await Promise.all([backupOf(place), churn(), churn()]);

  const cloud = await serveFrom(await restoreInto(await storageForTest(), backup));
  const restored = await cloud.logIn();
  const servers = async () => (await restored.compute.ok('GET', '/servers/detail')).servers;
  await eventually(async () => (await servers()).every((each) => !each['OS-EXT-STS:task_state'])).toBe(true);
  expect(await servers()).not.toEqual([]);
  expect(await cloud.audit()).toEqual([]);
});

test('a restored cloud takes the word of hosts that have moved on, and destroys no guest', async () => {
  const { place, admin } = await startPlace();
  const [stopped, deleted] = [await admin.boot(), await admin.boot()];
  const target = await restoreInto(await storageForTest(), await backupOf(place));
  await admin.perform(stopped.id, { 'os-stop': null });
  await admin.destroy(deleted.id);
  const later = await admin.boot();
  copyFileSync(...[place, target].map(({ dataDir }) => path.join(dataDir, 'simulated.jsonl')));

  const cloud = await serveFrom(target);
  const restored = await cloud.logIn();
  const statuses = () =>
    Promise.all([stopped, deleted].map(async ({ id }) => (await restored.show(id)).status));
  await eventually(statuses).toEqual(['SHUTOFF', 'ERROR']);
  for (const { id } of [stopped, deleted]) await restored.destroy(id);
  expect(await restored.guestsOn('h1')).toMatchObject([{ id: later.id, state: 'running' }]);
  expect(await cloud.audit()).toEqual([]);
});

test('a backup has the images of its snapshot, whatever comes and goes while it copies', async () => {
  const { place, admin } = await startPlace();
  const remove = (id) => admin.image.ok('DELETE', `/images/${id}`);
  let rivals;
  let kept;
  afterEachImage(
    async (copied) => {
      await remove(copied);
      rivals = [await admin.makeImage(), await admin.makeImage()];
    },
    // This is inside a snapshot, which the other rival is part of.
    async (copied) => {
      kept = copied;
      await remove(rivals.find((id) => id !== copied));
    },
  );
  const target = await restoreInto(await storageForTest(), await backupOf(place));
  expect(readdirSync(path.join(target.dataDir, 'images'))).toEqual([kept]);
  expect((await contentsOf(target)).images.map((row) => JSON.parse(row).id)).toEqual([kept]);
});

test('a backup that cannot be whole leaves nothing', async () => {
  const { place, admin } = await startPlace();
  const target = await newPath();
  const parent = path.dirname(target);
  const refusalOf = (from, to, signal = NEVER) => expect(backUp(from, to, signal)).rejects;

  await refusalOf(place, parent).toThrow('exists already');
  await refusalOf(place, path.join(target, 'below')).toThrow('there is no directory');
  await refusalOf({ ...place, dataDir: target }, target).toThrow('there is no data directory');
  await refusalOf(await storageForTest(), target).toThrow(/there is none|no tables of Berth/);
  await refusalOf(place, target, AbortSignal.abort()).toThrow('aborted');
  const image = path.join(place.dataDir, 'images', admin.usual.imageRef);
  rmSync(image);
  await refusalOf(place, target).toThrow(`${image} is missing`);
  expect(readdirSync(parent)).toEqual([]);
});
