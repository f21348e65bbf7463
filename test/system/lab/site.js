import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { ADMIN_PASSWORD, Tenant } from '../../support/cloud.js';
import { BERTH, becomesReady, killChild, Lab } from './lab.js';

const RELAY = fileURLToPath(new URL('relay.js', import.meta.url));
const [ADDRESS, PORT] = ['198.51.100.1', '8770'];

export const ORIGIN = `http://${ADDRESS}:${PORT}`;

/** A machine that runs `berth agent`. */
class Host {
  /** What the agent is started with, beyond its server and state directory. */
  flags = [];
  environment = {};
  #site;

  constructor(site, name, address) {
    this.#site = site;
    this.name = name;
    this.address = address;
    this.machine = site.addNamespace(name);
    this.stateDir = site.path(`state-${name}`);
    site.office.ip(`link add ${name} up master mgmt type veth peer name mgmt netns ${this.machine.name}`);
    this.machine.ip('link set mgmt up');
    this.machine.ip(`address add ${address}/24 dev mgmt`);
  }

  /** Makes the operator's Linux bridge around an interface, and maps it. */
  bridge(physicalNetwork, link) {
    this.machine.ip('link add br-phys up type bridge');
    this.machine.ip(`link set ${link} up master br-phys`);
    this.flags.push('--bridge', `${physicalNetwork}=br-phys`);
  }

  async join() {
    const reply = await this.#site.admin.berth.ok('POST', '/join-tokens', {
      join_token: { host: this.name },
    });
    await this.start('--join', reply.join_token.token);
  }

  async start(...flags) {
    const settings = ['--server', ORIGIN, '--state-dir', this.stateDir];
    const command = [...BERTH, 'agent', ...settings, '--accelerator', 'tcg', ...this.flags, ...flags];
    this.agent = this.machine.spawn(command, { env: this.environment });
    await becomesReady(this.agent, () => expect(this.agent.output).toContain('Connected to'));
  }

  stop(signal) {
    return killChild(this.agent, signal);
  }
}

/** So that what fits on a host does not depend on this machine's cores. */
async function overcommit({ placement }) {
  for (const { uuid } of (await placement.ok('GET', '/resource_providers')).resource_providers) {
    const path = `/resource_providers/${uuid}/inventories/VCPU`;
    await placement.ok('PUT', path, { ...(await placement.ok('GET', path)), allocation_ratio: 8 });
  }
}

/** The whole product: `berth serve` in `office`, and hosts on a management network that also carries their tunnels. */
export class Site extends Lab {
  hosts = [];
  #flags;
  #controlPlane;
  #door;

  wire() {
    this.office = this.addNamespace('office');
    // Without an address of its own, a bridge changes its MAC as ports join.
    this.office.ip('link add mgmt address 02:00:00:00:00:01 up type bridge');
    this.office.ip(`address add ${ADDRESS}/24 dev mgmt`);
  }

  addHost(name) {
    const host = new Host(this, name, `198.51.100.${this.hosts.length + 2}`);
    this.hosts.push(host);
    return host;
  }

  /** Starts the control plane and the agents. */
  async start(...flags) {
    this.#flags = flags;
    await this.startControlPlane();
    this.admin = await Tenant.logIn(await this.#openDoor(), 'admin', ADMIN_PASSWORD, 'admin');
    await Promise.all(this.hosts.map((host) => host.join()));
  }

  /** The same, and it gives `admin` what a server needs but a network. */
  async open(...flags) {
    const starting = this.start(...flags);
    const image = readFileSync(this.buildGuestImage());
    this.publicKey = readFileSync(this.makeKey(), 'utf8');
    await starting;

    const { admin } = this;
    admin.usual = {
      name: 'vm',
      flavorRef: await admin.makeFlavor({ ram: 128 }),
      imageRef: await admin.makeImage({ disk_format: 'qcow2', visibility: 'public' }, image),
    };
    await overcommit(admin);
  }

  async startControlPlane() {
    const settings = ['--listen', `${ADDRESS}:${PORT}`, '--data-dir', this.path('data'), ...this.#flags];
    const env = { BERTH_ADMIN_PASSWORD: ADMIN_PASSWORD };
    this.#controlPlane = this.office.spawn([...BERTH, 'serve', ...settings], { env });
    await becomesReady(this.#controlPlane, () => expect(this.#controlPlane.output).toContain('is serving'));
  }

  killControlPlane() {
    return killChild(this.#controlPlane);
  }

  /** Turns a URL that the control plane gave into one that the test itself can reach. */
  throughDoor(url) {
    return Object.assign(new URL(url), { host: `127.0.0.1:${this.#door.address().port}` }).href;
  }

  /** For `afterEach`. */
  explainFailure({ task }) {
    if (task.result.state !== 'fail') return;
    const programs = [
      ['Control plane', this.#controlPlane],
      ...this.hosts.map((host) => [host.name, host.agent]),
    ];
    for (const [name, child] of programs) console.error(`${name}:\n${child?.output.slice(-3000)}`);
  }

  close() {
    this.#door?.close();
    super.close();
  }

  /** Returns an origin on the test's own loopback that leads to the control plane. */
  async #openDoor() {
    const relay = this.office.spawn([process.execPath, RELAY, ADDRESS, PORT], { ipc: true });
    this.#door = createServer({ pauseOnConnect: true }, (socket) => relay.send('connection', socket));
    await once(this.#door.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#door.address().port}`;
  }
}

/** Makes a resource of the network API, such as a `security_group`, and returns it. */
export async function make(tenant, kind, fields) {
  return (await tenant.network.ok('POST', `/${kind.replaceAll('_', '-')}s`, { [kind]: fields }))[kind];
}

export async function show(tenant, kind, { id }) {
  return (await tenant.network.ok('GET', `/${kind}s/${id}`))[kind];
}

export async function change(tenant, kind, { id }, fields) {
  return (await tenant.network.ok('PUT', `/${kind}s/${id}`, { [kind]: fields }))[kind];
}

export function remove(tenant, kind, { id }) {
  return tenant.network.ok('DELETE', `/${kind.replaceAll('_', '-')}s/${id}`);
}

/** Makes a network with one IPv4 subnet, and returns it with that as its `subnet`. */
export async function makeNetwork(tenant, fields, subnet) {
  const network = await make(tenant, 'network', fields);
  return {
    ...network,
    subnet: await make(tenant, 'subnet', { network_id: network.id, ip_version: 4, ...subnet }),
  };
}

export function makePort(tenant, network, address, fields = {}) {
  return make(tenant, 'port', { network_id: network.id, fixed_ips: [{ ip_address: address }], ...fields });
}
