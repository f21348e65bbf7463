// What a fixture holds. Each step adds to `site.paths` the URLs whose replies a later release must still give.
import { randomUUID } from 'node:crypto';
import { FIXTURE_PASSWORD, logIn } from './user.js';

const IDENTITY = '/identity/v3';
const IMAGES = '/image/v2/images';
const NETWORK = '/networking/v2.0';
const COMPUTE = '/compute/v2.1';
const METAL = '/baremetal/v1';
const LEASES = '/reservation/v1/leases';
const BERTH = '/berth/v1';
const HOUR_MS = 3_600_000;

const inHours = (hours) =>
  new Date(Date.now() + hours * HOUR_MS).toISOString().slice(0, 16).replace('T', ' ');
const below = (prefix, names) => names.map((name) => `${prefix}/${name}`);

async function addIdentity(site) {
  const { admin, paths } = site;
  await admin.make(`${IDENTITY}/domains`, 'domain', { name: 'guests' });
  const parent = await admin.make(`${IDENTITY}/projects`, 'project', { name: 'faculty', tags: ['old'] });
  const project = await admin.make(`${IDENTITY}/projects`, 'project', {
    name: 'lab',
    parent_id: parent.id,
    description: 'Größe 大 🙂 "quoted" \\ \'too\'',
  });
  const user = await admin.make(`${IDENTITY}/users`, 'user', { name: 'lab', password: FIXTURE_PASSWORD });
  const group = await admin.make(`${IDENTITY}/groups`, 'group', { name: 'students' });
  const [member] = (await admin.read(`${IDENTITY}/roles?name=member`)).roles;
  await admin.call('PUT', `${IDENTITY}/groups/${group.id}/users/${user.id}`);
  await admin.call('PUT', `${IDENTITY}/projects/${project.id}/groups/${group.id}/roles/${member.id}`);
  const lab = await logIn(admin.origin, 'lab');
  const credentials = `users/${user.id}/application_credentials`;
  await lab.make(`${IDENTITY}/${credentials}`, 'application_credential', { name: 'ci' });

  Object.assign(site, { lab, projectId: project.id, userId: user.id });
  const lists = [
    'domains',
    'projects',
    'users',
    'groups',
    'regions',
    `role_assignments?scope.project.id=${project.id}`,
  ];
  paths.push(...below(IDENTITY, [...lists, credentials, `groups/${group.id}/users`, `roles/${member.id}`]));
}

async function addImages(site) {
  const { admin, projectId, paths } = site;
  const formats = { disk_format: 'raw', container_format: 'bare' };
  const disk = await admin.call('POST', IMAGES, {
    ...formats,
    visibility: 'public',
    tags: ['a'],
    os: 'none',
  });
  await admin.call('PUT', `${IMAGES}/${disk.id}/file`, Buffer.from('A disk. '.repeat(64)));
  const empty = await admin.call('POST', IMAGES, { ...formats, name: 'empty' });
  await admin.call('POST', `${IMAGES}/${empty.id}/members`, { member: projectId });
  site.imageRef = disk.id;
  paths.push(...below(IMAGES, [disk.id, `${disk.id}/file`, empty.id, `${empty.id}/members`]));
}

async function addNetwork(user, name, cidr, fields = {}) {
  const { id } = await user.make(`${NETWORK}/networks`, 'network', { name, ...fields });
  const subnet = await user.make(`${NETWORK}/subnets`, 'subnet', { network_id: id, ip_version: 4, cidr });
  return { id, subnetId: subnet.id };
}

