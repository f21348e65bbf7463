import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HttpClient } from '../../src/cli/client/http-client.ts';
import { startControlPlane } from '../../src/cli/control-plane/control-plane.ts';
import { RedfishEmulator } from '../baremetal/redfish-emulator.js';
import { startRack } from '../baremetal/support.js';
import { TestClock } from '../support/clock.js';
import { callBerth } from '../support/in-process.js';
import { freshStorage } from '../support/storage.js';

const SECRET = 'hush-Hush';
const HEADER = 'name,driver,password,mac,class,cpus,ram gb,disk,gpu model';
const RACK = [
  HEADER,
  `a1,fake,${SECRET},52:54:00:00:00:01,gpu,64,256,900,H100`,
  `a2,fake,${SECRET},52:54:00:00:00:02,gpu,32,512,900,H100`,
];
const NO_VIRTUAL_RESOURCES = { 'resources:VCPU': '0', 'resources:MEMORY_MB': '0', 'resources:DISK_GB': '0' };

const edited = (from, to) => RACK.map((line) => line.replace(from, to));

async function startBmc() {
  const bmc = await RedfishEmulator.start();
  onTestFinished(() => bmc.stop());
  return bmc;
}

async function startSite(simulatedNodes = 0, options = {}) {
  const site = await startRack(simulatedNodes, options);
  const { dataDir, rack, admin } = site;
  const berthNode = (...args) => callBerth(['node', ...args, '--data-dir', dataDir], {}, dataDir);
  return {
    ...site,
    berthNode,
    async importLines(lines, ...flags) {
      writeFileSync(path.join(dataDir, 'rack.csv'), lines.join('\n'));
      const result = await berthNode('import', 'rack.csv', ...flags);
      expect(result.stdout + result.stderr).not.toContain(SECRET);
      return result;
    },
    portsOf: async (name) => (await rack.api.ok('GET', `/ports/detail?node=${name}`)).ports,
    async flavor(name) {
      return (await admin.compute.ok('GET', '/flavors/detail')).flavors.find((each) => each.name === name);
    },
  };
}

test('a rack becomes available, with its flavor, and a second run changes nothing', async () => {
  const { importLines, rack, admin, portsOf, flavor, berthNode } = await startSite();
  const lines = [
    `${RACK[0]},physnet,switch,switch port,boot mode,root device,traits,owner`,
    `${RACK[1]},physnet1,tor1,Eth1/1,UEFI,sda,custom_fast,Admin`,
    RACK[2],
  ];
  const dry = await importLines(lines, '--dry-run');
  expect(dry.stdout).toMatchInlineSnapshot(`
    "Kept as properties: gpu_model.
    a1: add to the class gpu, erase disks
    a2: add to the class gpu, erase disks
    2 nodes: 2 new.
    Would make the flavor gpu (32 CPUs, 262144 MB of memory, 900 GB of disk).
    This was a dry run. Nothing was changed.
    "
  `);
  expect([dry.status, await rack.list(), await flavor('gpu'), await admin.usage()]).toEqual([
    0,
    [],
    undefined,
    {},
  ]);

  const first = await importLines(lines);
  expect(first).toMatchObject({ status: 0, stdout: expect.stringContaining('2 nodes are now available.') });
  const nodes = await rack.list();
  expect(nodes[0]).toMatchObject({
    name: 'a1',
    provision_state: 'available',
    network_interface: 'neutron',
    driver_info: { ipmi_password: '******' },
    traits: ['CUSTOM_FAST'],
    owner: admin.projectId,
  });
  expect(nodes[0].properties).toEqual({
    cpus: 64,
    memory_mb: 262_144,
    local_gb: 900,
    gpu_model: 'H100',
    capabilities: 'boot_mode:uefi',
    root_device: { name: '/dev/sda' },
  });
  expect(nodes[1].network_interface).not.toBe('neutron');
  const link = { switch_info: 'tor1', port_id: 'Eth1/1' };
  const ports = await portsOf('a1');
  expect(ports).toMatchObject([
    { address: '52:54:00:00:00:01', physical_network: 'physnet1', local_link_connection: link },
  ]);
  expect(await rack.candidates('CUSTOM_GPU')).toHaveLength(2);
  expect(await flavor('gpu')).toMatchObject({
    vcpus: 32,
    ram: 262_144,
    disk: 900,
    extra_specs: { 'resources:CUSTOM_GPU': '1', ...NO_VIRTUAL_RESOURCES },
  });

  const second = await importLines(lines);
  expect(second).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('2 unchanged.\nNothing was changed.'),
  });
  expect([await rack.list(), await portsOf('a1')]).toEqual([nodes, ports]);

  expect((await berthNode('list')).stdout).toMatchInlineSnapshot(`
    "Name  Class  State      Power  Maintenance
    a1    gpu    available  off    no
    a2    gpu    available  off    no
    "
  `);
  expect(JSON.parse((await berthNode('list', '--json')).stdout).nodes[1]).toMatchObject({
    name: 'a2',
    resource_class: 'gpu',
    provision_state: 'available',
    power_state: 'power off',
    maintenance: false,
    last_error: null,
  });
});

