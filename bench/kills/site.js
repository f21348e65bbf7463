import { range } from '../tasks.js';

export const COMPUTE = '/compute/v2.1';
export const HOSTS = range(5).map((index) => `h${index + 1}`);
/** The other hosts take servers on demand. */
export const RESERVABLE = ['h4', 'h5', 'n4'];
export const NODES = ['n1', 'n2', 'n3', 'n4'];

async function makeFlavor(post, name, vcpus, specs) {
  const { flavor } = await post(`${COMPUTE}/flavors`, { flavor: { name, vcpus, ram: 512 * vcpus, disk: 1 } });
  if (specs) await post(`${COMPUTE}/flavors/${flavor.id}/os-extra_specs`, { extra_specs: specs });
  return { id: flavor.id, name };
}

/** The node gets a class of its own, so that no two users wait for one node. */
async function makeFlavorOfNode(session, post, name) {
  await session.insist('PATCH', `/baremetal/v1/nodes/${name}`, [
    { op: 'add', path: '/resource_class', value: name },
  ]);
  const none = { 'resources:VCPU': '0', 'resources:MEMORY_MB': '0', 'resources:DISK_GB': '0' };
  return makeFlavor(post, name, 1, { ...none, [`resources:CUSTOM_${name.toUpperCase()}`]: '1' });
}

async function makeNetwork(post, fields, cidr) {
  const { network } = await post('/networking/v2.0/networks', { network: fields });
  await post('/networking/v2.0/subnets', { subnet: { network_id: network.id, cidr, ip_version: 4 } });
  return network;
}

/** What the users share. Nothing is killed meanwhile. */
export async function prepareSite(session) {
  const post = async (path, body) => (await session.insist('POST', path, body)).body;
  const image = await post('/image/v2/images', { disk_format: 'raw', container_format: 'bare' });
  await session.insist('PUT', `/image/v2/images/${image.id}/file`, new Uint8Array(4096));
  const tenant = await makeNetwork(post, { name: 'tenant' }, '192.0.2.0/24');
  const provider = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
  const flat = await makeNetwork(post, { name: 'flat', ...provider }, '198.51.100.0/24');
  const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
  await session.insist('PUT', `${COMPUTE}/os-quota-sets/${flat.project_id}`, unlimited);
  for (const name of RESERVABLE) await post('/reservation/v1/os-hosts', { name });
  return {
    imageId: image.id,
    tenantNetworkId: tenant.id,
    flatNetworkId: flat.id,
    flavors: [await makeFlavor(post, 'small', 1), await makeFlavor(post, 'large', 2)],
    nodeFlavors: {
      n1: await makeFlavorOfNode(session, post, 'n1'),
      n2: await makeFlavorOfNode(session, post, 'n2'),
    },
  };
}

/** What the simulated hosts really hold. */
export async function guestsOn(session, hosts = HOSTS) {
  const guests = [];
  for (const host of hosts) {
    const { simulated_host: machine } = await session.get(`/berth/v1/simulated-hosts/${host}`);
    guests.push(...machine.guests.map(({ id, state }) => ({ id, host, state })));
  }
  return guests;
}

/** What a simulated node really holds. */
export async function machineOf(session, name) {
  const { power, disk } = (await session.get(`/berth/v1/simulated-nodes/${name}`)).simulated_node;
  return { power, hasImage: disk !== null };
}
