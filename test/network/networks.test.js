import { describe, expect, test } from 'vitest';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork();

const create = async (client, network) => outcome(await client.post('/networks', { network }));
const update = async (client, { id }, network) => outcome(await client.put(`/networks/${id}`, { network }));
const flat = (name) => ({ 'provider:network_type': 'flat', 'provider:physical_network': name });
const vxlan = (id) => ({ 'provider:network_type': 'vxlan', 'provider:segmentation_id': id });

describe('discovery', () => {
  test('the version is public, and the rest is not', async () => {
    const { anonymous, origin } = cloud.app;
    const { versions } = await anonymous.ok('GET', '/');
    expect(versions).toMatchObject([{ id: 'v2.0', links: [{ href: `${origin}/networking/v2.0/` }] }]);
    expect(outcome(await anonymous.get('/v2.0/extensions'))).toBe('401 HTTPUnauthorized');
  });

  test('what is left out is neither advertised nor served', async () => {
    const project = cloud.newProject();
    const aliases = (await project.list('extensions')).map((extension) => extension.alias);
    expect(aliases).toEqual(expect.arrayContaining(['binding', 'provider', 'quotas']));
    expect(aliases).not.toContain('qos');
    expect((await project.get('/extensions/quotas')).body.extension.alias).toBe('quotas');
    expect(outcome(await project.get('/extensions/qos'))).toBe('404 HTTPNotFound');
    const { status, body } = await project.get('/trunks?tenant_id=x&name=default');
    expect([status, body.NeutronError.message]).toEqual([404, expect.stringContaining('does not serve')]);
  });
});

describe('networks', () => {
  test('are made, changed and deleted with their subnets', async () => {
    const project = cloud.newProject();
    const network = await project.network({ name: 'blue', admin_state_up: true });
    expect(network).toMatchObject({
      status: 'ACTIVE',
      mtu: 1450,
      shared: false,
      tenant_id: project.projectId,
    });
    expect(network).not.toHaveProperty('provider:network_type');
    const subnet = await project.subnet(network, '10.0.0.0/24');

    expect(await update(project, network, { description: 'lab', mtu: '1400', shared: false })).toBe('200');
    const changed = { name: 'blue', description: 'lab', mtu: 1400, revision_number: 3, subnets: [subnet.id] };
    expect(await project.show('network', network)).toMatchObject(changed);

    const port = await project.port(network);
    expect(outcome(await project.delete(`/networks/${network.id}`))).toBe('409 NetworkInUse');
    await project.ok('DELETE', `/ports/${port.id}`);
    await project.ok('DELETE', `/networks/${network.id}`);
    expect(outcome(await project.get(`/networks/${network.id}`))).toBe('404 NetworkNotFound');
    expect(outcome(await project.get(`/subnets/${subnet.id}`))).toBe('404 SubnetNotFound');
  });

  test('a segment has one network at a time', async () => {
    const { admin } = cloud;
    const segments = [
      [flat('lab'), '409 FlatNetworkInUse'],
      [vxlan('5000'), '409 TunnelIdInUse'],
    ];
    for (const [segment, refusal] of segments) {
      const outcomes = await Promise.all([1, 2, 3].map(() => create(admin, { name: 'one', ...segment })));
      expect(outcomes.sort()).toEqual(['201', refusal, refusal]);
      const [{ id }] = await admin.list('networks', 'name=one');
      await admin.ok('DELETE', `/networks/${id}`);
      expect(await create(admin, segment)).toBe('201');
    }
  });

  test('parallel tenant networks get distinct VXLAN ids', async () => {
    await Promise.all(Array.from({ length: 20 }, () => cloud.newProject().network({ name: 'parallel' })));
    const networks = await cloud.admin.list('networks', 'name=parallel');
    expect(new Set(networks.map((network) => network['provider:segmentation_id'])).size).toBe(20);
  });

  test.each([
    [{ 'provider:network_type': 'gre' }, 'does not support'],
    [{ 'provider:network_type': 'flat' }, 'provider:physical_network'],
    [{ 'provider:segmentation_id': 7 }, 'provider:network_type'],
    [flat('a b;'), 'provider:physical_network'],
    [vxlan(2 ** 24), 'provider:segmentation_id'],
    [{ mtu: 1500 }, 'mtu'],
    [{ mtu: 1e12 }, 'mtu'],
    [{ name: 'x'.repeat(256) }, 'name'],
    [{ project_id: 'a', tenant_id: 'b' }, 'do not match'],
    [{ colour: 'red' }, 'colour'],
  ])('%j is refused', async (network, text) => {
    const { status, body } = await cloud.admin.post('/networks', { network });
    expect([status, body.NeutronError.message]).toEqual([400, expect.stringContaining(text)]);
  });

  test('a bulk request makes all or none', async () => {
    const project = cloud.newProject();
    expect((await project.post('/networks', { networks: [{}, { mtu: 9000 }] })).status).toBe(400);
    expect((await project.post('/networks', {})).status).toBe(400);
    expect(await project.list('networks')).toEqual([]);
    const { networks } = await project.ok('POST', '/networks', { networks: [{ name: 'a' }, { name: 'b' }] });
    expect(networks.map((network) => network.name)).toEqual(['a', 'b']);
  });

  test('only an admin shares, picks a segment or acts for another project', async () => {
    const project = cloud.newProject();
    for (const fields of [{ shared: true }, flat('mine'), { project_id: 'other' }]) {
      expect(await create(project, fields)).toBe('403 PolicyNotAuthorized');
    }
    expect(await update(project, await project.network(), { shared: true })).toBe('403 PolicyNotAuthorized');
    expect(await create(cloud.app.as('watcher', 'reader').with({}, '/v2.0'), {})).toBe(
      '403 PolicyNotAuthorized',
    );
  });

  test("another project's network is hidden until shared, and then only usable", async () => {
    const [owner, guest] = [cloud.newProject(), cloud.newProject()];
    const network = await owner.networkWith('10.0.0.0/24');
    const subnet = { network_id: network.id, cidr: '10.1.0.0/24', ip_version: 4 };
    const attempts = async () => [
      (await guest.get(`/networks/${network.id}`)).status,
      (await guest.get(`/subnets/${network.subnet.id}`)).status,
      (await guest.put(`/networks/${network.id}`, { network: { name: 'x' } })).status,
      (await guest.delete(`/networks/${network.id}`)).status,
      (await guest.post('/subnets', { subnet })).status,
      (await guest.put(`/subnets/${network.subnet.id}`, { subnet: { name: 'x' } })).status,
      (await guest.delete(`/subnets/${network.subnet.id}`)).status,
      (await guest.post('/ports', { port: { network_id: network.id } })).status,
    ];
    expect(await attempts()).toEqual([404, 404, 404, 404, 404, 404, 404, 404]);
    expect(await guest.list('subnets')).toEqual([]);

    await update(cloud.admin, network, { shared: true });
    expect(await attempts()).toEqual([200, 200, 403, 403, 403, 403, 403, 201]);
    expect(await update(cloud.admin, network, { shared: false })).toBe('409 InvalidSharedSetting');
    await guest.ok('DELETE', `/ports/${(await guest.list('ports'))[0].id}`);
    expect(await update(cloud.admin, network, { shared: false })).toBe('200');
  });
});
