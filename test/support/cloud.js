import { pino } from 'pino';
import { expect, onTestFinished, vi } from 'vitest';
import { SERVICE_NAMES } from '../../src/cli/control-plane/catalog.ts';
import { startControlPlane } from '../../src/cli/control-plane/control-plane.ts';
import { Client } from './client.js';
import { TestClock } from './clock.js';
import { freshStorage } from './storage.js';

export const ADMIN_PASSWORD = 'admin-password';
const WAIT = { timeout: 20_000, interval: 10 };

export const eventually = (read) => expect.poll(read, WAIT);

/** One user's clients for every API, and the steps that tests share. */
export class Tenant {
  constructor(origin, token, { projectId, userId }) {
    this.projectId = projectId;
    this.userId = userId;
    this.root = new Client(origin, { 'x-auth-token': token });
    this.identity = this.root.with({}, '/identity/v3');
    this.placement = this.root.with({}, '/placement');
    this.image = this.root.with({}, '/image/v2');
    this.network = this.root.with({}, '/networking/v2.0');
    this.compute = this.computeAt('2.74');
    this.berth = this.root.with({}, '/berth/v1');
  }

  static async logIn(origin, name, password, project) {
    const domain = { id: 'default' };
    const identity = { methods: ['password'], password: { user: { name, password, domain } } };
    const auth = { identity, scope: { project: { name: project, domain } } };
    const { headers, body } = await new Client(origin).post('/identity/v3/auth/tokens', { auth });
    const ids = { projectId: body.token.project.id, userId: body.token.user.id };
    return new Tenant(origin, headers.get('x-subject-token'), ids);
  }

  computeAt(version) {
    return this.root.with({ 'openstack-api-version': `compute ${version}` }, '/compute/v2.1');
  }

  async makeFlavor(fields = {}) {
    const flavor = { name: crypto.randomUUID(), vcpus: 1, ram: 512, disk: 1, ...fields };
    return (await this.compute.ok('POST', '/flavors', { flavor })).flavor.id;
  }

  async makeImage(fields = {}, bytes = new Uint8Array(4096)) {
    const { id } = await this.image.ok('POST', '/images', {
      disk_format: 'raw',
      container_format: 'bare',
      ...fields,
    });
    await this.image.ok('PUT', `/images/${id}/file`, bytes);
    return id;
  }

  async makeNetwork(fields = {}, cidr = '192.0.2.0/24') {
    const { network } = await this.network.ok('POST', '/networks', { network: { name: 'lab', ...fields } });
    await this.network.ok('POST', '/subnets', { subnet: { network_id: network.id, ip_version: 4, cidr } });
    return network.id;
  }

  /** A flavor, an image and a network that `create` and `boot` use unless told otherwise. Needs an admin. */
  async prepareBoots() {
    const flavorRef = await this.makeFlavor();
    const imageRef = await this.makeImage({ visibility: 'public' });
    this.networkId = await this.makeNetwork({ shared: true });
    this.usual = { name: 'vm', flavorRef, imageRef, networks: [{ uuid: this.networkId }] };
  }

  request(fields = {}) {
    return this.compute.post('/servers', { server: { ...this.usual, ...fields } });
  }

  async create(fields = {}) {
    return (await this.compute.ok('POST', '/servers', { server: { ...this.usual, ...fields } })).server.id;
  }

  async show(id) {
    return (await this.compute.ok('GET', `/servers/${id}`)).server;
  }

  /** The server, once it has no task. */
  async settled(id) {
    await vi.waitUntil(async () => (await this.show(id))['OS-EXT-STS:task_state'] === null, WAIT);
    return this.show(id);
  }

  async boot(fields) {
    return this.settled(await this.create(fields));
  }

  act(id, action) {
    return this.compute.post(`/servers/${id}/action`, action);
  }

  async consoleLog(id) {
    return (await this.act(id, { 'os-getConsoleOutput': {} })).body.output;
  }

  /** Asks for an action that must be accepted, and gives the server once it has ended. */
  async perform(id, action, version = '2.91') {
    await this.computeAt(version).ok('POST', `/servers/${id}/action`, action);
    return this.settled(id);
  }

  /** The server's latest action, with its one event. */
  async lastAction(id) {
    const compute = this.computeAt('2.91');
    const [{ request_id: requestId }] = (await compute.ok('GET', `/servers/${id}/os-instance-actions`))
      .instanceActions;
    const { instanceAction } = await compute.ok('GET', `/servers/${id}/os-instance-actions/${requestId}`);
    return { ...instanceAction, ...instanceAction.events[0] };
  }

