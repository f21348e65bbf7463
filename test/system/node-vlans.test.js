// A node behind Open vSwitch. A namespace stands for its NIC, so that the test can send from it on each side.
import { writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { DhcpClient } from './lab/dhcp-client.js';
import { eventually } from './lab/lab.js';
import { PROVISIONING_VLAN, RackSite } from './lab/rack-site.js';
import { makePort, show } from './lab/site.js';

const TENANT_VLAN = 200;
const [OFFICE, NEIGHBOUR] = ['192.0.2.1', '203.0.113.200'];

const site = new RackSite();
const dhcp = new DhcpClient(site);
let rack, tor, nic, vif;

beforeAll(async () => {
  await site.wireSwitched();
  writeFileSync(site.path('no-kernel'), 'not a kernel');
  await site.start('--deploy-kernel', site.path('no-kernel'), '--deploy-ramdisk', site.path('no-kernel'));
  ({ rack, tor } = site);

  const neighbour = site.addNamespace('neighbour');
  await tor.cable('tor', 'neighbour', { machine: neighbour, link: 'eth0' }, `tag=${TENANT_VLAN}`);
  neighbour.ip(`address add ${NEIGHBOUR}/24 dev eth0`);
  // It has an address of both networks throughout, as a tenant who wants to reach the other one would.
  nic = await site.addStandIn('n1');
  for (const address of ['192.0.2.201', '203.0.113.201']) nic.ip(`address add ${address}/24 dev eth0`);
  await site.enrol(await site.addBmc('n1'), {}, [{ mac: nic.mac, tap: 'n1' }]);
  await rack.provision('n1', 'manage');
  const blue = await site.makePhysicalNetwork('blue', '203.0.113.0/24', TENANT_VLAN);
  vif = await makePort(site.admin, blue, '203.0.113.9');
  await rack.api.ok('POST', '/nodes/n1/vifs', { id: vif.id });
});
afterEach((context) => site.explainFailure(context));
afterAll(() => site.close());

async function expectToReach(wanted) {
  await tor.run(['ovs-appctl', 'revalidator/wait']);
  nic.ip('neighbour flush all');
  const answers = [OFFICE, NEIGHBOUR].map((address) => {
    const ping = nic.run(['ping', '-c1', address === wanted ? '-w20' : '-w1', address]);
    return ping.then(
      () => [address],
      () => [],
    );
  });
  expect((await Promise.all(answers)).flat()).toEqual(wanted ? [wanted] : []);
}

const trunkBecomes = (vlans) => eventually(async () => expect(await tor.trunks('to-gateway')).toEqual(vlans));

test("a node goes to the tenant's VLAN, back for cleaning, and then to none", async () => {
  expect(await rack.provision('n1', 'adopt')).toMatchObject({ provision_state: 'active' });
  expect(await tor.vsctl('get Port n1 tag')).toBe(String(TENANT_VLAN));
  expect((await show(site.admin, 'port', vif)).status).toBe('ACTIVE');
  expect((await dhcp.lease(nic)).ip).toBe('203.0.113.9');
  await expectToReach(NEIGHBOUR);

  await rack.askProvision('n1', 'deleted');
  await eventually(async () => expect((await rack.show('n1')).provision_state).toBe('clean wait'));
  expect(await tor.vsctl('get Port n1 tag')).toBe(String(PROVISIONING_VLAN));
  expect((await dhcp.lease(nic)).ip).toMatch(/^192\.0\.2\./);
  await expectToReach(OFFICE);
  await trunkBecomes([PROVISIONING_VLAN, 4095]);

  await rack.provision('n1', 'abort');
  await eventually(async () => expect(await tor.trunks('n1')).toEqual([4095]));
  await expectToReach(undefined);
  await trunkBecomes([4095]);
});

test('a trunk that a node names is left alone, and the node is told why', async () => {
  await tor.addPort('tor', 'uplink', 'trunks=7', '--', 'set', 'Interface', 'uplink', 'type=internal');
  await site.enrol(await site.addBmc('n2'), {}, [{ mac: '52:54:00:00:01:01', tap: 'uplink' }]);
  await rack.provision('n2', 'manage');
  await rack.askProvision('n2', 'provide');
  await eventually(async () => {
    const listing = await site.admin.root.ok('GET', '/networking/berth/v1/node-switch-ports');
    expect(listing.node_switch_ports).toMatchObject([
      { port: 'uplink', confirmed: false, last_error: expect.stringContaining('uplink is no access port') },
    ]);
  });
  expect(await tor.trunks('uplink')).toEqual([7]);
});
