import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { SIMULATED_HOST } from '../src/agent/index.ts';
import { Rack } from './baremetal/support.js';
import { DAY, iso, machines } from './reservation/support.js';
import { Client } from './support/client.js';
import { openCloud, Tenant } from './support/cloud.js';

/** All that answers without a credential. */
const OPEN = [
  'GET /identity',
  'GET /identity/v3',
  'GET /placement/',
  'GET /image/',
  'GET /image/versions',
  'GET /networking/',
  'GET /networking/v2.0',
  'GET /compute/',
  'GET /compute/v2',
  'GET /compute/v2.1',
  'GET /baremetal/',
  'GET /baremetal/v1',
  'GET /reservation/',
  'GET /reservation/versions',
  'GET /reservation/v1',
  'GET /healthz',
  'GET /',
  'GET /assets/:name',
  'GET /berth/v1/site',
];

/** A node that boots from the network has no token. The ramdisk's tests show what guards these. */
const FOR_BOOTING_NODES = /^(\/berth\/v1\/boot\/|\/baremetal\/v1\/(lookup|heartbeat))/;

/** Their credential is the token of a link, in the body. They never answer 401, which would tell a client to log in. */
const BY_LINK = ['POST /berth/v1/password-links/check', 'POST /berth/v1/password-links/redeem'];

/** These name something that belongs to no project. */
const UNOWNED = [
  'GET /identity/v3/regions/:id',
  'GET /networking/v2.0/extensions/:alias',
  'GET /networking/v2.0/quotas/:projectId/default',
  'GET /compute/v2.1/os-quota-sets/:id/defaults',
  'GET /compute/v2.1/extensions/:alias',
  'GET /berth/v1/openapi/:name',
];

/** These measure something, so no two answers are alike. */
const TICKING = /\/(diagnostics|uptime|os-simple-tenant-usage|conductors)\b/;

function timeless(body) {
  if (body?.agent) return { ...body.agent, heartbeat_timestamp: null };
  return body?.hypervisor ? { ...body.hypervisor, uptime: null } : body;
}

