// One real guest's whole life, on two hosts that share no disk. The tests are one story, in order.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { Guest } from './lab/guest.js';
import { eventually } from './lab/lab.js';
import { make, makeNetwork, makePort, Site, show } from './lab/site.js';

const ADDRESS = '192.0.2.10';
const LIVE = { 'os-migrateLive': { host: null, block_migration: 'auto' } };
const CONFIRM = { confirmResize: null };

const site = new Site();
let admin, compute, east, west, overlay, guest, session, snapshotId, addedPort;

const inGuest = (command) => guest.run([command]);
/** Logs in anew, once the guest has booted. */
const afterBoot = (command) => eventually(() => site.ssh(ADDRESS, command));
const guestsOn = (host) => readdirSync(path.join(host.stateDir, 'guests'));

function settled() {
  return eventually(async () => {
    const server = await admin.show(guest.id);
    expect(server['OS-EXT-STS:task_state']).toBeNull();
    return server;
  });
}

async function perform(action, status) {
  await compute.ok('POST', `/servers/${guest.id}/action`, action);
  const server = await settled();
  const { result, traceback } = await admin.lastAction(guest.id);
  expect([server.status, result], traceback).toEqual([status, 'Success']);
}

/** The guest runs on this host, and the other has nothing of it. */
async function expectOnlyOn(host) {
  expect((await admin.show(guest.id))['OS-EXT-SRV-ATTR:host']).toBe(host.name);
  await eventually(async () => {
    for (const each of site.hosts) {
      const expected = each === host ? [1, [guest.id]] : [0, []];
      expect([each.machine.qemuPids().length, guestsOn(each)], each.name).toEqual(expected);
    }
    expect(await show(admin, 'port', guest.port)).toMatchObject({
      status: 'ACTIVE',
      'binding:host_id': host.name,
    });
  });
}

/** The ssh session that was opened after the first boot still counts, and has missed no number. */
async function expectSessionGoesOn() {
  const numbers = () => (session.output.match(/\d+(?=\r?\n)/g) ?? []).map(Number);
  const before = numbers().length;
  await eventually(() => expect(numbers().length, session.output.slice(-200)).toBeGreaterThan(before + 2));
  expect(numbers()).toEqual(numbers().map((_, index) => index + 1));
}

beforeAll(async () => {
  site.wire();
  site.office.ip('link add lan address 02:00:00:00:00:02 up type bridge');
  site.office.ip('address add 192.0.2.1/24 dev lan');
  [east, west] = ['east', 'west'].map((name) => site.addHost(name));
  for (const host of site.hosts) {
    site.office.ip(
      `link add lan-${host.name} up master lan type veth peer name phys netns ${host.machine.name}`,
    );
    host.bridge('physnet1', 'phys');
    host.flags.push('--tunnel-address', host.address);
  }
  await site.open();
  admin = site.admin;
  compute = admin.computeAt('2.91');

  const flat = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
  const lan = await makeNetwork(admin, flat, { cidr: '192.0.2.0/24', enable_dhcp: false });
  overlay = await makeNetwork(admin, {}, { cidr: '10.0.0.0/24', gateway_ip: null });
  const [{ id }] = (await admin.network.ok('GET', '/security-groups?name=default')).security_groups;
  const ssh = { direction: 'ingress', protocol: 'tcp', port_range_min: 22, port_range_max: 22 };
  await make(admin, 'security_group_rule', { security_group_id: id, ...ssh });

  guest = await new Guest(site, admin, 'traveller').create([await makePort(admin, lan, ADDRESS)], {
    host: east,
  });
  await guest.logIn();
  session = guest.spawn(['for n in $(seq 9999); do echo $n; echo $n >> /data/count; sleep 0.5; done']);
});

afterEach(({ task }) => site.explainFailure({ task }));
afterAll(() => site.close());

