import { expect, test } from 'vitest';
import { Client } from '../support/client.js';
import { outcomeOf, sharedRack } from './api-support.js';

const site = sharedRack();

test('discovery needs no token, and every answer gives the range of versions', async () => {
  const anyone = new Client(`${site.cloud.origin}/baremetal`);
  expect((await anyone.ok('GET', '/')).default_version).toMatchObject({
    id: 'v1',
    min_version: '1.1',
    version: '1.67',
  });
  expect(await anyone.ok('GET', '/v1')).not.toHaveProperty('allocations');

  const agreed = await site.rack.at('latest').api.get('/nodes');
  const tooNew = await site.rack.at('1.99').api.get('/nodes');
  expect(agreed.headers.get('x-openstack-ironic-api-version')).toBe('1.67');
  expect(JSON.parse(tooNew.body.error_message)).toMatchObject({ faultcode: 'Client', debuginfo: null });
  expect(tooNew.status).toBe(406);
  for (const { headers } of [agreed, tooNew]) {
    expect(headers.get('x-openstack-ironic-api-minimum-version')).toBe('1.1');
    expect(headers.get('x-openstack-ironic-api-maximum-version')).toBe('1.67');
  }
});

test('an older version sees the node of its time, and gets 406 for what came later', async () => {
  const { rack } = site;
  const id = await rack.at('1.10').enrol();
  const first = await rack.at('1.1').show(id);
  expect(first.provision_state).toBeNull();
  expect(first).not.toHaveProperty('name');
  expect(await rack.at('1.64').show(id)).not.toHaveProperty('lessee');
  expect(await rack.show(id)).toMatchObject({ provision_state: 'available', lessee: null });

  const old = rack.at('1.12');
  const refused = [
    await old.api.post('/nodes', { driver: 'fake-hardware', owner: 'someone' }),
    await old.edit(id, { resource_class: 'small' }),
    await old.api.get('/nodes?fields=traits'),
    await old.api.get('/nodes?sort_key=owner'),
    await old.api.get('/nodes?driver=ipmi'),
    await old.askPower(id, 'soft power off'),
    await old.askProvision(id, 'adopt'),
  ];
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 406));
});

test('a list pages by its next link, keeping its filter, order and fields', async () => {
  const { rack } = site;
  for (const name of ['b', 'e', 'a', 'd', 'c']) await rack.enrol({ name, resource_class: 'paged' });
  await rack.enrol({ name: 'bb' });
  const pages = [];
  let path = '/nodes?resource_class=paged&sort_key=name&sort_dir=desc&fields=name&limit=2';
  while (path) {
    const { nodes, next } = await rack.api.ok('GET', path);
    expect(Object.keys(nodes[0])).toEqual(['name', 'links']);
    pages.push(nodes.map((node) => node.name).join(''));
    path = next?.slice(rack.api.baseUrl.length);
  }
  expect(pages).toEqual(['ed', 'cb', 'a']);

  for (const query of [
    'limit=0',
    'sort_key=extra',
    'fields=secrets',
    'fields=name&detail=true',
    'colour=red',
  ]) {
    expect((await rack.api.get(`/nodes?${query}`)).status, query).toBe(400);
  }
});

test('a description is searched for as plain text', async () => {
  const { rack } = site;
  const id = await rack.enrol({ description: "100% of O'Neil's rack" });
  await rack.enrol({ description: '100 of them' });
  const { nodes } = await rack.api.ok('GET', `/nodes?description_contains=${encodeURIComponent("0% of O'")}`);
  expect(nodes.map((node) => node.uuid)).toEqual([id]);
  expect((await rack.api.ok('GET', '/nodes?description_contains=1_0')).nodes).toEqual([]);
});

test('every link of a node leads somewhere', async () => {
  const node = await site.rack.show(await site.rack.enrol());
  const client = new Client('', site.rack.api.headers);
  for (const { href } of [node.links, node.ports, node.portgroups, node.states, node.volume].flat()) {
    expect((await client.get(href)).status, href).toBe(200);
  }
});

