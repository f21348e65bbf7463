import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Tenant } from '../support/cloud.js';
import { cleanEnvironment, launch } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

test("after npm start, Debian's openstack client takes a server through its life with only clouds.yaml", async () => {
  const { dataDir } = await storageForTest();
  const berth = launch('npm', ['start'], { env: { BERTH_DATA_DIR: dataDir, BERTH_LISTEN: '127.0.0.1:0' } });
  const [, cloudsFile, suggested] = await berth.printed(
    /export OS_CLIENT_CONFIG_FILE='(.+)' OS_CLOUD=berth\n {2}openstack (.+)\n/,
  );

  const env = cleanEnvironment({ OS_CLIENT_CONFIG_FILE: cloudsFile, OS_CLOUD: 'berth' });
  const run = async (line, ...more) =>
    (await promisify(execFile)('openstack', [...line.split(' '), ...more], { env })).stdout;
  const read = async (line, ...more) => JSON.parse(await run(line, ...more, '-f', 'json'));
  const status = () => expect.poll(async () => (await read('server show vm')).status, { timeout: 60_000 });

  await run(suggested);
  await run('server delete --wait first');

  const disk = path.join(dataDir, 'disk.raw');
  writeFileSync(disk, Buffer.alloc(1024 * 1024));
  await run('image create blank --disk-format raw --file', disk);
  await run('flavor create small --vcpus 2 --ram 256 --disk 1');
  await run('network create lab');
  await run('subnet create lab --network lab --subnet-range 198.51.100.0/24');
  const server = await read('server create vm --image blank --flavor small --network lab --wait');
  expect(server.status).toBe('ACTIVE');
  expect(await read('port list')).toMatchObject([{ Status: 'ACTIVE' }]);
  expect(await read('port list --server vm')).toHaveLength(1);
  expect(await read('hypervisor show', server['OS-EXT-SRV-ATTR:host'])).toMatchObject({ vcpus_used: 2 });

  await run('server stop vm');
  await status().toBe('SHUTOFF');
  await run('server start vm');
  await status().toBe('ACTIVE');
  await run('server reboot --hard --wait vm');
  expect(await run('console log show vm')).toContain('boot 3');
  expect((await read('server event list vm')).map((event) => event.Action)).toEqual([
    'reboot',
    'start',
    'stop',
    'create',
  ]);
  await run('server delete --wait vm');

  const onHost =
    'server create vm --os-compute-api-version 2.74 --image blank --flavor small --network lab --host';
  await expect(run(onHost, 'h9')).rejects.toThrow('Compute host h9 could not be found');
  expect([await read('server list'), await read('port list')]).toEqual([[], []]);
  const { auth_url: url, password } = parse(readFileSync(cloudsFile, 'utf8')).clouds.berth.auth;
  await (await Tenant.logIn(new URL(url).origin, 'admin', password, 'admin')).expectNothingLeft();
});