test('--reservable lets leases book new nodes and old ones, by their properties', async () => {
  const { importLines, admin, dataDir } = await startSite();
  const offered = async () => (await admin.root.ok('GET', '/reservation/v1/os-hosts')).hosts.length;
  await importLines(RACK.slice(0, 2));
  const dry = await importLines(RACK, '--reservable', '--dry-run');
  expect(dry.stdout).toContain(
    'a1: update (reservable)\na2: add to the class gpu, make reservable, erase disks',
  );
  expect(await offered()).toBe(0);

  expect((await importLines(RACK, '--reservable')).stdout).toContain('1 new, 1 updated. Reservable: 2.');
  for (const flags of [['--reservable'], []]) {
    expect((await importLines(RACK, ...flags)).stdout).toContain('Reservable: 2.\nNothing was changed.');
  }
  const booking = ['lease', 'create', '--count', '2', '--where', 'gpu_model=H100', '--for', '1h'];
  expect((await callBerth([...booking, '--data-dir', dataDir], {}, dataDir)).stdout).toContain(
    'Booked 2 machines',
  );
});

test("the file's problems and the cloud's are told together, and nothing is imported", async () => {
  const { importLines, rack, admin, portsOf } = await startSite(1);
  await admin.makeFlavor({ name: 'small' });
  const bmc = await startBmc();
  await rack.api.ok('POST', '/nodes', { name: 'old', driver: 'redfish', driver_info: bmc.driverInfo });
  const [{ address }] = await portsOf('n1');
  const { status, stderr } = await importLines(
    [
      'name,driver,bmc,password,mac,class,traits,owner,root device',
      'good,fake,,,52:54:00:00:00:01',
      'GOOD,fake',
      `b,fake,,,52-54-00-00-00-01 ${address}`,
      'c,ipmy,,,01:00:00:00:00:01',
      `d,,${bmc.address}`,
      `e,,,${SECRET}`,
      `f,,127.0.0.8,${SECRET.repeat(3)}`,
      'g,fake,,,,small,fast,nobody,colour=red',
      'N1',
      'h,,https://127.0.0.8',
    ],
    '--dry-run',
  );
  expect(stderr.replace(address, 'MAC')).toMatchInlineSnapshot(`
    "rack.csv, line 3: The name GOOD is already used on line 2.
    rack.csv, line 4: The MAC 52:54:00:00:00:01 is already used on line 2.
    rack.csv, line 4: The MAC MAC is already used by the enrolled node n1.
    rack.csv, line 5: "driver" is not one of ipmi, redfish, fake-hardware.
    rack.csv, line 5: Bad MAC: '01:00:00:00:00:01' is not a valid unicast MAC address.
    rack.csv, line 6: The BMC address is already used by the enrolled node old.
    rack.csv, line 7: The BMC's address is missing.
    rack.csv, line 8: The BMC's password is longer than IPMI's 20 bytes.
    rack.csv, line 9: The owner is not the name or id of a project. For a mere note, use "property:owner".
    rack.csv, line 9: Bad traits: 'FAST' is neither a standard trait nor CUSTOM_ and up to 248 capitals, digits and underscores.
    rack.csv, line 9: properties.root_device has the unknown hint colour. The hints are name, model, vendor, serial, wwn, wwn_with_extension, wwn_vendor_extension, hctl, by_path, size, rotational.
    rack.csv, line 9: The flavor small exists, and is not for nodes of this class. Give the class another name, or make a flavor for it yourself.
    rack.csv, line 10: The name differs only in letter case from that of the enrolled node n1.
    rack.csv, line 11: The BMC address is already used on line 8.
    berth: rack.csv has 14 problems. Nothing was imported.
    "
  `);
  expect(status).toBe(1);

  const nodes = [
    { line: 1, name: 'good', driver: 'fake-hardware' },
    { line: 2, name: 'detail', driver: 'fake-hardware' },
  ];
  const refusal = await admin.berth.post('/node-imports', { nodes });
  expect(refusal).toMatchObject({ status: 422, body: { problems: [{ line: 2 }] } });
  expect((await importLines([...RACK, 'a3,fake,,nonsense'])).status).toBe(1);
  expect((await rack.list()).map(({ name }) => name)).toEqual(['n1', 'old']);
});

