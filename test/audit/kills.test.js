import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { launch } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

const TRIAL = fileURLToPath(new URL('../../bench/kills.js', import.meta.url));

test('kill -9 under mixed load loses no request, and leaves the audit clean', {
  timeout: 240_000,
}, async () => {
  const { dataDir, database = '' } = await storageForTest();
  const args = [TRIAL, '--kills', '3', '--seed', '1', '--database', database];
  const { status, stdout, stderr } = await launch(process.execPath, args, { env: { TMPDIR: dataDir } }).ended;
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toContain('Kills: 3 under load');
  expect(stdout).toMatch(/^Requests acknowledged: [1-9]/m);
  expect(stdout).toMatch(/^Faults: 0$/m);
});