async function addNetworks(site) {
  const { admin, lab, projectId, paths } = site;
  const provider = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
  site.flat = await addNetwork(admin, 'flat', '203.0.113.0/24', { shared: true, ...provider });
  site.outside = await addNetwork(admin, 'outside', '198.51.100.0/24', { 'router:external': true });
  site.inside = await addNetwork(lab, 'inside', '192.0.2.0/24');
  const gateway = { external_gateway_info: { network_id: site.outside.id } };
  const router = await lab.make(`${NETWORK}/routers`, 'router', gateway);
  await lab.call('PUT', `${NETWORK}/routers/${router.id}/add_router_interface`, {
    subnet_id: site.inside.subnetId,
  });
  const group = await lab.make(`${NETWORK}/security-groups`, 'security_group', { name: 'ssh' });
  const ssh = { direction: 'ingress', protocol: 'tcp', port_range_min: 22, port_range_max: 22 };
  await lab.make(`${NETWORK}/security-group-rules`, 'security_group_rule', {
    security_group_id: group.id,
    ...ssh,
  });
  await admin.make(`${NETWORK}/subnetpools`, 'subnetpool', { name: 'pool', prefixes: ['2001:db8::/48'] });
  await admin.call('PUT', `${NETWORK}/quotas/${projectId}`, { quota: { port: 40 } });
  const lists = ['networks', 'subnets', 'routers', 'floatingips', 'security-groups', 'subnetpools'];
  paths.push(...below(NETWORK, [...lists, `quotas/${projectId}`]));
}

async function addPlacement({ admin, projectId, userId, paths }) {
  const { uuid } = await admin.call('POST', '/placement/resource_providers', { name: 'licences' });
  const provider = `/placement/resource_providers/${uuid}`;
  await admin.call('PUT', '/placement/resource_classes/CUSTOM_SEAT');
  await admin.call('PUT', '/placement/traits/CUSTOM_FLOATING');
  const labels = {
    inventories: { CUSTOM_SEAT: { total: 10, allocation_ratio: 1.1 } },
    traits: ['CUSTOM_FLOATING'],
    aggregates: [randomUUID()],
  };
  for (const [generation, [name, value]] of Object.entries(labels).entries()) {
    await admin.call('PUT', `${provider}/${name}`, {
      [name]: value,
      resource_provider_generation: generation,
    });
  }
  const consumer = `/placement/allocations/${randomUUID()}`;
  const owner = { project_id: projectId, user_id: userId, consumer_type: 'JOB', consumer_generation: null };
  await admin.call('PUT', consumer, { allocations: { [uuid]: { resources: { CUSTOM_SEAT: 3 } } }, ...owner });
  paths.push(provider, consumer, ...below(provider, [...Object.keys(labels), 'usages']));
}

async function create({ lab, flavorRef, imageRef, inside }, name, fields = {}, hints = {}) {
  const server = { name, flavorRef, imageRef, networks: [{ uuid: inside.id }], ...fields };
  const reply = await lab.call('POST', `${COMPUTE}/servers`, { server, 'os:scheduler_hints': hints });
  return `${COMPUTE}/servers/${reply.server.id}`;
}

async function settle({ admin }, url, status) {
  const isThere = ({ server }) => server.status === status && server['OS-EXT-STS:task_state'] === null;
  return (await admin.until(url, isThere)).server;
}

async function boot(site, ...request) {
  const url = await create(site, ...request);
  await settle(site, url, 'ACTIVE');
  return url;
}

async function perform(site, url, action, status) {
  await site.lab.call('POST', `${url}/action`, action);
  await settle(site, url, status);
}

async function addFlavor({ admin }, name, vcpus, fields = {}) {
  return (await admin.make(`${COMPUTE}/flavors`, 'flavor', { name, vcpus, ram: 512, disk: 1, ...fields })).id;
}