/** Valid bodies, so that a 400 cannot hide a missing check. */
const BODIES = {
  'POST /identity/v3/auth/tokens': {
    auth: { identity: { methods: ['password'], password: { user: { id: 'none', password: 'none' } } } },
  },
  'POST /identity/v3/users/:id/application_credentials': { application_credential: { name: 'mine' } },
  'POST /identity/v3/users/:id/password': { user: { original_password: 'owner', password: 'taken' } },
  'POST /berth/v1/password-links/check': { token: 'f'.repeat(64) },
  'POST /berth/v1/password-links/redeem': { token: 'f'.repeat(64), password: 'taken' },
  'PATCH /image/v2/images/:id': [{ op: 'replace', path: '/name', value: 'taken' }],
  'PUT /image/v2/images/:id/file': new Uint8Array(16),
  'POST /image/v2/images/:id/members': { member: 'anyone' },
  'PUT /image/v2/images/:id/members/:member': { status: 'accepted' },
  'PUT /networking/v2.0/networks/:id': { network: { name: 'taken' } },
  'PUT /networking/v2.0/security-groups/:id': { security_group: { name: 'taken' } },
  'PUT /networking/v2.0/subnets/:id': { subnet: { name: 'taken' } },
  'PUT /networking/v2.0/ports/:id': { port: { name: 'taken' } },
  'POST /networking/v2.0/ports/:id/bindings': { binding: { host: 'h1' } },
  'PUT /networking/v2.0/ports/:id/bindings/:host': { binding: {} },
  'PUT /networking/v2.0/subnetpools/:id': { subnetpool: { name: 'taken' } },
  'PUT /networking/v2.0/routers/:id': { router: { name: 'taken' } },
  'PUT /networking/v2.0/routers/:id/add_router_interface': { subnet_id: randomUUID() },
  'PUT /networking/v2.0/routers/:id/remove_router_interface': { subnet_id: randomUUID() },
  'PUT /networking/v2.0/routers/:id/add_extraroutes': { router: { routes: [] } },
  'PUT /networking/v2.0/routers/:id/remove_extraroutes': { router: { routes: [] } },
  'PUT /networking/v2.0/floatingips/:id': { floatingip: { description: 'taken' } },
  'PUT /networking/v2.0/subnetpools/:id/add_prefixes': { prefixes: ['10.9.0.0/16'] },
  'PUT /networking/v2.0/subnetpools/:id/remove_prefixes': { prefixes: ['10.8.0.0/24'] },
  'POST /berth/v1/agent/join': { secret: 's'.repeat(64), host: SIMULATED_HOST },
  'PATCH /baremetal/nodes/:id': [{ op: 'add', path: '/extra/key', value: 'taken' }],
  'PATCH /baremetal/allocations/:id': [{ op: 'add', path: '/extra/key', value: 'taken' }],
  'PUT /baremetal/nodes/:id/states/power': { target: 'power on' },
  'PUT /baremetal/nodes/:id/states/provision': { target: 'active' },
  'PUT /baremetal/nodes/:id/states/console': { enabled: true },
  'PUT /baremetal/nodes/states/console/:id': { enabled: true },
  'PUT /baremetal/nodes/:id/management/boot_device': { boot_device: 'pxe' },
  'POST /baremetal/nodes/:id/vifs': { id: randomUUID() },
  'PUT /reservation/v1/leases/:id': { name: 'taken' },
  addSecurityGroup: { addSecurityGroup: { name: 'default' } },
  removeSecurityGroup: { removeSecurityGroup: { name: 'default' } },
  'PUT /compute/v2.1/servers/:id': { server: { name: 'taken' } },
  'POST /compute/v2.1/servers/:id/metadata': { metadata: { key: 'taken' } },
  'PUT /compute/v2.1/servers/:id/metadata': { metadata: {} },
  'PUT /compute/v2.1/servers/:id/metadata/:key': { meta: { key: 'taken' } },
  'PUT /compute/v2.1/servers/:id/tags': { tags: ['taken'] },
  'POST /compute/v2.1/servers/:id/os-interface': { interfaceAttachment: {} },
  'POST /compute/v2.1/servers/:id/remote-consoles': {
    remote_console: { protocol: 'serial', type: 'serial' },
  },
  reboot: { reboot: { type: 'HARD' } },
  trigger_crash_dump: { trigger_crash_dump: null },
  changePassword: { changePassword: { adminPass: 'taken' } },
  rebuild: { rebuild: { imageRef: randomUUID() } },
  resize: { resize: { flavorRef: 'other' } },
  createImage: { createImage: { name: 'taken' } },
  createBackup: { createBackup: { name: 'taken', backup_type: 'daily', rotation: 1 } },
  'os-getSerialConsole': { 'os-getSerialConsole': { type: 'serial' } },
};

let cloud;
let routes;
let owner;
let stranger;
let idOf;
let baremetalIdOf;
let reservationIdOf;

/** A node that `owner` owns and has allocated. Some of its collections have the names of other APIs'. */
async function furnishRack(admin) {
  const rack = new Rack(admin);
  const make = async (path, body) => (await rack.api.ok('POST', path, body)).uuid;
  const chassis = await make('/chassis', {});
  const fields = {
    driver: 'fake-hardware',
    owner: owner.projectId,
    resource_class: 'small',
    chassis_uuid: chassis,
  };
  const node = await make('/nodes', fields);
  await rack.api.ok('PUT', `/nodes/${node}/traits/CUSTOM_FAST`);
  await rack.provision(node, 'manage');
  await rack.provision(node, 'provide');
  const allocation = await make('/allocations', { resource_class: 'small', owner: owner.projectId });
  await vi.waitUntil(async () => (await rack.show(node)).allocation_uuid, { timeout: 20_000 });
  const steps = [{ interface: 'deploy', step: 'wait', args: {}, priority: 1 }];
  return {
    chassis,
    nodes: node,
    console: node,
    allocations: allocation,
    traits: 'CUSTOM_FAST',
    ports: await make('/ports', { node_uuid: node, address: '52:54:00:00:00:01' }),
    portgroups: await make('/portgroups', { node_uuid: node }),
    deploy_templates: await make('/deploy_templates', { name: 'CUSTOM_FAST', steps }),
    drivers: 'fake-hardware',
    conductors: (await rack.show(node)).conductor,
    vifs: randomUUID(),
    connectors: randomUUID(),
    targets: randomUUID(),
  };
}