test('a patch reaches into objects and lists, and is all or nothing', async () => {
  const { rack } = site;
  const id = await rack.enrol({ extra: { list: [1, 2], 'a/b': 1 } });
  const { extra } = await rack.api.ok('PATCH', `/nodes/${id}`, [
    { op: 'add', path: '/extra/list/-', value: { deep: 3 } },
    { op: 'replace', path: '/extra/list/2/deep', value: 4 },
    { op: 'add', path: '/extra/list/0', value: 0 },
    { op: 'remove', path: '/extra/list/1' },
    { op: 'remove', path: '/extra/a~1b' },
  ]);
  expect(extra).toEqual({ list: [0, 2, { deep: 4 }] });

  const faulty = [
    { op: 'replace', path: '/extra/absent', value: 1 },
    { op: 'remove', path: '/extra/constructor' },
    { op: 'add', path: '/extra/__proto__', value: {} },
    { op: 'add', path: '/extra/list/9', value: 1 },
    { op: 'add', path: '/extra/key' },
    { op: 'add', path: '/extra', value: 'text' },
    { op: 'remove', path: '/driver' },
    { op: 'add', path: '/provision_state', value: 'active' },
    { op: 'move', path: '/name' },
  ];
  for (const operation of faulty) {
    const reply = await rack.api.patch(`/nodes/${id}`, [
      { op: 'add', path: '/name', value: 'half' },
      operation,
    ]);
    expect(reply.status, JSON.stringify(operation)).toBe(400);
  }
  expect(await rack.show(id)).toMatchObject({ name: null, extra });
});

test('drivers and the conductor describe themselves', async () => {
  const { api } = site.rack;
  const [conductor] = (await api.ok('GET', '/conductors?detail=true')).conductors;
  expect(conductor.drivers).toContain('redfish');
  expect(await api.ok('GET', '/drivers/ipmi')).toMatchObject({
    hosts: [conductor.hostname],
    default_power_interface: 'ipmitool',
    enabled_raid_interfaces: ['no-raid'],
  });
  expect(await api.ok('GET', '/drivers/ipmi/properties')).toHaveProperty('ipmi_address');
  expect((await api.get('/drivers/idrac')).status).toBe(404);
  expect((await api.ok('GET', '/nodes?conductor=elsewhere')).nodes).toEqual([]);
});

test('what Berth leaves out is refused by name, or lists as empty', async () => {
  const { rack } = site;
  const id = await rack.enrol({ driver: 'ipmi' });
  const refused = [
    await rack.api.post('/volume/targets', { node_uuid: id }),
    await rack.api.put(`/nodes/${id}/states/raid`, { logical_disks: [{ size_gb: 1, raid_level: '1' }] }),
    await rack.api.get('/drivers/ipmi/raid/logical_disk_properties'),
    await rack.api.get(`/nodes/${id}/bios`),
    await rack.api.post(`/nodes/${id}/vendor_passthru/send_raw`, {}),
    await rack.api.put(`/nodes/${id}/management/indicators/led@chassis`, { state: 'on' }),
    await rack.api.post('/events', { events: [] }),
    await rack.edit(id, { network_data: { links: [] } }),
    await rack.api.post('/ports', { node_uuid: id, address: '52:54:00:00:00:09', is_smartnic: true }),
  ];
  for (const reply of refused) expect(outcomeOf(reply)).toMatch(/^40[04] .*Berth does not support/);
  expect(await rack.api.ok('GET', `/nodes/${id}/volume/connectors`)).toEqual({ connectors: [] });
});

test('a deploy template is checked, and hides the secrets among its arguments', async () => {
  const { api } = site.rack;
  const step = { interface: 'deploy', step: 'enrol', args: { password: 'hunter2' }, priority: '10' };
  const { steps } = await api.ok('POST', '/deploy_templates', { name: 'CUSTOM_ENROLLED', steps: [step] });
  expect(steps).toEqual([{ ...step, args: { password: '******' }, priority: 10 }]);
  const twice = await api.patch('/deploy_templates/CUSTOM_ENROLLED', [
    { op: 'add', path: '/steps/-', value: step },
  ]);
  expect(outcomeOf(twice)).toMatch(/^400 .*deploy.enrol is there twice/);
  expect((await api.post('/deploy_templates', { name: 'CUSTOM_ENROLLED', steps: [step] })).status).toBe(409);
  expect((await api.post('/deploy_templates', { name: 'plain', steps: [step] })).status).toBe(400);
});
