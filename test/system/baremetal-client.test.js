import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { cleanEnvironment, serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

test("Debian's openstack client enrols, allocates, deploys and deletes a node, with no compute API served", async () => {
  const storage = await storageForTest();
  await serve(storage, ['--services', 'identity,placement,network,baremetal']);
  const cloudsFile = path.join(storage.dataDir, 'clouds.yaml');
  const env = cleanEnvironment({ OS_CLIENT_CONFIG_FILE: cloudsFile, OS_CLOUD: 'berth' });
  const run = async (line) =>
    (await promisify(execFile)('openstack', ['baremetal', ...line.split(' ')], { env })).stdout;
  const read = async (line) => JSON.parse(await run(`${line} -f json`));

  const node = await read(
    'node create --name n1 --driver fake-hardware --resource-class small --driver-info ipmi_password=open',
  );
  expect(node).toMatchObject({ provision_state: 'enroll', driver_info: { ipmi_password: '******' } });
  const cable = '--local-link-connection switch_info=tor1 --local-link-connection port_id=7';
  expect(
    await read(`port create 52:54:00:00:00:01 --node ${node.uuid} --pxe-enabled false ${cable}`),
  ).toMatchObject({
    pxe_enabled: false,
    local_link_connection: { switch_info: 'tor1', port_id: '7' },
  });
  await run('node manage n1 --wait');
  await run('node provide n1 --wait');
  const allocation = await read('allocation create --resource-class small --wait');
  await run('node deploy n1 --wait');
  expect(await read('node list')).toMatchObject([
    { 'Instance UUID': allocation.uuid, 'Power State': 'power on', 'Provisioning State': 'active' },
  ]);

  await expect(run('node bios setting list n1')).rejects.toThrow(
    'Berth does not support BIOS settings. (HTTP 400)',
  );
  await run('node undeploy n1 --wait');
  await run('node delete n1');
  expect(await read('port list')).toEqual([]);
});
