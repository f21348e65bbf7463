import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { runBerth } from '../support/command.js';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';

async function run(args, files = {}, berth = runBerth) {
  const { dataDir: cwd } = await storageForTest();
  for (const [name, text] of Object.entries(files)) writeFileSync(path.join(cwd, name), text);
  const result = await berth(args, { BERTH_LISTEN: '127.0.0.1:0' }, cwd);
  return { ...result, left: readdirSync(cwd) };
}

// The parser's own refusal, and one that comes after the start has begun, get a real process.
test.each([
  [['serve', '--lisen', 'x'], "unknown option '--lisen'", runBerth],
  [['serve', '--listen', '8770'], "Bad --listen: '8770' is not HOST:PORT"],
  [['serve', '--simulate', 'hosts=two'], "Bad --simulate: 'hosts=two' is not"],
  [['serve', '--simulate', 'nodes=1', '--services', 'placement'], 'needs the baremetal service'],
  [['serve', '--database', 'mysql://user:hunter2@db/x'], 'Bad --database: it is not a postgres:// URL'],
  [['serve', '--auth', 'noauth', '--listen', '192.0.2.1:0'], 'needs a loopback'],
  [['serve', '--data-dir', 'file'], 'it is not a directory', runBerth],
  [['serve', '--config', 'file'], "'colour' is not one of listen,"],
  [['serve', '--config', 'missing'], 'Cannot use the config file missing'],
  [['serve', '--vlan-ranges', '100:200'], "'100:200' is not PHYSNET:FIRST:LAST"],
  [['serve', '--vlan-ranges', 'lab:100:4095'], "'100:4095' is not within 1:4094"],
  [['serve', '--vxlan-ranges', '9:1'], "'9:1' ends before it starts"],
  [['serve', '--tenant-network-types', 'vlan'], 'needs --vlan-ranges'],
  [['serve', '--switches', 'file'], 'Cannot use the switch plan file'],
  [['serve', '--kernel-parameters', 'quiet key="a b"'], "cannot go on a kernel's command line"],
  [['agent'], '--server URL'],
  [['join-token', 'rack-1'], 'clouds.yaml'],
])('%j ends with one line and makes nothing', async (args, message, berth = callBerth) => {
  const { status, stderr, left } = await run(args, { file: 'colour: red\n' }, berth);
  expect({ status, left }).toEqual({ status: 1, left: ['file'] });
  expect(stderr).toMatch(/^berth: [^\n]+\n$/);
  expect(stderr).toContain(message);
});

test('a database that cannot be reached ends with one line, without its password', async () => {
  const { dataDir: emptyDir } = await storageForTest();
  const { stderr } = await run([
    'serve',
    '--database',
    `postgres://user:hunter2@localhost/x?host=${emptyDir}`,
  ]);
  expect(stderr).toMatch(/^berth: Cannot open the PostgreSQL database: [^\n]+\n$/);
  expect(stderr).not.toContain('hunter2');
});

test('the module order check catches an upward import and a side door', async () => {
  const { dataDir: root } = await storageForTest();
  for (const name of ['platform', 'compute', 'agent']) mkdirSync(path.join(root, name));
  writeFileSync(path.join(root, 'platform/a.ts'), "import type { X } from '../compute/index.ts';");
  writeFileSync(
    path.join(root, 'compute/b.ts'),
    "export * from '../platform/a.ts'; import '../platform/index.ts';",
  );
  writeFileSync(path.join(root, 'agent/c.ts'), "await import('../platform/index.ts');");
  const { status, stderr } = spawnSync(process.execPath, ['scripts/check-module-order.js', root], {
    encoding: 'utf8',
  });
  expect(status).toBe(1);
  expect(stderr.replaceAll(`${root}/`, '').trim().split('\n').sort()).toEqual([
    'agent/c.ts: agent may not import from platform',
    'compute/b.ts: ../platform/a.ts goes around platform/index.ts',
    'platform/a.ts: platform may not import from compute',
  ]);
});