/** A reservable node, with a lease of `owner`'s and a maintenance window. */
async function furnishCalendar(admin) {
  const rack = new Rack(admin);
  await rack.api.ok('POST', '/nodes', { name: 'kept', driver: 'fake-hardware', resource_class: 'kept' });
  await rack.provision('kept', 'manage');
  await rack.provision('kept', 'provide');
  const { host } = await admin.root.ok('POST', '/reservation/v1/os-hosts', { name: 'kept' });
  const tomorrow = iso(Date.now() + DAY);
  const asked = { name: 'mine', start_date: tomorrow, duration: '1h', reservations: [machines()] };
  const { lease } = await owner.root.ok('POST', '/reservation/v1/leases', asked);
  const window = { maintenance_window: { machines: ['kept'], start: 'now', end: tomorrow } };
  return {
    leases: lease.id,
    reservations: lease.reservations[0].id,
    'os-hosts': host.id,
    properties: 'vcpus',
    'lease-limits': owner.projectId,
    'maintenance-windows': (await admin.berth.ok('POST', '/maintenance-windows', window)).maintenance_window
      .id,
  };
}

/** One of everything, owned by `owner` where it can be owned. The keys are the collections in paths. */
async function furnish(admin) {
  const make = async (client, path, wrapper, fields) =>
    (await client.ok('POST', path, { [wrapper]: fields }))[wrapper];
  const { projectId, userId } = owner;
  const networkId = await owner.makeNetwork();
  const imageId = await owner.makeImage({ tags: ['tag'] });
  await owner.image.ok('POST', `/images/${imageId}/members`, { member: admin.projectId });
  const flavorId = await admin.makeFlavor({ 'os-flavor-access:is_public': false });
  await admin.compute.ok('POST', `/flavors/${flavorId}/action`, { addTenantAccess: { tenant: projectId } });
  await admin.compute.ok('POST', `/flavors/${flavorId}/os-extra_specs`, { extra_specs: { key: 'value' } });
  await admin.identity.ok('PUT', `/projects/${projectId}/tags/tag`);
  await make(owner.compute, '/os-keypairs', 'keypair', { name: 'key' });
  const server = await owner.boot({
    flavorRef: flavorId,
    imageRef: imageId,
    networks: [{ uuid: networkId }],
    metadata: { key: 'value' },
    tags: ['tag'],
  });
  const serial = { protocol: 'serial', type: 'serial' };
  const { url } = await make(
    owner.compute,
    `/servers/${server.id}/remote-consoles`,
    'remote_console',
    serial,
  );
  const serverGroup = await make(owner.compute, '/os-server-groups', 'server_group', {
    name: 'web',
    policy: 'affinity',
  });
  const [action] = (await owner.compute.ok('GET', `/servers/${server.id}/os-instance-actions`))
    .instanceActions;
  const group = await make(owner.network, '/security-groups', 'security_group', { name: 'web' });
  const port = await make(owner.network, '/ports', 'port', { network_id: networkId });
  const outside = await make(admin.network, '/networks', 'network', { 'router:external': true });
  await make(admin.network, '/subnets', 'subnet', {
    network_id: outside.id,
    cidr: '192.0.2.0/24',
    ip_version: 4,
  });
  const prefixes = ['10.8.0.0/16'];
  const credentials = `/users/${userId}/application_credentials`;
  const [provider] = (await admin.placement.ok('GET', '/resource_providers')).resource_providers;
  const [role] = (await admin.identity.ok('GET', '/roles?name=member')).roles;
  const [endpoint] = (await admin.identity.ok('GET', '/endpoints')).endpoints;

  return {
    users: userId,
    application_credentials: (
      await make(owner.identity, credentials, 'application_credential', { name: 'ci' })
    ).id,
    domains: (await make(admin.identity, '/domains', 'domain', { name: 'other' })).id,
    projects: projectId,
    groups: (await make(admin.identity, '/groups', 'group', { name: 'team' })).id,
    roles: role.id,
    implies: role.id,
    regions: 'RegionOne',
    services: endpoint.service_id,
    endpoints: endpoint.id,
    tags: 'tag',
    resource_providers: provider.uuid,
    inventories: 'VCPU',
    resource_classes: 'VCPU',
    traits: 'HW_NUMA_ROOT',
    allocations: server.id,
    images: imageId,
    members: admin.projectId,
    extensions: 'binding',
    'security-groups': group.id,
    'os-security-groups': group.id,
    'security-group-rules': group.security_group_rules[0].id,
    networks: networkId,
    subnets: port.fixed_ips[0].subnet_id,
    ports: port.id,
    bindings: 'h1',
    agents: (await admin.network.ok('GET', '/agents')).agents[0].id,
    subnetpools: (await make(owner.network, '/subnetpools', 'subnetpool', { name: 'own', prefixes })).id,
    routers: (await make(owner.network, '/routers', 'router', {})).id,
    floatingips: (
      await make(owner.network, '/floatingips', 'floatingip', { floating_network_id: outside.id })
    ).id,
    quotas: projectId,
    servers: server.id,
    'os-instance-actions': action.request_id,
    metadata: 'key',
    ips: 'lab',
    'os-interface': (await owner.ports(`?device_id=${server.id}`))[0].id,
    'os-volume_attachments': randomUUID(),
    migrations: 1,
    'os-console-auth-tokens': new URL(url).searchParams.get('token'),
    'os-server-groups': serverGroup.id,
    'os-aggregates': (await make(admin.compute, '/os-aggregates', 'aggregate', { name: 'rack' })).id,
    'os-simple-tenant-usage': projectId,
    'os-hosts': 'h1',
    devices: 'h1/0000:01:00.0',
    flavors: flavorId,
    'os-extra_specs': 'key',
    'os-keypairs': 'key',
    'os-quota-sets': projectId,
    'os-quota-class-sets': 'default',
    'os-services': (await admin.serviceOf('h1')).id,
    'os-hypervisors': provider.uuid,
    hosts: 'h1',
    'simulated-hosts': 'h1',
    'simulated-nodes': 'n1',
    guests: server.id,
    openapi: 'image',
  };
}

