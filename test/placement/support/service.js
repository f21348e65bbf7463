import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect } from 'vitest';
import { openPlacement, placementMigrations } from '../../../src/placement/index.ts';
import { startModule } from '../../support/module.js';

export const STALE = 'placement.concurrent_update';
export const OWNER = { project_id: 'project', user_id: 'user' };

export const version = (minor) => ({ 'openstack-api-version': `placement 1.${minor}` });

export const customName = () => `CUSTOM_${randomUUID().replaceAll('-', '_').toUpperCase()}`;

export const statusesOf = (replies) => replies.map((reply) => reply.status);

/** `detail` is a part of the message. */
export function expectRefusal(reply, status, detail = '', code = undefined) {
  const error = { status, detail: expect.stringContaining(detail), ...(code && { code }) };
  expect({ status: reply.status, body: reply.body }).toMatchObject({ status, body: { errors: [error] } });
}

/** One consumer's part of a write at 1.38. `amounts` maps a provider's UUID to its resources. */
export function holding(amounts, fields = {}) {
  const allocations = Object.entries(amounts).map(([uuid, resources]) => [uuid, { resources }]);
  return {
    ...OWNER,
    consumer_type: 'INSTANCE',
    consumer_generation: null,
    allocations: Object.fromEntries(allocations),
    ...fields,
  };
}

/** `{ VCPU: 8 }` is short for `{ VCPU: { total: 8 } }`. */
export function inventoriesOf(stock) {
  const spelledOut = (fields) => (typeof fields === 'number' ? { total: fields } : fields);
  return Object.fromEntries(Object.entries(stock).map(([name, fields]) => [name, spelledOut(fields)]));
}

class Provider {
  constructor(admin, uuid) {
    this.admin = admin;
    this.uuid = uuid;
    this.path = `/resource_providers/${uuid}`;
  }

  show() {
    return this.admin.ok('GET', this.path);
  }

  async generation() {
    return (await this.show()).generation;
  }

  /** Its `inventories`, `traits`, `aggregates`, `usages` or `allocations`. */
  async read(part) {
    return (await this.admin.ok('GET', `${this.path}/${part}`))[part];
  }

  async set(part, value) {
    const body = { [part]: value, resource_provider_generation: await this.generation() };
    return this.admin.ok('PUT', `${this.path}/${part}`, body);
  }

  stock(stock) {
    return this.set('inventories', inventoriesOf(stock));
  }

  moveUnder(parent, client = this.admin) {
    return client.put(this.path, { name: this.uuid, parent_provider_uuid: parent?.uuid ?? null });
  }

  claim(resources, consumer = randomUUID(), fields = {}) {
    return this.admin.put(`/allocations/${consumer}`, holding({ [this.uuid]: resources }, fields));
  }

  /** The UUID of a new consumer that holds these resources. */
  async addConsumer(resources, fields) {
    const consumer = randomUUID();
    expect((await this.claim(resources, consumer, fields)).status).toBe(204);
    return consumer;
  }
}

/** Placement alone on an empty database. `admin` asks for the latest microversion. */
export class Service {
  async start() {
    this.running = await startModule([placementMigrations], openPlacement);
    this.admin = this.at(39);
    return this;
  }

  stop() {
    return this.running.stop();
  }

  at(minor) {
    return this.running.admin.with(version(minor));
  }

  /** The provider's name is its UUID. */
  async addProvider(stock, parent) {
    const uuid = randomUUID();
    const body = { uuid, name: uuid, parent_provider_uuid: parent?.uuid };
    await this.admin.ok('POST', '/resource_providers', body);
    const provider = new Provider(this.admin, uuid);
    if (stock) await provider.stock(stock);
    return provider;
  }

  /** `kind` is `traits` or `resource_classes`. */
  async addCustom(kind) {
    const name = customName();
    await this.admin.ok('PUT', `/${kind}/${name}`);
    return name;
  }

  consumer(uuid) {
    return this.admin.ok('GET', `/allocations/${uuid}`);
  }

  /** The UUIDs that GET /resource_providers gives, sorted. */
  async listed(query) {
    const { resource_providers } = await this.admin.ok('GET', `/resource_providers?${query}`);
    return resource_providers.map(({ uuid }) => uuid).sort();
  }

  async candidates(query) {
    return (await this.admin.ok('GET', `/allocation_candidates?${query}`)).allocation_requests;
  }
}

/** One service for all the tests of a file. */
export function serviceForFile() {
  const service = new Service();
  beforeAll(() => service.start());
  afterAll(() => service.stop());
  return service;
}
