import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { SIMULATED_HOST } from '../../src/agent/index.ts';
import { Client } from '../support/client.js';
import { startCloud } from '../support/cloud.js';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';

/** With nothing on PATH, no check reaches the kernel of the machine that runs the tests. */
async function doctor(...args) {
  const { status, stdout } = await callBerth(['doctor', ...args, '--json'], { PATH: '/nonexistent' });
  const { ok, checks } = JSON.parse(stdout);
  return { status, ok, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

const failed = (words) => ({
  status: 'failed',
  detail: expect.stringContaining(words),
  remedy: expect.stringMatching(/\w/),
});

test('it goes on past a failure, skips what depends on it, and makes no state directory', async () => {
  const { dataDir } = await storageForTest();
  const options = ['--qemu-user', 'no-such-user', '--clean-timeout', '5', '--gateway', '--ipxe-dir', dataDir];
  expect(await doctor('host', '--state-dir', path.join(dataDir, 'state'), ...options)).toMatchObject({
    status: 1,
    ok: false,
    programs: { status: expect.stringMatching(/failed|skipped/) },
    accounts: failed('no-such-user'),
    accelerator: { status: 'skipped' },
    nftables: { status: 'skipped' },
    'PCI devices': failed('--clean-timeout needs --clean-command'),
    iPXE: { status: 'warning', detail: expect.stringContaining('undionly.kpxe') },
    'state directory': { status: 'ok' },
    'control plane': { status: 'skipped' },
  });
  expect(readdirSync(dataDir)).toEqual([]);
});

test('each check is one line, and a failure says what to do', async () => {
  const { dataDir } = await storageForTest();
  const file = path.join(dataDir, 'two\nlines');
  writeFileSync(file, '');
  const { stdout } = await callBerth(['doctor'], { PATH: '/nonexistent', BERTH_STATE_DIR: `${file}/state` });
  const [lines, summary] = stdout.trim().split('\n\n');
  expect(lines.split('\n').filter((line) => !/^(ok {2}|WARN|FAIL|skip) {2}\w/.test(line))).toEqual([]);
  expect(lines).toMatch(/^FAIL {2}state directory .* is not a directory\. To mend: Give --state-dir/m);
  expect(summary).toMatch(/^\d+ ok, 0 warnings, \d+ failed, \d+ skipped\.$/);
});

test("it tries the host's credential at the control plane", async () => {
  const { origin, admin, restart } = await startCloud({ hosts: 0 });
  const stateDir = path.join((await storageForTest()).dataDir, 'state');
  const check = (...args) => doctor('--state-dir', stateDir, '--server', origin, ...args);
  const { token } = (await admin.berth.ok('POST', '/join-tokens', { join_token: { host: 'rack1' } }))
    .join_token;

  const unknown = { status: 'ok', detail: expect.stringContaining('does not know this host') };
  expect(await check()).toMatchObject({ credential: failed('not joined'), 'control plane': unknown });
  expect(await check('--join', token)).toMatchObject({ credential: { status: 'ok' } });

  // The token is still unused.
  const secret = 's'.repeat(64);
  const joining = new Client(origin, { authorization: `Bearer ${token}` });
  await joining.ok('POST', '/berth/v1/agent/join', { secret, host: SIMULATED_HOST });
  mkdirSync(stateDir, { mode: 0o700 });
  const joined = { hostName: 'rack1', tokenDigest: '' };
  writeFileSync(path.join(stateDir, 'credential.json'), JSON.stringify({ secret, joined }));
  expect((await check())['control plane'].detail).toContain("takes this host's credential");

  await restart(async () => expect(await check()).toMatchObject({ 'control plane': failed('ECONNREFUSED') }));
  await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('rack1')).id}`);
  expect(await check()).toMatchObject({ 'control plane': failed('refused this host') });
});
