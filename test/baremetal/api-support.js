import { afterAll, beforeAll, vi } from 'vitest';
import { openCloud } from '../support/cloud.js';
import { Rack } from './support.js';

const WAIT = { timeout: 20_000, interval: 10 };
let macsMade = 0;

export function freshMac() {
  return `52:54:00:aa${(++macsMade).toString(16).padStart(4, '0').replace(/../g, ':$&')}`;
}

/** A reply's status and Ironic's message, as in `409 Node n1 is ...`. */
export function outcomeOf({ status, body }) {
  return body.error_message ? `${status} ${JSON.parse(body.error_message).faultstring}` : `${status}`;
}

/** Steps on nodes that have no machine behind them. */
export class FakeRack extends Rack {
  at(version) {
    return new FakeRack(this.tenant, version);
  }

  async enrol(fields = {}) {
    return (await this.api.ok('POST', '/nodes', { driver: 'fake-hardware', ...fields })).uuid;
  }

  async available(fields) {
    const id = await this.enrol(fields);
    await this.provision(id, 'manage');
    await this.provision(id, 'provide');
    return id;
  }

  async active(fields) {
    const id = await this.available(fields);
    await this.provision(id, 'active');
    return id;
  }

  addPort(nodeId, fields = {}) {
    return this.api.ok('POST', '/ports', { node_uuid: nodeId, address: freshMac(), ...fields });
  }

  /** The allocation, once it has a node or has failed. */
  async allocate(fields) {
    const { uuid } = await this.api.ok('POST', '/allocations', fields);
    return vi.waitUntil(async () => {
      const allocation = await this.api.ok('GET', `/allocations/${uuid}`);
      return allocation.state !== 'allocating' && allocation;
    }, WAIT);
  }
}

/** One cloud for all the tests of a file. Its `cloud` and the admin's `rack` are there once they begin. */
export function sharedRack(nodes = 0) {
  const site = {};
  beforeAll(async () => {
    site.cloud = await openCloud({ simulate: { hosts: 0, nodes, delayMs: 0 } });
    site.rack = new FakeRack(site.cloud.admin, '1.67');
  });
  afterAll(() => site.cloud.stop());
  return site;
}