test('the serial console is a shell, and the log has all that it showed, also after the agent is killed', async () => {
  const open = async () => {
    const request = { remote_console: { protocol: 'serial', type: 'serial' } };
    const reply = await compute.ok('POST', `/servers/${guest.id}/remote-consoles`, request);
    const socket = new WebSocket(site.throughDoor(reply.remote_console.url));
    onTestFinished(() => socket.terminate());
    await once(socket, 'open');
    return socket;
  };
  const multiply = async (socket, factor) => {
    let shown = '';
    socket.on('message', (data) => {
      shown += data;
    });
    socket.send(Buffer.from(`\necho product $((${factor} * 7))\n`));
    await eventually(() => expect(shown).toContain(`product ${factor * 7}`));
  };
  await multiply(await open(), 6);
  await east.stop('SIGKILL');
  await inGuest('echo written without an agent > /dev/console');
  await east.start();
  await multiply(await open(), 9);

  await eventually(async () => {
    const { output } = await compute.ok('POST', `/servers/${guest.id}/action`, { 'os-getConsoleOutput': {} });
    expect(output).toMatch(/Linux version.*product 42.*written without an agent.*product 63/s);
  });
});

test('diagnostics count what the guest has done', async () => {
  const report = await compute.ok('GET', `/servers/${guest.id}/diagnostics`);
  expect(report).toMatchObject({ state: 'running', num_cpus: 1, num_disks: 2, num_nics: 1 });
  const [[cpu], [root], [nic]] = [report.cpu_details, report.disk_details, report.nic_details];
  expect(nic.mac_address).toBe(guest.port.mac_address);
  for (const count of [
    report.uptime,
    cpu.time,
    root.read_bytes,
    root.write_bytes,
    nic.rx_octets,
    nic.tx_octets,
  ]) {
    expect(count).toBeGreaterThan(0);
  }
});

test('a paused guest and a suspended one carry on where they were', async () => {
  await perform({ pause: null }, 'PAUSED');
  await expect(site.office.run([...site.sshTo(ADDRESS, 'ConnectTimeout=1'), 'true'])).rejects.toThrow(
    'timed out',
  );
  await perform({ unpause: null }, 'ACTIVE');
  await expectSessionGoesOn();

  await perform({ suspend: null }, 'SUSPENDED');
  expect(east.machine.qemuPids()).toEqual([]);
  await perform({ resume: null }, 'ACTIVE');
  await expectSessionGoesOn();
});

/** The address that the guest is given on its second interface. */
async function lease() {
  const output = await inGuest('ip link set eth1 up; udhcpc -i eth1 -f -q -n -s /bin/true -T 1 -t 60 2>&1');
  return /lease of (\S+) obtained/.exec(output)?.[1];
}

test('an interface is attached to the running guest', async () => {
  addedPort = await makePort(admin, overlay, '10.0.0.10');
  await compute.ok('POST', `/servers/${guest.id}/os-interface`, {
    interfaceAttachment: { port_id: addedPort.id },
  });
  await eventually(async () =>
    expect(await inGuest('cat /sys/class/net/eth1/address')).toBe(addedPort.mac_address),
  );
  expect(await lease()).toBe('10.0.0.10');
});

test('an aborted live migration leaves the guest running where it was', async () => {
  const tc = (words) => east.machine.run(['tc', ...words.split(' ')]);
  await tc('qdisc add dev mgmt root handle 1: htb default 1');
  await tc('class add dev mgmt parent 1: classid 1:1 htb rate 20mbit');
  await compute.ok('POST', `/servers/${guest.id}/action`, LIVE);
  const { id } = await eventually(async () => {
    const [migration] = (await compute.ok('GET', `/servers/${guest.id}/migrations`)).migrations;
    expect(migration.memory_processed_bytes).toBeGreaterThan(0);
    return migration;
  });
  expect(west.machine.qemuPids()).toHaveLength(1);
  await compute.ok('DELETE', `/servers/${guest.id}/migrations/${id}`);
  expect((await settled()).status).toBe('ACTIVE');
  await tc('qdisc delete dev mgmt root');
  expect(await admin.migrations(guest.id)).toMatchObject([{ status: 'cancelled' }]);
  await expectOnlyOn(east);
  await expectSessionGoesOn();
});

test('a live migration keeps an open ssh connection, and every write to the disk', async () => {
  await perform(LIVE, 'ACTIVE');
  await expectOnlyOn(west);
  await expectSessionGoesOn();
  const written = await inGuest('echo 3 > /proc/sys/vm/drop_caches; cat /data/count');
  expect(written.split('\n').map(Number)).toEqual(written.split('\n').map((_, index) => index + 1));
  expect(await lease()).toBe('10.0.0.10');
});

