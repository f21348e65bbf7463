import { expect, vi } from 'vitest';
import { Rack } from '../baremetal/support.js';
import { ADMIN_PASSWORD, eventually, startCloud, Tenant } from '../support/cloud.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const WAIT = { timeout: 20_000, interval: 10 };

export const blazarDate = (instant) => new Date(instant).toISOString().slice(0, 16).replace('T', ' ');
export const iso = (instant) => `${new Date(instant).toISOString().slice(0, 19)}Z`;
export const where = (property, value, operator = '==') => JSON.stringify([operator, `$${property}`, value]);

export function machines(count = 1, fields = {}) {
  const unfiltered = { hypervisor_properties: '', resource_properties: '' };
  return { resource_type: 'physical:host', min: count, max: count, ...unfiltered, ...fields };
}

export const named = (name) => machines(1, { hypervisor_properties: where('hypervisor_hostname', name) });

export function instances(amount = 1, fields = {}) {
  const sizes = { vcpus: 16, memory_mb: 1024, disk_gb: 10 };
  return {
    resource_type: 'virtual:instance',
    ...sizes,
    amount,
    affinity: null,
    resource_properties: '',
    ...fields,
  };
}

/** One user of a site. Times are hours from the site's `zero`, or `now`. */
export class Booker {
  constructor(site, tenant, login) {
    Object.assign(this, { site, tenant, login });
  }

  get api() {
    return this.tenant.root.with({}, '/reservation/v1');
  }

  get berth() {
    return this.tenant.berth;
  }

  get rack() {
    return new Rack(this.tenant);
  }

  async logInAgain() {
    Object.assign(this.tenant, await Tenant.logIn(this.site.origin, ...this.login));
  }

  ask(from, to, reservations = machines(), fields = {}, headers = {}) {
    const dates = { start_date: this.site.date(from), end_date: this.site.date(to) };
    return this.api.post(
      '/leases',
      { name: 'lease', ...dates, reservations: [reservations].flat(), ...fields },
      headers,
    );
  }

  async book(...request) {
    const { status, body } = await this.ask(...request);
    expect(status, JSON.stringify(body)).toBe(201);
    return body.lease;
  }

  /** A lease from now, once it is ACTIVE. */
  async start(to, ...rest) {
    return this.until(await this.book('now', to, ...rest), 'ACTIVE');
  }

  async show({ id }) {
    return (await this.api.ok('GET', `/leases/${id}`)).lease;
  }

  async detail({ id }) {
    return (await this.berth.ok('GET', `/leases/${id}`)).lease;
  }

  /** The names of the lease's machines, sorted. */
  async machinesOf(lease) {
    return (await this.detail(lease)).machines.map(({ name }) => name).sort();
  }

  change({ id }, fields) {
    return this.api.put(`/leases/${id}`, fields);
  }

  /** Changes the lease's first reservation. */
  resize(lease, fields) {
    return this.change(lease, { reservations: [{ id: lease.reservations[0].id, ...fields }] });
  }

  async until(lease, status) {
    await eventually(async () => (await this.show(lease)).status).toBe(status);
    return this.show(lease);
  }

  /** Its details, once it runs and all that it launches is built or has failed. */
  launched(lease) {
    return vi.waitUntil(async () => {
      const detail = await this.detail(lease);
      return detail.status === 'ACTIVE' && !detail.launching && detail;
    }, WAIT);
  }

  request(hints, fields = {}) {
    const body = { server: { ...this.tenant.usual, ...fields }, 'os:scheduler_hints': hints };
    return this.tenant.compute.post('/servers', body);
  }

  async boot(hints, fields) {
    const { status, body } = await this.request(hints, fields);
    expect(status, JSON.stringify(body)).toBe(202);
    return this.tenant.settled(body.server.id);
  }

  /** A server on the lease's first reservation, with that one's flavor if it has one. */
  bootOn({ reservations: [{ id, flavor_id: flavorRef }] }, fields = {}) {
    return flavorRef ? this.boot({}, { flavorRef, ...fields }) : this.boot({ reservation: id }, fields);
  }

  async serverIds() {
    return (await this.tenant.compute.ok('GET', '/servers')).servers.map(({ id }) => id);
  }

