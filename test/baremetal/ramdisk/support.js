import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import * as bootPorts from '../../../src/network/nodes/store.ts';
import { Client } from '../../support/client.js';
import { eventually, openCloud } from '../../support/cloud.js';
import { addProvisioning } from '../gateway.js';
import { RedfishEmulator } from '../redfish-emulator.js';
import { Rack } from '../support.js';
import { ImitationAgent, MACS } from './imitation-agent.js';

export const PROVISIONING_URL = 'http://192.0.2.1:8770';
export const IMAGE = Buffer.alloc(8192, 'a whole disk');
/** Any two files will do. */
export const KERNEL = fileURLToPath(import.meta.url);
export const RAMDISK = fileURLToPath(new URL('imitation-agent.js', import.meta.url));

/** One Redfish node, `n1`, whose ramdisk the test plays. */
export class Bench {
  /** The address on the provisioning network that the test's requests count as coming from. */
  address = '';

  constructor(cloud, bmc, agent) {
    this.cloud = cloud;
    this.bmc = bmc;
    this.agent = agent;
    this.rack = new Rack(cloud.admin);
    this.boot = new Client(`${cloud.origin}/berth/v1/boot`);
  }

  /** Leaves it `manageable`. */
  async enrol(name, fields = {}, macs = [MACS[0]]) {
    const node = { name, driver: 'redfish', driver_info: this.bmc.driverInfo, ...fields };
    const { uuid } = await this.rack.api.ok('POST', '/nodes', node);
    for (const address of macs) await this.rack.api.ok('POST', '/ports', { node_uuid: uuid, address });
    await this.rack.provision(name, 'manage');
    return uuid;
  }

  /** Makes the node `available` with no cleaning, and gives it an image. */
  async prepareDeploy(instanceInfo = {}) {
    this.imageId = await this.cloud.admin.makeImage({}, IMAGE);
    await this.rack.edit('n1', { automated_clean: false });
    await this.rack.provision('n1', 'provide');
    await this.rack.edit('n1', { instance_info: { image_source: this.imageId, ...instanceInfo } });
  }

  /** Returns once the machine is on, and Berth waits for its ramdisk. */
  async begin(verb, fields, name = 'n1') {
    const { status, body } = await this.rack.askProvision(name, verb, fields);
    expect(status, JSON.stringify(body)).toBe(202);
    await eventually(async () => (await this.rack.show(name)).provision_state).toMatch(/wait/);
    const { uuid } = await this.rack.show(name);
    const [port] = await this.cloud.admin.ports(`?device_id=${uuid}`);
    this.address = port.fixed_ips[0].ip_address;
  }

  /** A whole job, with a ramdisk that sends this report. Returns the node. */
  async carryOut(verb, fields, report) {
    await this.begin(verb, fields);
    await this.agent.register(report);
    return this.rack.settled('n1');
  }

  /** Holds the command of that label, once it has begun, until the returned `release`. */
  hold(label, work) {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    this.agent.work[label] = (args) => released.then(() => work?.(args));
    const begun = () =>
      vi.waitUntil(() => this.agent.commands.find((command) => command.label === label), 20_000);
    return { begun, release };
  }

  /** The message of the 400 that the verb gets. */
  async refusal(verb, fields) {
    const { status, body } = await this.rack.askProvision('n1', verb, fields);
    expect(status).toBe(400);
    return JSON.parse(body.error_message).faultstring;
  }
}

/** No subnet may have loopback addresses, so the test's own has to stand for one that a subnet has. */
function disguiseLoopback(standsFor) {
  const { isBootAddress } = bootPorts;
  const spy = vi.spyOn(bootPorts, 'isBootAddress');
  spy.mockImplementation((reader, peer, nodeId) =>
    isBootAddress(reader, peer === '127.0.0.1' ? standsFor() : peer, nodeId),
  );
  onTestFinished(() => spy.mockRestore());
}

export async function startBench({ settings, node, macs } = {}) {
  const baremetal = {
    provisioningNetwork: 'provisioning',
    provisioningUrl: PROVISIONING_URL,
    deployKernel: KERNEL,
    deployRamdisk: RAMDISK,
    ...settings,
  };
  disguiseLoopback(() => bench.address);
  const [cloud, bmc] = await Promise.all([openCloud({ hosts: 0, baremetal }), RedfishEmulator.start()]);
  const agent = await ImitationAgent.start(cloud.origin);
  onTestFinished(async () => {
    await cloud.stop();
    agent.stop();
    bmc.stop();
  });
  const bench = new Bench(cloud, bmc, agent);
  await addProvisioning(cloud);
  bench.nodeId = await bench.enrol('n1', node, macs);
  return bench;
}
