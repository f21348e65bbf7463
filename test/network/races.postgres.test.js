import { expect, onTestFinished, test } from 'vitest';
import { ApiError } from '../../src/platform/index.ts';
import { eventually } from '../support/cloud.js';
import { Random } from '../support/random.js';
import { reach } from './agent.js';
import { gatewayTo, makeOutside, makeRouter } from './l3.js';
import { serveNetwork } from './support.js';

const HOSTS = [1, 2, 3, 4].map((number) => ({
  name: `host${number}`,
  networks: reach({ bridge: ['public'], tunnelAddress: `192.0.2.${number}`, gateway: number <= 2 }),
}));

/** Boots, deletes and changes to all that they rest on. Any of them may be refused. */
async function requestsFor(cloud, random) {
  const { admin } = cloud;
  const times = (count, make) => Promise.all(random.times(count, make));
  const flat = { 'provider:network_type': 'flat', 'provider:physical_network': 'public' };
  const outside = await makeOutside(cloud, undefined, flat);
  const networks = await times(3, (index) => admin.networkWith(`10.${index}.0.0/24`));
  const routers = await times(2, () => makeRouter(admin, { ...gatewayTo(outside), distributed: true }));
  const servers = [];

  const any = async (name, query = '') => {
    const items = Object.values(await admin.ok('GET', `/${name}s?fields=id&${query}`))[0];
    return random.pick(items)?.id ?? random.uuid();
  };
  const anyPort = () => any('port', `network_id=${random.pick(networks).id}`);
  const onRouter = (action, body) => admin.put(`/routers/${random.pick(routers).id}${action}`, body);
  const boot = async (nics) => {
    try {
      servers.push(await cloud.boot(admin, nics, random.pick(HOSTS)));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  };
  const join = () => onRouter('/add_router_interface', { subnet_id: random.pick(networks).subnet.id });
  const float = async () => {
    return admin.post('/floatingips', {
      floatingip: { floating_network_id: outside.id, port_id: await anyPort() },
    });
  };
  return [
    () => boot(random.some(networks, 0.5).map(({ id }) => ({ networkId: id }))),
    () => boot([{ networkId: random.pick(networks).id }]),
    async () => boot([{ portId: await anyPort() }]),
    () => cloud.release(servers.shift() ?? random.uuid()),
    () => cloud.release(servers.pop() ?? random.uuid()),
    () => admin.post('/ports', { port: { network_id: random.pick(networks).id } }),
    async () =>
      admin.put(`/ports/${await anyPort()}`, { port: { security_groups: [await any('security-group')] } }),
    async () => {
      const fixedIps = [{ subnet_id: await any('subnet') }];
      return admin.put(`/ports/${await anyPort()}`, { port: { fixed_ips: fixedIps } });
    },
    join,
    join,
    async () => onRouter('/add_router_interface', { port_id: await anyPort() }),
    async () => onRouter('/remove_router_interface', { port_id: await anyPort() }),
    () => onRouter('', { router: random.chance(0.7) ? gatewayTo(outside) : { external_gateway_info: null } }),
    () => onRouter('', { router: { distributed: random.chance(0.8) } }),
    float,
    float,
    async () =>
      admin.put(`/floatingips/${await any('floatingip')}`, { floatingip: { port_id: await anyPort() } }),
    () => admin.post('/security-groups', { security_group: { name: 'some' } }),
    async () => {
      const [group, remote] = [await any('security-group'), await any('security-group')];
      const rule = { security_group_id: group, direction: 'ingress', remote_group_id: remote };
      return admin.post('/security-group-rules', { security_group_rule: rule });
    },
    () => {
      const index = random.integer(0, 2);
      const modes = { ipv6_ra_mode: 'slaac', ipv6_address_mode: 'slaac' };
      const subnet = { network_id: networks[index].id, ip_version: 6, cidr: `fd0${index}::/64`, ...modes };
      return admin.post('/subnets', { subnet });
    },
    async () => admin.delete(`/subnets/${await any('subnet', 'ip_version=6')}`),
    async () => {
      const name = random.pick(['port', 'floatingip', 'security-group']);
      return admin.delete(`/${name}s/${await any(name)}`);
    },
    () => {
      const host = cloud.fleet.directory.byName(random.pick(HOSTS).name);
      const forcedDown = random.chance(0.3);
      return cloud.app.db.write((tx) => cloud.fleet.hosts.configure(tx, host, { forcedDown }));
    },
  ];
}

const BINDINGS = 'select distinct segment_id, host from port_bindings where segment_id is not null';
const CARRIERS = 'select segment_id, host from segment_hosts';

/** Each finds the rows that break one rule. */
const RULES = {
  'a binding has its carrier': `${BINDINGS} except ${CARRIERS}`,
  'a carrier has a binding': `${CARRIERS} except ${BINDINGS}`,
  "a router's ports are bound on its host": `select ports.id from ports
    join routers on routers.id = router_id
    left join port_bindings as binding on port_id = ports.id and active = 1
    where coalesce(binding.host, '') != coalesce(routers.host, '')`,
  'a floating IP has a router exactly while it has a port': `select floatingips.id from floatingips
    join ports on ports.id = floating_port_id where (port_id is null) != (router_id is null)`,
  "a floating IP leads to its port's address": `select id from floatingips where port_id is not null
    except select id from floatingips join port_addresses as held
    on held.port_id = floatingips.port_id and address = fixed_ip_address`,
  "a floating IP's router is on its subnet": `select id from floatingips where port_id is not null
    except select floatingips.id from floatingips
    join ports as holder on holder.id = floating_port_id
    join ports as link on link.router_id = holder.router_id
    join port_addresses as held on held.port_id = link.id and subnet_id = fixed_subnet_id`,
  'a replica has a guest': `select router_id, host from port_bindings join ports on id = port_id where active = 0
    except select link.router_id, host from ports as link
    join ports as guest on guest.network_id = link.network_id and guest.role = 'guest'
    join port_bindings on port_id = guest.id`,
};

test('boots, deletes and changes that race leave nothing half done', async () => {
  const cloud = await serveNetwork({ hosts: HOSTS });
  onTestFinished(cloud.stop);
  const random = new Random(1);
  const requests = await requestsFor(cloud, random);
  const statuses = [];
  const work = async () => {
    for (let count = 0; count < 30; count++) statuses.push((await random.pick(requests)())?.status);
  };
  await Promise.all(random.times(8, work));
  expect(statuses).toEqual(expect.arrayContaining([200, 201, 204, 409]));
  expect(statuses.filter((status) => status >= 500)).toEqual([]);

  for (const [rule, statement] of Object.entries(RULES)) {
    const breaches = () => cloud.app.db.read((reader) => reader.run(statement, []));
    await eventually(async () => ({ [rule]: await breaches() })).toEqual({ [rule]: [] });
  }
}, 120_000);
