import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { eventually, startCloud } from '../support/cloud.js';
import { FakeRack, freshMac, outcomeOf } from './api-support.js';
import { RedfishEmulator } from './redfish-emulator.js';

export const PROVISIONING_URL = 'http://192.0.2.1:8770';
const ANY_FILE = fileURLToPath(import.meta.url);
const STEP_TIMEOUT_MS = 600_000;

/** Physical nodes whose ramdisk never comes. A job takes one to the provisioning side, and adoption to the tenant's. */
export class CabledSite {
  #bmc;
  #nodes = 0;

  static async start({ switches } = {}) {
    const baremetal = {
      provisioningNetwork: 'provisioning',
      provisioningUrl: PROVISIONING_URL,
      deployKernel: ANY_FILE,
      deployRamdisk: ANY_FILE,
      stepTimeoutMs: STEP_TIMEOUT_MS,
    };
    const site = new CabledSite();
    site.#bmc = await RedfishEmulator.start({ systemIds: ['1', '2', '3'] });
    onTestFinished(() => site.#bmc.stop());
    site.cloud = await startCloud({ hosts: 0, baremetal, network: { switches } });
    site.admin = site.cloud.admin;
    site.rack = new FakeRack(site.admin, '1.67');
    return site;
  }

  /** Leaves it `manageable`, with a port for each of `nics`. */
  async enrol(name, nics = [{}], fields = {}) {
    const system = this.#bmc.systems[this.#nodes++];
    const info = { ...this.#bmc.driverInfo, redfish_system_id: system.path };
    const id = await this.rack.enrol({ name, driver: 'redfish', driver_info: info, ...fields });
    const macs = [];
    for (const nic of nics) macs.push((await this.rack.addPort(id, { address: freshMac(), ...nic })).address);
    await this.rack.provision(name, 'manage');
    return { id, macs, system };
  }

  async ask(name, verb) {
    return outcomeOf(await this.rack.askProvision(name, verb));
  }

  /** Until the machine is on, and Berth waits for its ramdisk. */
  untilBooting(name) {
    return eventually(async () => (await this.rack.show(name)).provision_state).toMatch(/wait/);
  }

  async boot(name, verb = 'inspect') {
    expect(await this.ask(name, verb)).toBe('202');
    await this.untilBooting(name);
  }

  /** Lets the step that is under way run out of time, and returns the node's error. */
  async timeOut(name) {
    this.cloud.clock.advance(STEP_TIMEOUT_MS);
    return (await this.rack.settled(name)).last_error;
  }

  /** Makes a port, and asks that it become a VIF. */
  async attach(name, networkId) {
    const { port } = await this.admin.network.ok('POST', '/ports', { port: { network_id: networkId } });
    return { port, outcome: outcomeOf(await this.rack.api.post(`/nodes/${name}/vifs`, { id: port.id })) };
  }

  async statusOf({ id }) {
    return (await this.admin.network.ok('GET', `/ports/${id}`)).port.status;
  }

  /** Until some port has a fault that says this. */
  untilFault(text) {
    const faults = async () =>
      (await this.admin.ports()).map((port) => port['binding:vif_details'].wiring_fault);
    return eventually(async () => (await faults()).join()).toContain(text);
  }
}
