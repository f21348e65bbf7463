import { readFileSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { fleetMigrations, openFleet } from '../../../src/fleet/index.ts';
import { createNetwork, networkMigrations } from '../../../src/network/index.ts';
import { openPlacement, placementMigrations } from '../../../src/placement/index.ts';
import { startModule } from '../../support/module.js';
import { storageForTest } from '../../support/storage.js';
import { connectAgent, reach } from '../agent.js';

const WAIT = { timeout: 20_000, interval: 10 };

export const eventually = (read) => expect.poll(read, WAIT);

/** The plan that the manual shows. */
export function documentedPlan() {
  const manual = readFileSync(new URL('../../../docs/switches.md', import.meta.url), 'utf8');
  return /```yaml\n(.*?)```/s.exec(manual)[1];
}

/** The network module with the hosts kvm1 to kvm3, which all reach `physnet1`. It can restart with another plan. */
export class TrunkedCloud {
  agents = {};
  #storage;
  #fleet;

  constructor(storage) {
    this.#storage = storage;
  }

  /** For the length of one test. */
  static async forTest(plan) {
    const cloud = new TrunkedCloud(await storageForTest());
    await cloud.start(plan);
    onTestFinished(() => cloud.stop());
    return cloud;
  }

  async start(switches) {
    const create = async (platform) => {
      this.#fleet = await openFleet(platform, await openPlacement(platform));
      const network = createNetwork(platform, this.#fleet, { switches });
      await network.start();
      return network;
    };
    const migrations = [placementMigrations, fleetMigrations, networkMigrations];
    this.app = await startModule(migrations, create, this.#storage);
    this.api = this.app.admin.with({}, '/v2.0');
    for (const host of ['kvm1', 'kvm2', 'kvm3']) {
      this.agents[host] = await connectAgent(this.app, this.#fleet, host, reach({ bridge: ['physnet1'] }));
    }
  }

  async stop() {
    await this.app.module.stop();
    this.#fleet.agents.close();
    await this.app.stop();
  }

  async restart(plan) {
    await this.stop();
    await this.start(plan);
  }

  /** A flat network if it has no VLAN. */
  async network(vlan) {
    const network = {
      'provider:network_type': vlan ? 'vlan' : 'flat',
      'provider:physical_network': 'physnet1',
      'provider:segmentation_id': vlan,
    };
    return (await this.api.ok('POST', '/networks', { network })).network;
  }

  async bind(network, host) {
    const fields = { network_id: network.id, 'binding:host_id': host };
    const { port } = await this.api.ok('POST', '/ports', { port: fields });
    expect(port['binding:vif_type']).toBe('bridge');
    return port;
  }

  move(port, host) {
    return this.api.ok('PUT', `/ports/${port.id}`, { port: { 'binding:host_id': host } });
  }

  remove(port) {
    return this.api.ok('DELETE', `/ports/${port.id}`);
  }

  async trunks() {
    return (await this.app.admin.ok('GET', '/berth/v1/switch-ports')).switch_ports;
  }

  async trunk(port) {
    return (await this.trunks()).find((trunk) => trunk.port === port);
  }

  errorOn(port) {
    return eventually(async () => (await this.trunk(port)).last_error ?? 'no error');
  }

  unfinished() {
    const statement = "select attempts from operations where kind = 'switch.sync' and status = 'running'";
    return this.app.db.read((reader) => reader.run(statement, []));
  }

  /** Waits until no change is left to push, cutting short the waits between tries. */
  async settle() {
    await vi.waitFor(async () => {
      this.app.clock.advance(1000);
      expect(await this.unfinished()).toEqual([]);
    }, WAIT);
  }
}
