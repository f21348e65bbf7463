// A cloud for bench/scale.js, used only through its API and with real tokens.
import { setTimeout as delay } from 'node:timers/promises';
import { Client } from './client.js';
import { uploadBlankImage } from './image.js';
import { adminPasswordIn } from './serve.js';
import { check, range, repeat } from './tasks.js';

const SERVERS = '/compute/v2.1/servers';
const FLAVOR = { name: 'small', vcpus: 2, ram: 4096, disk: 20 };
const LARGEST_PAGE = 1000;
const POLL_MS = 50;
const TIMEOUT_SECONDS = 300;

async function logIn(origin, dataDir, project) {
  const password = adminPasswordIn(dataDir);
  const domain = { name: 'Default' };
  const identity = { methods: ['password'], password: { user: { name: 'admin', domain, password } } };
  const reply = await fetch(`${origin}/identity/v3/auth/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ auth: { identity, scope: { project: { name: project, domain } } } }),
  });
  check(reply.ok, `The login failed: ${reply.status}`);
  const token = reply.headers.get('x-subject-token');
  const client = new Client(origin, { token, timeout: TIMEOUT_SECONDS, version: 'compute 2.60' });
  return { client, userId: (await reply.json()).token.user.id };
}

/** Its quotas are finite, which is the dearer case. Gives a member's client, and a network. */
async function addProject(admin, name, serverCount, logInTo) {
  const api = (method, route, body) => admin.client.json(method, route, body);
  const { id } = (await api('POST', '/identity/v3/projects', { project: { name } })).project;
  const [member] = (await api('GET', '/identity/v3/roles?name=member')).roles;
  await api('PUT', `/identity/v3/projects/${id}/users/${admin.userId}/roles/${member.id}`);
  const most = 2 * serverCount;
  await api('PUT', `/compute/v2.1/os-quota-sets/${id}`, {
    quota_set: { instances: most, cores: most * FLAVOR.vcpus, ram: most * FLAVOR.ram },
  });
  await api('PUT', `/networking/v2.0/quotas/${id}`, { quota: { port: most } });

  const { client } = await logInTo(name);
  const { network } = await client.json('POST', '/networking/v2.0/networks', { network: {} });
  const subnet = { network_id: network.id, cidr: '10.0.0.0/8', ip_version: 4 };
  await client.json('POST', '/networking/v2.0/subnets', { subnet });
  return { client, networkId: network.id };
}

export class Site {
  /** The servers that `fill` made, in the order of their replies. */
  serverIds = [];

  constructor(admin, projects, template) {
    this.admin = admin;
    this.projects = projects;
    this.template = template;
  }

  static async prepare(origin, dataDir, { servers, projects: projectCount }) {
    const logInTo = (project) => logIn(origin, dataDir, project);
    const admin = await logInTo('admin');
    const { flavor } = await admin.client.json('POST', '/compute/v2.1/flavors', { flavor: FLAVOR });
    const template = { flavorRef: flavor.id, imageRef: await uploadBlankImage(admin.client) };
    const projects = [];
    for (const index of range(projectCount)) {
      projects.push(await addProject(admin, `project-${index}`, servers, logInTo));
    }
    return new Site(admin.client, projects, template);
  }

  /** After a restart. It can only be verified. */
  static async reopen(origin, dataDir, serverIds) {
    const site = new Site((await logIn(origin, dataDir, 'admin')).client, []);
    site.serverIds = serverIds;
    return site;
  }

  /** Boots each server with a request of its own, and returns once none is building. */
  async fill(count, clients) {
    const first = this.serverIds.length;
    await repeat({ count, clients }, async (index) => this.serverIds.push(await this.#boot(first + index)));
    while (await this.#anyWith('BUILD')) await delay(POLL_MS);
  }

  /** Reads every server back: each must be ACTIVE, on a host, with an address that no other on its network has. */
  async verify() {
    const addresses = new Set();
    const hosts = new Set();
    for (let marker = ''; ; ) {
      const query = `all_tenants=1&limit=${LARGEST_PAGE}${marker}`;
      const { servers } = await this.admin.json('GET', `${SERVERS}/detail?${query}`);
      if (servers.length === 0) break;
      for (const server of servers) {
        check(server.status === 'ACTIVE', `Server ${server.id} is ${server.status}`);
        addresses.add(`${server.tenant_id} ${Object.values(server.addresses)[0][0].addr}`);
        hosts.add(server['OS-EXT-SRV-ATTR:host']);
      }
      marker = `&marker=${servers.at(-1).id}`;
    }
    const booted = this.serverIds.length;
    check(addresses.size === booted, `${booted} servers were booted, and have ${addresses.size} addresses`);
    return { hostsUsed: hosts.size };
  }

  /** From the request until the server reads ACTIVE. It is then deleted, so that the site keeps its size. */
  async timeBoot() {
    const [{ client }] = this.projects;
    const began = performance.now();
    const server = `${SERVERS}/${await this.#boot(0)}`;
    let status = 'BUILD';
    while (status === 'BUILD') status = (await client.json('GET', server)).server.status;
    const ms = performance.now() - began;
    check(status === 'ACTIVE', `A server ended in ${status}`);
    await client.json('DELETE', server);
    while ((await client.send('GET', server)).status === 200) await delay(1);
    return ms;
  }

  async timeRead(client, route) {
    return (await client.expectSuccess('GET', route)).ms;
  }

  close() {
    for (const client of [this.admin, ...this.projects.map((project) => project.client)]) client.close();
  }

  async #boot(index) {
    const { client, networkId } = this.projects[index % this.projects.length];
    const server = { ...this.template, name: `server-${index}`, networks: [{ uuid: networkId }] };
    return (await client.json('POST', SERVERS, { server })).server.id;
  }

  async #anyWith(status) {
    const { servers } = await this.admin.json('GET', `${SERVERS}?all_tenants=1&status=${status}&limit=1`);
    return servers.length > 0;
  }
}