async function addServers(site) {
  const { admin, lab, projectId, userId, paths } = site;
  const large = await addFlavor(site, 'large', 2, { 'os-flavor-access:is_public': false });
  await admin.call('POST', `${COMPUTE}/flavors/${large}/action`, { addTenantAccess: { tenant: projectId } });
  await admin.call('PUT', `${COMPUTE}/os-quota-sets/${projectId}`, { quota_set: { instances: 30 } });
  await lab.make(`${COMPUTE}/os-keypairs`, 'keypair', { name: 'key' });
  const group = await lab.make(`${COMPUTE}/os-server-groups`, 'server_group', {
    name: 'apart',
    policy: 'anti-affinity',
  });
  const rack = await admin.make(`${COMPUTE}/os-aggregates`, 'aggregate', { name: 'rack' });
  await admin.call('POST', `${COMPUTE}/os-aggregates/${rack.id}/action`, { add_host: { host: 'h1' } });

  const extras = {
    key_name: 'key',
    metadata: { role: 'web' },
    tags: ['a'],
    security_groups: [{ name: 'ssh' }],
  };
  const running = await boot(
    site,
    'running',
    { ...extras, user_data: btoa('#cloud-config\n') },
    { group: group.id },
  );
  const ports = `${NETWORK}/ports?device_id=${running.split('/').at(-1)}`;
  const [port] = (await lab.read(ports)).ports;
  await lab.make(`${NETWORK}/floatingips`, 'floatingip', {
    floating_network_id: site.outside.id,
    port_id: port.id,
  });
  const resized = await boot(site, 'resized');
  await perform(site, resized, { resize: { flavorRef: large } }, 'VERIFY_RESIZE');
  const shelved = await boot(site, 'shelved');
  await perform(site, shelved, { shelve: null }, 'SHELVED_OFFLOADED');
  const stopped = await boot(site, 'stopped');
  await perform(site, stopped, { 'os-stop': null }, 'SHUTOFF');
  const deleted = await boot(site, 'deleted');
  await lab.call('DELETE', deleted);
  await admin.until(`${COMPUTE}/servers?all_tenants=1&deleted=true`, ({ servers }) => servers.length === 1);

  paths.push(running, resized, shelved, stopped, ports, `${deleted}/os-instance-actions`);
  paths.push(`${COMPUTE}/flavors/${site.flavorRef}`, `${COMPUTE}/flavors/${large}/os-flavor-access`);
  const others = ['os-migrations', `os-keypairs?user_id=${userId}`, `os-quota-sets/${projectId}`];
  paths.push(...below(COMPUTE, [...others, `os-server-groups/${group.id}`, `os-aggregates/${rack.id}`]));
  site.servers = { resized, shelved, stopped };
}

async function addNodes(site) {
  const { admin, paths } = site;
  const chassis = await admin.call('POST', `${METAL}/chassis`, { description: 'blades' });
  // This driver dials nothing.
  const spare = { name: 'spare', driver: 'fake-hardware', driver_info: { bmc_password: FIXTURE_PASSWORD } };
  const { uuid } = await admin.call('POST', `${METAL}/nodes`, { ...spare, chassis_uuid: chassis.uuid });
  const bond = await admin.call('POST', `${METAL}/portgroups`, { node_uuid: uuid, name: 'bond' });
  await admin.call('POST', `${METAL}/ports`, {
    node_uuid: uuid,
    portgroup_uuid: bond.uuid,
    address: '02:00:00:00:00:01',
  });
  const steps = [{ interface: 'deploy', step: 'write_image', args: {}, priority: 80 }];
  await admin.call('POST', `${METAL}/deploy_templates`, { name: 'CUSTOM_PLAIN', steps });
  await admin.call('POST', `${METAL}/allocations`, {
    name: 'held',
    resource_class: 'baremetal',
    candidate_nodes: ['n3'],
  });
  await admin.until(`${METAL}/allocations/held`, ({ state }) => state === 'active');

  const flavorRef = await addFlavor(site, 'metal', 1);
  const specs = {
    'resources:CUSTOM_BAREMETAL': '1',
    'resources:VCPU': '0',
    'resources:MEMORY_MB': '0',
    'resources:DISK_GB': '0',
  };
  await admin.call('POST', `${COMPUTE}/flavors/${flavorRef}/os-extra_specs`, { extra_specs: specs });
  site.metal = { flavorRef, networks: [{ uuid: site.flat.id }] };
  paths.push(await boot(site, 'metal', site.metal));
  const lists = ['chassis/detail', 'portgroups/detail', 'nodes/spare/ports', 'deploy_templates/CUSTOM_PLAIN'];
  paths.push(...below(METAL, [...lists, 'nodes/spare', 'allocations/held']));
}

