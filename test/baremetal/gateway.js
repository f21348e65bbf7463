import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { Journal, runAgent, SIMULATED_HOST, SimulatedDriver } from '../../src/agent/index.ts';
import { applyNetworkUpdate, emptyNetworkState } from '../../src/protocol/index.ts';
import { reach } from '../network/agent.js';

/** An agent that dials in as a real gateway, and has no network. It says that all it is sent is wired. */
export class Gateway {
  state = emptyNetworkState();
  #fault;
  #said = [];
  #listeners = [];

  /** `netboot` is what it reports of iPXE. With null, it is an agent from before bare metal. */
  static async start({ origin, admin }, name = 'gw1', { physical = ['physnet1'], netboot = {} } = {}) {
    const gateway = new Gateway();
    const stateDir = mkdtempSync(path.join(tmpdir(), 'berth-gateway-'));
    const networks = reach({ bridge: physical, gateway: true });
    if (netboot) networks.dataPlane.netboot = netboot;
    const driver = new SimulatedDriver(new Journal(path.join(stateDir, 'hardware.jsonl')).shelf('guests'), 0);
    Object.assign(driver, { network: gateway, describeHost: async () => ({ ...SIMULATED_HOST, networks }) });
    const reply = await admin.berth.ok('POST', '/join-tokens', { join_token: { host: name } });
    const options = {
      server: origin,
      joinToken: reply.join_token.token,
      stateDir,
      log: pino({ level: 'silent' }),
    };

    const controller = new AbortController();
    await new Promise((onWelcome, refused) => {
      const ended = runAgent(
        { ...options, openDriver: async () => driver, onWelcome },
        controller.signal,
      ).catch(refused);
      gateway.stop = async () => {
        controller.abort();
        await ended;
        rmSync(stateDir, { recursive: true, force: true });
      };
      onTestFinished(gateway.stop);
    });
    return gateway;
  }

  /** The ports whose DHCP it answers. */
  get clients() {
    return [...this.state.ports.values()].filter(
      (port) => port.addresses.length > 0 && !port.servesBootFiles,
    );
  }

  /** Every port has this fault from now on, or none. */
  fail(fault) {
    this.#fault = fault;
    this.#speak();
  }

  update(update) {
    applyNetworkUpdate(this.state, update);
    this.#speak();
  }

  reports() {
    return [...this.state.ports].map(([portId, { obstacle }]) => {
      const fault = obstacle ?? this.#fault;
      return fault ? { portId, wired: false, fault } : { portId, wired: true };
    });
  }

  watch(listener) {
    this.#listeners.push(listener);
  }

  #speak() {
    const gone = this.#said.filter(({ portId }) => !this.state.ports.has(portId));
    this.#said = this.reports();
    const news = [...this.#said, ...gone.map(({ portId }) => ({ portId, wired: false }))];
    for (const listener of this.#listeners) listener(news);
  }
}

export const FLAT = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };

/** What physical nodes need of a cloud that runs with `provisioningNetwork: 'provisioning'`. */
export async function addProvisioning(cloud, provider = FLAT, cidr = '203.0.113.0/24') {
  const networkId = await cloud.admin.makeNetwork({ name: 'provisioning', shared: true, ...provider }, cidr);
  return { networkId, gateway: await Gateway.start(cloud) };
}
