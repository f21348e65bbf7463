// The whole product with a real guest, driven by Debian's `openstack` client. The tests are one story, in order.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { OWN_GROUP } from '../../src/agent/network/links.ts';
import { BERTH, becomesReady, eventually, killChild, Lab, processStatus } from './lab/lab.js';
import { endServices } from './lab/services.js';

const LISTEN = '198.51.100.1:8770';

const lab = new Lab();
const dataDir = lab.path('data');
const stateDir = lab.path('state');
let controlPlane;
let agent;
let linksAtFirst;
let address;
let bootId;

async function startControlPlane() {
  controlPlane = lab.office.spawn([...BERTH, 'serve', '--listen', LISTEN, '--data-dir', dataDir]);
  const check = `process.exitCode = (await fetch('http://${LISTEN}/healthz')).ok ? 0 : 1`;
  await becomesReady(controlPlane, () =>
    lab.office.run([process.execPath, '--input-type=module', '--eval', check]),
  );
}

const connections = () => agent.output.split('Connected to').length - 1;

async function startAgent(...args) {
  const settings = ['--server', `http://${LISTEN}`, '--state-dir', stateDir, '--bridge', 'physnet1=br-phys'];
  agent = lab.host.spawn([...BERTH, 'agent', ...settings, ...args]);
  await becomesReady(agent, () => expect(connections(), agent.output).toBe(1));
}

/** Takes the words of one command, then any arguments that may hold spaces. */
function openstack(command, ...args) {
  const env = { OS_CLIENT_CONFIG_FILE: path.join(dataDir, 'clouds.yaml'), OS_CLOUD: 'berth' };
  return lab.office.run(['openstack', ...command.split(' '), ...args], env);
}

const json = async (command) => JSON.parse(await openstack(`${command} -f json`));

/** Waits until the server has the status, with no work pending. */
function serverBecomes(status) {
  return eventually(async () => {
    expect(await json('server show web')).toMatchObject({ status, 'OS-EXT-STS:task_state': null });
  });
}

async function expectNewBoot() {
  await serverBecomes('ACTIVE');
  const previous = bootId;
  bootId = await lab.bootId(address);
  expect(bootId).not.toBe(previous);
}

beforeAll(async () => {
  lab.wire();
  linksAtFirst = lab.host.linkNames();
  await startControlPlane();
  await startAgent('--join', await lab.office.run([...BERTH, 'join-token', 'rack1', '--data-dir', dataDir]));
});

afterEach(({ task }) => {
  if (task.result.state !== 'fail') return;
  console.error(`Control plane:\n${controlPlane.output.slice(-4000)}\nAgent:\n${agent.output.slice(-4000)}`);
});

afterAll(() => lab.close());

test('a server boots to ACTIVE with exactly one ACTIVE port', async () => {
  const provider = '--provider-network-type flat --provider-physical-network physnet1';
  const pool = '--allocation-pool start=192.0.2.10,end=192.0.2.99';
  await Promise.all([
    openstack('image create tiny --disk-format qcow2 --container-format bare --file', lab.buildGuestImage()),
    openstack('flavor create small --vcpus 1 --ram 128 --disk 1'),
    openstack('keypair create lab --public-key', lab.makeKey()),
    openstack(`network create lan ${provider}`),
    openstack('security group rule create default --protocol tcp --dst-port 22'),
  ]);
  await openstack(`subnet create lan --network lan --subnet-range 192.0.2.0/24 ${pool}`);
  writeFileSync(lab.path('user-data'), '#!/bin/sh\necho "user data ran on $(hostname)" > /tmp/proof\n');
  const create = 'server create web --image tiny --flavor small --network lan --key-name lab --user-data';
  await openstack(create, lab.path('user-data'));
  await serverBecomes('ACTIVE');

  const ports = await json('port list');
  expect(ports).toMatchObject([{ Status: 'ACTIVE' }]);
  address = ports[0]['Fixed IP Addresses'][0].ip_address;
});