test('an edited file updates nodes without cleaning them, and drops only the ports that it added', async () => {
  const { importLines, rack, portsOf } = await startSite();
  await importLines(RACK);
  const before = await rack.show('a1');
  await rack.api.ok('POST', '/ports', { node_uuid: before.uuid, address: '52:54:00:00:00:09' });
  const { status, stdout } = await importLines([
    HEADER,
    'a1,,other,52:54:00:00:00:02,,,,,H200',
    'a2,,,52:54:00:00:00:01,cpu',
  ]);
  expect([status, stdout]).toMatchInlineSnapshot(`
    [
      0,
      "Kept as properties: gpu_model.
    a1: update (new port 52:54:00:00:00:02, dropped port 52:54:00:00:00:01, ipmi_password, gpu_model)
    a2: update (resource_class, new port 52:54:00:00:00:01, dropped port 52:54:00:00:00:02)
    2 nodes: 2 updated.
    Made the flavor cpu (32 CPUs, 524288 MB of memory, 900 GB of disk).
    ",
    ]
  `);
  expect(await rack.show('a1')).toMatchObject({
    resource_class: 'gpu',
    properties: { cpus: 64, gpu_model: 'H200' },
    provision_updated_at: before.provision_updated_at,
  });
  expect((await portsOf('a1')).map(({ address }) => address)).toEqual([
    '52:54:00:00:00:09',
    '52:54:00:00:00:02',
  ]);
  expect(await rack.candidates('CUSTOM_CPU')).toHaveLength(1);

  const real = await importLines(['name,driver,bmc', 'a1,ipmi,127.0.0.8'], '--dry-run');
  expect(real.stderr).toContain('line 2: Node a1 is fake-hardware, so no machine was ever cleaned for it.');
});

test('a class keeps its first spelling, and a new BMC address does not keep the old port', async () => {
  const { importLines, rack } = await startSite();
  await importLines(['name,driver,bmc,class', 'a1,fake,127.0.0.8:6230,gpu', 'a2,fake,,GPU']);
  await importLines(['name,driver,bmc,class', 'a1,fake,127.0.0.9,', 'a3,fake,,Gpu']);
  expect((await rack.list()).map((node) => node.resource_class)).toEqual(['gpu', 'gpu', 'gpu']);
  expect((await rack.show('a1')).driver_info).toEqual({ ipmi_address: '127.0.0.9', ipmi_port: 623 });
});

test('a node that is in use, or that was set aside, is never erased', async () => {
  const { importLines, rack } = await startSite();
  await importLines(RACK);
  await rack.provision('a1', 'active');
  await rack.provision('a2', 'manage');

  const refused = await importLines(edited('01,gpu', '07,cpu'));
  expect(refused.stderr).toContain(
    'line 2: The node is in use, so this cannot change: resource_class, new port',
  );
  const { status, stdout } = await importLines(edited(SECRET, 'rotated'), '--inspect');
  expect(stdout).toContain('a1: update (ipmi_password)\n');
  expect(stdout).toContain('a2 is in the state manageable, and stays so.');
  expect([status, ...(await rack.list()).map((node) => node.provision_state)]).toEqual([
    0,
    'active',
    'manageable',
  ]);
});

test('a failure is named, and a corrected password retries the node', async () => {
  const { importLines, rack, berthNode } = await startSite();
  const bmc = await startBmc();
  bmc.password = ` ${SECRET},"é`;
  // With no cleaning, it needs no ramdisk.
  await rack.api.ok('POST', '/nodes', { name: 'r1', driver: 'redfish', automated_clean: false });
  const withPassword = (password) => [
    'name;driver;bmc;user;password;ca;mac',
    `r1;;${bmc.address};${bmc.username};${password};${bmc.caFile};525400000001`,
    'a1;fake',
  ];

  const failed = await importLines(withPassword(SECRET));
  expect(failed).toMatchObject({ status: 1, stdout: expect.stringContaining('1 node is now available.') });
  expect(failed.stderr).toMatch(/^r1 failed: Verifying failed .*password.*berth: 1 node failed/ms);
  expect((await berthNode('list')).stdout).toMatch(/^r1 +enroll +unknown +no$.*^r1: Verifying failed/ms);

  const mended = await importLines(withPassword(`" ${SECRET},""é"`));
  expect(mended).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('r1: update (redfish_password)'),
  });
  expect(await rack.show('r1')).toMatchObject({ provision_state: 'available', last_error: null });
});