beforeAll(async () => {
  cloud = await openCloud({ hosts: 1 });
  owner = await cloud.admin.addTenant('owner');
  stranger = await cloud.admin.addTenant('stranger');
  idOf = await furnish(cloud.admin);
  baremetalIdOf = await furnishRack(cloud.admin);
  reservationIdOf = await furnishCalendar(cloud.admin);
  routes = cloud.apis.flatMap(({ prefix, routes: own }) =>
    own.map((route) => ({
      ...route,
      path: prefix + route.path,
      key: `${route.method} ${prefix}${route.path}`,
    })),
  );
});
afterAll(() => cloud.stop());

function call(client, { method, path, key, action, until, bodyTypes }) {
  const idsByApi = { baremetal: baremetalIdOf, reservation: reservationIdOf };
  const ids = idsByApi[path.split('/')[1]] ?? { ...reservationIdOf, ...idOf };
  const url = path.replace('*', 'anything').replace(/([^/]+)(?:\/:\w+)+/g, (_, collection) => {
    expect(ids, `${key} needs an object in furnish()`).toHaveProperty([collection]);
    return `${collection}/${ids[collection]}`;
  });
  const tags = /^(PUT|POST) \/networking.*\/tags$/.test(key) ? { tags: ['taken'] } : undefined;
  const body = action
    ? (BODIES[action] ?? { [action]: {} })
    : (BODIES[key.replace('/baremetal/v1', '/baremetal')] ?? tags);
  const service = /\/(placement|baremetal)/.exec(path)?.[1] ?? 'compute';
  const headers = { 'openstack-api-version': `${service} ${until ?? 'latest'}` };
  if (bodyTypes) headers['content-type'] = bodyTypes[0];
  return client.request(method, url, body, headers);
}

/** The routes whose status is not one of those allowed, each with the status that it gave. */
async function offenders(client, walked, allowed) {
  const found = [];
  for (const route of walked) {
    const { status } = await call(client, route);
    if (!allowed.includes(status)) found.push(`${route.key} ${route.action ?? ''}: ${status}`);
  }
  return found;
}