test("ssh to the port's address logs in with the key pair, and the user data has run", async () => {
  bootId = await lab.bootId(address);
  expect(await lab.ssh(address, 'cat /tmp/proof')).toMatch(/^user data ran on web\b/);
});

test('the console log shows the boot', async () => {
  expect(await openstack('console log show web')).toMatch(/Linux version.*Berth guest is ready/s);
});

test("QEMU is sandboxed and not root, and its account cannot read the agent's credential", async () => {
  const [qemu, ...others] = lab.host.qemuPids().map(processStatus);
  expect(others).toEqual([]);
  expect(qemu).toMatchObject({ Seccomp: '2', Groups: '' });
  const [uids, gids] = [qemu.Uid.split('\t'), qemu.Gid.split('\t')];
  expect([...uids, ...gids]).not.toContain('0');

  const credential = path.join(stateDir, 'credential.json');
  expect(readFileSync(credential, 'utf8')).not.toBe('');
  const asQemu = ['setpriv', '--reuid', uids[0], '--regid', gids[0], '--clear-groups'];
  // From inside the directory, so that the lab's own private directory is not what refuses.
  const read = ['env', '--chdir', stateDir, ...asQemu, 'cat', path.basename(credential)];
  await expect(lab.host.run(read)).rejects.toThrow('credential.json: Permission denied');
});

test('the guest runs on through kill -9 of the agent and of the control plane', async () => {
  await killChild(agent);
  expect(await lab.bootId(address)).toBe(bootId);
  await startAgent();

  await killChild(controlPlane);
  expect(await lab.bootId(address)).toBe(bootId);
  await startControlPlane();
  await eventually(() => expect(connections()).toBe(2));

  await serverBecomes('ACTIVE');
  expect(await lab.bootId(address)).toBe(bootId);
});

test('stop, start and reboot act on the real guest', async () => {
  await openstack('server stop web');
  await serverBecomes('SHUTOFF');
  expect(lab.host.qemuPids()).toEqual([]);
  expect(await openstack('console log show web')).toContain('Berth guest is shutting down');

  await openstack('server start web');
  await expectNewBoot();
  await openstack('server reboot web');
  await expectNewBoot();
});

test('the guest comes back after a reboot of its host', async () => {
  await killChild(agent);
  process.kill(lab.host.qemuPids()[0], 'SIGKILL');
  await eventually(() => expect(lab.host.qemuPids()).toEqual([]));
  endServices(stateDir);
  await lab.host.run(['nft', 'flush', 'ruleset']);
  lab.host.ip(`link delete group ${OWN_GROUP}`);
  expect(lab.host.linkNames()).toEqual(linksAtFirst);
  await startAgent();
  await expectNewBoot();
});

test('a guest that powers itself off reads SHUTOFF', async () => {
  await lab.ssh(address, 'poweroff');
  await serverBecomes('SHUTOFF');
  await openstack('server start web');
  await serverBecomes('ACTIVE');
  expect(lab.host.qemuPids()).toHaveLength(1);
});

test('delete leaves no process, interface, disk or port', async () => {
  await openstack('network create private');
  await openstack('subnet create private --network private --subnet-range 10.0.0.0/24');
  await openstack('server create inner --image tiny --flavor small --network private');
  await eventually(() => expect(lab.host.qemuPids()).toHaveLength(2));
  expect(lab.host.linkNames().filter((name) => name.startsWith('brb'))).toHaveLength(2);

  await openstack('server delete web inner');
  await eventually(async () => expect(await json('server list')).toEqual([]));
  expect(await json('port list')).toEqual([]);
  expect(lab.host.qemuPids()).toEqual([]);
  await eventually(() => expect(lab.host.linkNames()).toEqual(linksAtFirst));
  expect(readdirSync(path.join(stateDir, 'guests'))).toEqual([]);
});