test('enrolling outlives the command and a restart, and inspection sizes the flavor', async () => {
  const { importLines, rack, flavor, restart } = await startSite(1);
  await rack.provision('n1', 'manage');
  await rack.stage('n1', { failing: ['inspect'] });
  expect((await rack.provision('n1', 'inspect')).provision_state).toBe('inspect failed');
  await rack.edit('n1', { properties: {} });
  await rack.stage('n1', { failing: [], stalling: ['inspect'] });

  const begun = await importLines(['name,cpus', 'n1,3'], '--inspect', '--no-wait');
  expect(begun).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('needs the sizes that inspection finds'),
  });
  await rack.untilStalled('n1', 'inspect');
  expect((await importLines(['name,cpus', 'n1,4'])).stderr).toContain(
    'line 2: The node is busy (inspect wait)',
  );
  expect(await flavor('baremetal')).toBeUndefined();

  await rack.stage('n1', { stalling: [] });
  await restart();
  const { provision_state: state, properties } = await rack.settled('n1');
  const again = await importLines(['name,cpus', 'n1,3']);
  expect(again.stdout).toContain('n1 keeps the cpus that inspection found.\n1 node: 1 unchanged.');
  expect(state).toBe('available');
  expect(await flavor('baremetal')).toMatchObject({ vcpus: properties.cpus, ram: properties.memory_mb });
});

test('only nodes without a MAC are inspected', async () => {
  const { importLines, rack } = await startSite();
  await importLines([...RACK, 'a3,fake']);
  expect((await rack.list()).map((node) => node.inspection_finished_at !== null)).toEqual([
    false,
    false,
    true,
  ]);
});

test('a flavor for the class is left alone, and none is left half made', async () => {
  const { importLines, rack, admin, flavor } = await startSite();
  await rack.makeFlavor();
  expect((await importLines(edited(',gpu,', ',baremetal,'))).stdout).not.toContain('flavor');

  const { send } = HttpClient.prototype;
  const spy = vi.spyOn(HttpClient.prototype, 'send').mockImplementation(function failingSpecs(request) {
    if (!request.url.endsWith('os-extra_specs')) return send.call(this, request);
    return Promise.resolve({ status: 503, headers: {}, text: 'Try later.' });
  });
  onTestFinished(() => spy.mockRestore());
  expect(await importLines(RACK)).toMatchObject({ status: 1, stderr: expect.stringContaining('Try later.') });
  expect(await flavor('gpu')).toBeUndefined();
  spy.mockRestore();

  // As a run leaves it that is killed between its two requests.
  await admin.makeFlavor({ id: 'node-gpu', name: 'gpu' });
  expect((await importLines(RACK)).status).toBe(0);
  expect(await flavor('gpu')).toMatchObject({ vcpus: 32, extra_specs: NO_VIRTUAL_RESOURCES });
});

test('without the compute API no flavor is made, and without bare metal nothing is', async () => {
  const { dataDir, remove, database } = await freshStorage();
  onTestFinished(remove);
  writeFileSync(path.join(dataDir, 'rack.csv'), RACK.join('\n'));
  const importWith = async (services) => {
    const options = {
      listen: { host: '127.0.0.1', port: 0 },
      auth: { kind: 'builtin' },
      clock: new TestClock(),
      simulate: { hosts: 0, delayMs: 0 },
    };
    const running = await startControlPlane({
      ...options,
      dataDir,
      database,
      services,
      log: pino({ level: 'error' }),
    });
    return callBerth(['node', 'import', 'rack.csv', '--data-dir', dataDir], {}, dataDir).finally(
      running.stop,
    );
  };
  expect((await importWith(['identity'])).stderr).toBe(
    'berth: This cloud does not serve the bare-metal API.\n',
  );
  expect(await importWith(['identity', 'baremetal'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Made no flavors, as the compute API is not served.'),
  });
});

test('a file beyond the limit of a request is refused with the remedy', async () => {
  const { importLines, rack } = await startSite();
  const rows = Array.from({ length: 110 }, (_, index) => `a${index},fake,${'x'.repeat(10_000)}`);
  const { status, stderr } = await importLines(['name,driver,notes', ...rows]);
  expect([status, await rack.list()]).toEqual([1, []]);
  expect(stderr).toMatch(/too much for one import.* Split it into files of up to 9\d nodes/);
});

test('a rack that needs more locks than one transaction may hold is imported', async () => {
  const { importLines, rack } = await startSite();
  const rows = Array.from({ length: 70 }, (_, index) => `a${index},fake,5254000000${index + 10}`);
  expect((await importLines(['name,driver,mac', ...rows], '--no-wait')).status).toBe(0);
  expect(await rack.list()).toHaveLength(70);
});

test('two imports of one file at once enrol each node once', async () => {
  const { admin, rack } = await startSite();
  const nodes = ['a1', 'a2'].map((name, line) => ({ line, name, driver: 'fake-hardware' }));
  const replies = await Promise.all([1, 2].map(() => admin.berth.ok('POST', '/node-imports', { nodes })));
  expect(replies.flatMap((reply) => reply.nodes).filter((node) => node.is_new)).toHaveLength(2);
  expect(await rack.list()).toHaveLength(2);
});
