import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, inject, test } from 'vitest';
import { backUp } from '../../src/cli/stored-data/backup.ts';
import { openBackup } from '../../src/cli/stored-data/open-backup.ts';
import { restore } from '../../src/cli/stored-data/restore.ts';
import { storageForTest } from '../support/storage.js';
import { contentsOf, filesIn, log, NEVER, newPath, RELEASES, restoreInto, serveFrom } from './support.js';

const WHOLE = path.join(RELEASES, '0.1.0', 'backup');
const [IMAGE] = readdirSync(path.join(WHOLE, 'data/images'));

function edit(dir, name, changed) {
  const file = path.join(dir, name);
  writeFileSync(file, changed(readFileSync(file, 'latin1')), 'latin1');
}

/** So that the checksums are right, and something further on must object. */
function sumAgain(dir) {
  const sums = Object.entries(filesIn(dir)).filter(([name]) => name !== 'SHA256SUMS');
  writeFileSync(path.join(dir, 'SHA256SUMS'), sums.map(([name, sum]) => `${sum}  ${name}\n`).join(''));
}

function editPages(dir, changed) {
  const file = path.join(dir, 'database.jsonl.gz');
  const pages = gunzipSync(readFileSync(file)).toString().trimEnd().split('\n').map(JSON.parse);
  writeFileSync(
    file,
    gzipSync(
      pages
        .flatMap(changed)
        .map((page) => `${JSON.stringify(page)}\n`)
        .join(''),
    ),
  );
  sumAgain(dir);
}

const DAMAGES = [
  ['is not a backup', (dir) => rmSync(path.join(dir, 'manifest.json'))],
  ['manifest.json is not JSON', (dir) => truncateSync(path.join(dir, 'manifest.json'), 40)],
  ['manifest.json does not have its checksum', (dir) => edit(dir, 'manifest.json', (text) => `${text} `)],
  ['it lacks SHA256SUMS', (dir) => rmSync(path.join(dir, 'SHA256SUMS'))],
  ['line 1 of SHA256SUMS', (dir) => truncateSync(path.join(dir, 'SHA256SUMS'), 30)],
  ['does not list manifest.json', (dir) => edit(dir, 'SHA256SUMS', (text) => text.split('\n')[0])],
  ['which no backup has', (dir) => edit(dir, 'SHA256SUMS', (text) => text.replace('data/', 'data/../'))],
  ['database.jsonl.gz does not have', (dir) => truncateSync(path.join(dir, 'database.jsonl.gz'), 9000)],
  ['it lacks data/bmc.key', (dir) => rmSync(path.join(dir, 'data/bmc.key'))],
  [`${IMAGE} does not have`, (dir) => edit(dir, `data/images/${IMAGE}`, (text) => `?${text.slice(1)}`)],
  ['data/openrc does not have', (dir) => truncateSync(path.join(dir, 'data/openrc'))],
  [
    'newer release of Berth (it has format 2)',
    (dir) => edit(dir, 'manifest.json', (text) => text.replace('"format": 1', '"format": 2')),
  ],
  [
    'The backup is from a newer release of Berth (it has baremetal migration 999)',
    (dir) => {
      edit(dir, 'manifest.json', (text) => text.replace(/("baremetal",\s+"number": )1/, '$1999'));
      sumAgain(dir);
    },
  ],
  [
    /refers to one that images lacks|violates foreign key/,
    (dir) => editPages(dir, (page) => (page.table === 'images' ? { ...page, rows: [] } : page)),
  ],
  [
    'the table key_pairs does not read back',
    (dir) => editPages(dir, (page) => (page.table === 'key_pairs' ? [] : page)),
  ],
];

async function expectEmpty({ dataDir, database }) {
  expect(readdirSync(dataDir)).toEqual([]);
  if (database) expect(await contentsOf({ dataDir, database })).toEqual({});
}

test('a backup that is damaged or newer is refused, and the target stays empty', async () => {
  const [target, backup] = [await storageForTest(), await newPath()];
  for (const [reason, damage] of DAMAGES) {
    rmSync(backup, { recursive: true, force: true });
    cpSync(WHOLE, backup, { recursive: true });
    damage(backup);
    await expect(restoreInto(target, backup)).rejects.toThrow(reason);
    await expectEmpty(target);
  }
  await expect(restoreInto(target, `${backup}s`)).rejects.toThrow('there is no');
  await expect(restoreInto(target, path.join(backup, 'SHA256SUMS'))).rejects.toThrow('is not a backup');

  const unmade = { ...target, dataDir: path.join(target.dataDir, 'new') };
  await expect(restoreInto(unmade, WHOLE, AbortSignal.abort())).rejects.toThrow('aborted');
  await expectEmpty(target);
});

test('a target that is in use or holds data is refused and left alone', async () => {
  const target = await storageForTest();
  mkdirSync(path.join(target.dataDir, 'lost+found'));
  await restoreInto(target, WHOLE);
  const before = [await contentsOf(target, []), filesIn(target.dataDir)];
  await expect(restoreInto(target, WHOLE)).rejects.toThrow('is not empty: it has');

  if (inject('postgresSocketDir')) {
    const elsewhere = { ...target, dataDir: await newPath('data') };
    await expect(restoreInto(elsewhere, WHOLE)).rejects.toThrow('The target database is not empty');
    expect(existsSync(elsewhere.dataDir)).toBe(false);
  }
  expect([await contentsOf(target, []), filesIn(target.dataDir)]).toEqual(before);
});

test('a directory in which a restore was killed is refused by every command', async () => {
  const [target, killed] = [await storageForTest(), await storageForTest()];
  const backup = await openBackup(WHOLE, NEVER);
  const copyFile = async (...args) => {
    await backup.copyFile(...args);
    cpSync(target.dataDir, killed.dataDir, { recursive: true });
    throw new Error('This is as far as it came.');
  };
  await expect(restore({ ...backup, copyFile }, target, log)).rejects.toThrow('as far as');

  await expect(serveFrom(killed)).rejects.toThrow('has not finished');
  await expect(restoreInto(killed, WHOLE)).rejects.toThrow('has not finished');
  await expect(backUp(killed, await newPath(), NEVER)).rejects.toThrow('has not finished');
});