  /** The allocation, once it has a node or has failed. */
  async allocate({ reservations: [{ id }] }, fields = {}) {
    const { uuid } = await this.rack.api.ok('POST', '/allocations', {
      extra: { reservation: id },
      ...fields,
    });
    return vi.waitUntil(async () => {
      const allocation = await this.rack.api.ok('GET', `/allocations/${uuid}`);
      return allocation.state !== 'allocating' && allocation;
    }, WAIT);
  }

  async slots(query) {
    return (await this.berth.ok('GET', `/slots?${new URLSearchParams(query)}`)).slots;
  }
}

export class Site {
  bookers = [];

  constructor(cloud) {
    Object.assign(this, { cloud, origin: cloud.origin, clock: cloud.clock });
    // Far enough ahead that no test gets there by taking its time, or comes within the backfill margin.
    this.zero = Math.ceil(cloud.clock.now() / MINUTE) * MINUTE + 20 * MINUTE;
    this.admin = this.#add(cloud.admin, ['admin', ADMIN_PASSWORD, 'admin']);
  }

  #add(tenant, login) {
    const booker = new Booker(this, tenant, login);
    this.bookers.push(booker);
    return booker;
  }

  async addMember(name, role) {
    return this.#add(await this.admin.tenant.addTenant(name, role), [name, name, name]);
  }

  at(hours) {
    return this.zero + Math.round(hours * 60) * MINUTE;
  }

  date(hours) {
    return typeof hours === 'string' ? hours : blazarDate(this.at(hours));
  }

  /** Moves the clock to that hour. Tokens may have expired by then. */
  async travelTo(hours) {
    this.clock.advance(this.at(hours) - this.clock.now());
    await this.logInAgain();
  }

  async logInAgain() {
    for (const booker of this.bookers) await booker.logInAgain();
  }

  async enrol(name, properties = {}) {
    return (await this.admin.api.ok('POST', '/os-hosts', { name, ...properties })).host;
  }

  async hostNamed(name) {
    return (await this.admin.api.ok('GET', '/os-hosts')).hosts.find(
      (host) => host.hypervisor_hostname === name,
    );
  }

  /** The name of the host or node that the server is on. */
  async placeOf({ id }) {
    const place = (await this.admin.tenant.show(id))['OS-EXT-SRV-ATTR:host'];
    return /^h\d+$/.test(place) ? place : (await this.admin.rack.show(place)).name;
  }

  setBroken(name, isBroken) {
    if (name.startsWith('h')) return this.admin.tenant.setService(name, { forced_down: isBroken });
    return this.admin.rack.api.ok(
      isBroken ? 'PUT' : 'DELETE',
      `/nodes/${name}/maintenance`,
      isBroken ? {} : undefined,
    );
  }

  /** The hosts of each aggregate, by its name. */
  async aggregates() {
    const { aggregates } = await this.admin.tenant.compute.ok('GET', '/os-aggregates');
    return Object.fromEntries(aggregates.map(({ name, hosts }) => [name, hosts]));
  }

  async reservationClasses() {
    const placement = this.admin.tenant.placement.with({ 'openstack-api-version': 'placement 1.39' });
    const { resource_classes: classes } = await placement.ok('GET', '/resource_classes');
    return classes.map(({ name }) => name).filter((name) => name.startsWith('CUSTOM_RESERVATION_'));
  }
}

/**
 * A cloud whose simulated hosts and nodes are all reservable, but for those in `onDemand`, and one member, `alice`. With
 * nodes, servers ask for one unless told otherwise.
 */
export async function startSite({
  hosts = 0,
  nodes = 0,
  onDemand = [],
  properties = {},
  settings,
  ...options
}) {
  const cloud = await startCloud({
    simulate: { hosts, nodes, delayMs: 0 },
    reservation: settings,
    ...options,
  });
  const site = new Site(cloud);
  site.vmBoot = { ...cloud.admin.usual };
  if (nodes > 0) await site.admin.rack.prepareBoots();
  const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index + 1}`);
  for (const name of [...numbered('h', hosts), ...numbered('n', nodes)]) {
    if (!onDemand.includes(name)) await site.enrol(name, properties[name]);
  }
  return { site, admin: site.admin, alice: await site.addMember('alice') };
}

/** What a lease launches on a site's usual image and network. */
export function launchOf({ tenant: { usual } }, fields = {}) {
  return { launch: { image_id: usual.imageRef, network_ids: [usual.networks[0].uuid], ...fields } };
}