test('the interface is detached on the new host', async () => {
  await compute.ok('DELETE', `/servers/${guest.id}/os-interface/${addedPort.id}`);
  await eventually(async () => expect((await show(admin, 'port', addedPort)).device_id).toBe(''));
  expect(await inGuest('ls /sys/class/net')).not.toContain('eth1');
  expect(west.machine.linkNames().filter((name) => name.startsWith('tap'))).toHaveLength(1);
});

test('a snapshot is taken while the guest runs', async () => {
  await settled();
  await inGuest('echo before the snapshot > /data/file; sync');
  const reply = await compute.ok('POST', `/servers/${guest.id}/action`, { createImage: { name: 'kept' } });
  snapshotId = reply.image_id;
  await settled();
  expect(await admin.image.ok('GET', `/images/${snapshotId}`)).toMatchObject({
    status: 'active',
    disk_format: 'qcow2',
    virtual_size: 2 ** 30,
  });
  await expectSessionGoesOn();
  await inGuest('echo after the snapshot > /data/file; sync');
  session.kill();
});

const FILE_AND_SIZE = 'cat /data/file; nproc; echo $(($(cat /sys/block/vda/size) >> 21)) GiB';

test('the file survives a resize on the same host', async () => {
  const flavorRef = await admin.makeFlavor({ ram: 160, vcpus: 2, disk: 2 });
  await admin.setService('east', { status: 'disabled' });
  await perform({ resize: { flavorRef } }, 'VERIFY_RESIZE');
  await admin.setService('east', { status: 'enabled' });
  expect(await afterBoot(FILE_AND_SIZE)).toBe('after the snapshot\n2\n2 GiB');
  await perform(CONFIRM, 'ACTIVE');
  await expectOnlyOn(west);
});

test('the file survives a resize to the other host', async () => {
  const flavorRef = await admin.makeFlavor({ ram: 128, disk: 3 });
  await admin.berth.ok('POST', `/servers/${guest.id}/resize`, { resize: { flavorRef, host: 'east' } });
  expect((await settled()).status).toBe('VERIFY_RESIZE');
  expect(await afterBoot(FILE_AND_SIZE)).toBe('after the snapshot\n1\n3 GiB');
  await perform(CONFIRM, 'ACTIVE');
  await expectOnlyOn(east);
});

test("the snapshot has the file, and as a rescue system it can mend the guest's own disk", async () => {
  await perform({ rescue: { rescue_image_ref: snapshotId, adminPass: 'mender' } }, 'RESCUE');
  const password = 'jq -r .admin_pass /mnt/config/openstack/latest/meta_data.json';
  expect(await afterBoot(`cat /data/file; ${password}`)).toBe('before the snapshot\nmender');
  await site.ssh(ADDRESS, 'mount /dev/vdb2 /mnt && echo mended >> /mnt/file && umount /mnt');
  await perform({ unrescue: null }, 'ACTIVE');
});

test('a shelved guest leaves its host, and comes back on the other with its disk', async () => {
  await perform({ shelve: null }, 'SHELVED_OFFLOADED');
  expect([east.machine.qemuPids(), guestsOn(east)]).toEqual([[], []]);
  await perform({ unshelve: { host: 'west' } }, 'ACTIVE');
  expect(await afterBoot('cat /data/file')).toBe('after the snapshot\nmended');
  await expectOnlyOn(west);
});

test('a rebuild gives it the disk of another image', async () => {
  await perform({ rebuild: { imageRef: snapshotId } }, 'ACTIVE');
  expect(await afterBoot('cat /data/file; echo rebuilt > /data/file')).toBe('before the snapshot');
});

test('it is evacuated from a host that is cut off, which destroys its stale copy on its return', async () => {
  await west.stop('SIGKILL');
  site.office.ip('link set lan-west down');
  await admin.setService('west', { forced_down: true });
  await perform({ evacuate: {} }, 'ACTIVE');
  expect(await afterBoot('cat /data/file')).toBe('before the snapshot');
  expect(west.machine.qemuPids()).toHaveLength(1);

  await west.start();
  await expectOnlyOn(east);
});