  /** Newest first. */
  async migrations(id) {
    return (await this.compute.ok('GET', `/os-migrations?instance_uuid=${id}`)).migrations;
  }

  async destroy(id) {
    await this.compute.ok('DELETE', `/servers/${id}`);
    await vi.waitUntil(async () => (await this.compute.get(`/servers/${id}`)).status === 404, WAIT);
  }

  async ports(query = '') {
    return (await this.network.ok('GET', `/ports${query}`)).ports;
  }

  /** VCPUs in use, by host. */
  async usage() {
    const usage = {};
    for (const { name, uuid } of (await this.placement.ok('GET', '/resource_providers')).resource_providers) {
      // A node's provider is named by its id.
      if (name === uuid) continue;
      usage[name] = (await this.placement.ok('GET', `/resource_providers/${uuid}/usages`)).usages.VCPU;
    }
    return usage;
  }

  stage(host, faults) {
    return this.berth.ok('PATCH', `/simulated-hosts/${host}`, { simulated_host: faults });
  }

  /** What the simulated hardware really holds. */
  async guestsOn(host) {
    return (await this.berth.ok('GET', `/simulated-hosts/${host}`)).simulated_host.guests;
  }

  async serviceOf(host) {
    return (await this.compute.ok('GET', `/os-services?host=${host}`)).services[0];
  }

  async setService(host, settings) {
    await this.compute.ok('PUT', `/os-services/${(await this.serviceOf(host)).id}`, settings);
  }

  /** Resolves once the simulated host is waiting in an action that it was told to stall. */
  untilStalled(host, action) {
    const stalled = async () =>
      (await this.berth.ok('GET', `/simulated-hosts/${host}`)).simulated_host.stalled;
    return eventually(stalled).toContain(action);
  }

  /** No server, port, claim, guest or charge against the quota, on any simulated host. */
  async expectNothingLeft() {
    expect((await this.compute.ok('GET', '/servers?all_tenants=1')).servers).toEqual([]);
    expect(await this.ports()).toEqual([]);
    for (const [host, vcpus] of Object.entries(await this.usage())) {
      expect({ host, vcpus, guests: await this.guestsOn(host) }).toEqual({ host, vcpus: 0, guests: [] });
    }
    expect((await this.compute.ok('GET', '/limits')).limits.absolute.totalInstancesUsed).toBe(0);
  }

  /** A new project with one user, logged in. Needs an admin. */
  async addTenant(name, role = 'member') {
    const { project } = await this.identity.ok('POST', '/projects', { project: { name } });
    const { user } = await this.identity.ok('POST', '/users', { user: { name, password: name } });
    const [{ id: roleId }] = (await this.identity.ok('GET', `/roles?name=${role}`)).roles;
    await this.identity.ok('PUT', `/projects/${project.id}/users/${user.id}/roles/${roleId}`);
    const tenant = await Tenant.logIn(this.root.baseUrl, name, name, name);
    return Object.assign(tenant, { usual: this.usual, networkId: this.networkId });
  }
}

/** The whole control plane in this process, with simulated hosts, until `stop`. */
export async function openCloud({ hosts = 2, ...overrides } = {}) {
  const { dataDir, database, remove } = await freshStorage({ mayHaveTables: true });
  const clock = new TestClock();
  const options = {
    listen: { host: '127.0.0.1', port: 0 },
    dataDir,
    database,
    auth: { kind: 'builtin' },
    services: SERVICE_NAMES,
    simulate: { hosts, delayMs: 0 },
    demo: false,
    adminPassword: ADMIN_PASSWORD,
    log: pino({ level: process.env.TEST_LOG ?? 'error' }),
    clock,
    ...overrides,
  };
  let running = await startControlPlane(options);
  const { origin, apis } = running;
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  await admin.prepareBoots();

  return {
    origin,
    apis,
    admin,
    clock,
    dataDir,
    async restart(whileStopped) {
      await running.stop();
      await whileStopped?.();
      running = await startControlPlane({
        ...options,
        listen: { host: '127.0.0.1', port: Number(new URL(origin).port) },
      });
    },
    async stop() {
      await running.stop();
      remove();
    },
  };
}

/** A cloud for the length of one test. */
export async function startCloud(options) {
  const cloud = await openCloud(options);
  onTestFinished(cloud.stop);
  return cloud;
}
