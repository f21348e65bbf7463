import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { eventually, openCloud } from '../../support/cloud.js';

export const A = '0000:3b:00.0';
export const B = '0000:d8:1f.7';
export const ONE_TIME_CLASS = 'CUSTOM_PCI_BE27_0002';

export const reusable = (address) => ({ address });
export const oneTime = (address) => ({ address, one_time_use: true });
export const cleanable = (address) => ({ address, one_time_use: true, cleanable: true });

/** An admin's view of a cloud's devices, through Berth's API and through Placement. */
export class DeviceLab {
  use(cloud) {
    this.cloud = cloud;
    this.admin = cloud.admin;
    this.placement = cloud.admin.placement.with({ 'openstack-api-version': 'placement 1.39' });
    return this;
  }

  fit(host, ...devices) {
    return this.admin.stage(host, { devices });
  }

  async flavorWith(specs, fields) {
    const id = await this.admin.makeFlavor(fields);
    await this.admin.compute.ok('POST', `/flavors/${id}/os-extra_specs`, { extra_specs: specs });
    return id;
  }

  flavor(aliases, fields) {
    return this.flavorWith({ 'pci_passthrough:alias': aliases }, fields);
  }

  async boot(aliases = 'simulated-one-time:1', fields = {}) {
    return this.admin.boot({ flavorRef: await this.flavor(aliases), networks: 'none', ...fields });
  }

  async list(query = '') {
    return (await this.admin.berth.ok('GET', `/devices${query}`)).devices;
  }

  async device(host, address = A) {
    return (await this.list(`?host=${host}`)).find((device) => device.address === address);
  }

  becomes(host, fields, address = A) {
    return eventually(() => this.device(host, address)).toMatchObject(fields);
  }

  ask(action, host, address = A) {
    return this.admin.berth.post(`/devices/${host}/${address}/${action}`);
  }

  async pathOf(host, address = A) {
    return `/resource_providers/${(await this.device(host, address)).resource_provider_uuid}`;
  }

  /** As Placement shows it. */
  async stock(host, address = A) {
    const path = await this.pathOf(host, address);
    const [{ reserved }] = Object.values((await this.placement.ok('GET', `${path}/inventories`)).inventories);
    const [used] = Object.values((await this.placement.ok('GET', `${path}/usages`)).usages);
    return { used, reserved };
  }

  /** Reads the inventory, and writes it back with the change. */
  async writeInventory(host, change, address = A) {
    const path = `${await this.pathOf(host, address)}/inventories`;
    const body = await this.placement.ok('GET', path);
    Object.assign(Object.values(body.inventories)[0], change);
    return this.placement.put(path, body);
  }

  async writeTraits(host, edit) {
    const path = `${await this.pathOf(host)}/traits`;
    const body = await this.placement.ok('GET', path);
    return this.placement.put(path, { ...body, traits: edit(body.traits) });
  }

  async stalledOn(host) {
    return (await this.admin.berth.ok('GET', `/simulated-hosts/${host}`)).simulated_host.stalled;
  }

  async reset() {
    const { admin } = this;
    const hosts = (await admin.compute.ok('GET', '/os-services')).services.map((service) => service.host);
    for (const host of hosts) await admin.stage(host, { failing: [], stalling: [], online: true });
    for (const { id } of (await admin.compute.ok('GET', '/servers')).servers) await admin.destroy(id);
    await eventually(async () => (await this.list()).filter((device) => device.holder)).toEqual([]);
    for (const host of hosts) await this.fit(host);
    for (const { host, address } of await this.list()) await this.ask('release', host, address);
    expect(await this.list()).toEqual([]);
  }
}

/** One cloud for a file's tests. Each of them finds it without servers or devices. */
export function sharedLab(options) {
  const lab = new DeviceLab();
  beforeAll(async () => {
    lab.use(await openCloud(options));
  });
  afterEach(() => lab.reset());
  afterAll(() => lab.cloud.stop());
  return lab;
}