test('every route refuses a request with no token, or a false one', async () => {
  const byLink = routes.filter(({ key }) => BY_LINK.includes(key));
  expect(await offenders(new Client(cloud.origin), byLink, [404])).toEqual([]);
  const exempt = [...OPEN, ...BY_LINK];
  const guarded = routes.filter(({ key, path }) => !exempt.includes(key) && !FOR_BOOTING_NODES.test(path));
  expect(guarded.length).toBeGreaterThan(200);
  expect(await offenders(new Client(cloud.origin), guarded, [401])).toEqual([]);
  expect(await offenders(new Client(cloud.origin, { 'x-auth-token': 'admin' }), guarded, [401])).toEqual([]);
});

test("every route refuses another project's object, and leaves it as it was", async () => {
  const naming = routes.filter(
    ({ key, path, access }) => path.includes('/:') && access !== 'public' && !UNOWNED.includes(key),
  );
  const reads = naming.filter(({ method }) => method === 'GET');
  const look = (client) =>
    Promise.all(reads.map(async (route) => ({ key: route.key, ...(await call(client, route)) })));
  const contents = (replies) =>
    replies
      .filter(({ key, status }) => status < 300 && !TICKING.test(key))
      .map(({ key, body }) => ({ key, body: timeless(body) }));
  const [forAdmin, forOwner] = [contents(await look(cloud.admin.root)), contents(await look(owner.root))];
  // The objects are really there, so a 404 below is a refusal and not a wrong id.
  expect(forAdmin.length).toBeGreaterThan(40);
  expect(forOwner.length).toBeGreaterThan(20);

  expect(await offenders(stranger.root, naming, [403, 404])).toEqual([]);
  expect(contents(await look(cloud.admin.root))).toEqual(forAdmin);
  expect(contents(await look(owner.root))).toEqual(forOwner);
});

test("no list shows another project's objects", async () => {
  const lists = routes.filter(({ method, path }) => method === 'GET' && !/[:*]/.test(path));
  const privateIds = [
    'users',
    'projects',
    'images',
    'security-groups',
    'networks',
    'subnets',
    'ports',
    'servers',
    'flavors',
    'os-server-groups',
  ].map((name) => idOf[name]);
  privateIds.push(
    ...['nodes', 'ports', 'portgroups', 'allocations', 'chassis'].map((name) => baremetalIdOf[name]),
    ...['leases', 'reservations', 'maintenance-windows'].map((name) => reservationIdOf[name]),
  );
  for (const route of lists) {
    const { bytes } = await call(stranger.root, route);
    expect({ key: route.key, shown: privateIds.filter((id) => bytes.includes(id)) }).toEqual({
      key: route.key,
      shown: [],
    });
  }
});

test("a server cannot be made from another project's flavor, image, network, port or key", async () => {
  const borrowed = [
    { flavorRef: idOf.flavors },
    { imageRef: idOf.images },
    { networks: [{ uuid: idOf.networks }] },
    { networks: [{ port: idOf.ports }] },
    { key_name: 'key' },
  ];
  for (const fields of borrowed)
    expect((await stranger.request(fields)).status, JSON.stringify(fields)).toBe(400);
});

test("a reader changes none of its project's servers, nodes, leases, images or networks", async () => {
  const { identity } = cloud.admin;
  const [reader] = (await identity.ok('GET', '/roles?name=reader')).roles;
  const { user } = await identity.ok('POST', '/users', { user: { name: 'auditor', password: 'auditor' } });
  await identity.ok('PUT', `/projects/${owner.projectId}/users/${user.id}/roles/${reader.id}`);
  const auditor = await Tenant.logIn(cloud.origin, 'auditor', 'auditor', 'owner');

  const writes = routes.filter(
    ({ method, path }) =>
      !['GET', 'HEAD'].includes(method) &&
      /\/(servers|networks|subnets|ports|subnetpools|routers|floatingips|security-groups|os-server-groups|nodes|leases)\b|v2\/images(?!.*(import|stage|locations))/.test(
        path,
      ),
  );
  expect(writes.length).toBeGreaterThan(25);
  expect(await offenders(auditor.root, writes, [403])).toEqual([]);
  expect((await auditor.show(idOf.servers)).status).toBe('ACTIVE');
});