async function addLeases(site) {
  const { admin, lab, projectId, paths } = site;
  for (const name of ['h3', 'h4', 'n4'])
    await admin.call('POST', '/reservation/v1/os-hosts', { name, rack: 'a' });
  await admin.call('PUT', `${BERTH}/lease-limits/${projectId}`, { lease_limits: { max_length: '30d' } });
  const whole = (name) => {
    const named = JSON.stringify(['==', '$hypervisor_hostname', name]);
    return {
      resource_type: 'physical:host',
      min: 1,
      max: 1,
      hypervisor_properties: named,
      resource_properties: '',
    };
  };
  const sizes = { vcpus: 2, memory_mb: 512, disk_gb: 1 };
  const parts = {
    resource_type: 'virtual:instance',
    ...sizes,
    amount: 2,
    affinity: null,
    resource_properties: '',
  };
  const book = async (name, start, hours, reservation) => {
    const dates = { start_date: start, end_date: inHours(hours) };
    const { lease } = await lab.call('POST', LEASES, { name, ...dates, reservations: [reservation] });
    const url = `${LEASES}/${lease.id}`;
    if (start === 'now') await lab.until(url, (reply) => reply.lease.status === 'ACTIVE');
    return { url, reservation: lease.reservations[0].id };
  };

  await lab.call('DELETE', (await book('given up', 'now', 1, whole('h4'))).url);
  const running = await book('running', 'now', 3, whole('h3'));
  const tenant = await boot(site, 'leased', {}, { reservation: running.reservation });
  const pending = await book('pending', inHours(24), 48, parts);
  const window = { machines: ['n4'], start: `${inHours(72)}Z`, end: `${inHours(73)}Z`, reason: 'firmware' };
  await admin.make(`${BERTH}/maintenance-windows`, 'maintenance_window', window);
  paths.push(running.url, pending.url, tenant, '/reservation/v1/os-hosts');
  paths.push(`${BERTH}/maintenance-windows`, `${BERTH}/lease-limits/${projectId}`);
  site.leases = { running: running.url, pending: pending.url, tenant };
}

/** Staged faults last only as long as the process, so the next one finishes all this. */
async function leaveUnfinished(site) {
  const { admin, lab } = site;
  const doomed = await boot(site, 'deleting');
  const hosts = below(`${BERTH}/simulated-hosts`, ['h1', 'h2']);
  const nodes = below(`${BERTH}/simulated-nodes`, ['n1', 'n2']);
  for (const url of hosts)
    await admin.call('PATCH', url, { simulated_host: { stalling: ['start', 'destroy'] } });
  for (const url of nodes) await admin.call('PATCH', url, { simulated_node: { stalling: ['write'] } });
  const isStalled = (action) => async () => {
    const machines = await Promise.all([...hosts, ...nodes].map((url) => admin.read(url)));
    return machines.some((machine) => Object.values(machine)[0].stalled.includes(action));
  };

  await lab.call('DELETE', doomed);
  const building = [await create(site, 'building'), await create(site, 'deploying', site.metal)];
  for (const action of ['destroy', 'start', 'write']) await admin.until('/healthz', isStalled(action));
  return { building, deleting: [doomed] };
}

/** Gives the facts that the test needs. */
export async function fill(admin) {
  const site = { admin, paths: [] };
  // Leases come before other servers, as only an empty machine can be made reservable.
  const steps = [addIdentity, addImages, addNetworks, addPlacement, addLeases, addServers, addNodes];
  site.flavorRef = await addFlavor(site, 'small', 1);
  for (const step of steps) await step(site);
  const unfinished = await leaveUnfinished(site);
  const { paths, servers, leases } = site;
  return { madeAt: Date.now(), token: admin.token, paths, servers, leases, unfinished };
}
