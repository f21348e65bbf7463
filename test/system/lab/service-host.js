import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';
import { killChild } from './lab.js';
import { endServices, serviceProcesses } from './services.js';

const PROGRAM = fileURLToPath(new URL('services-process.js', import.meta.url));

/** Like `eventually`, for what needs no emulated guest. */
export function soon(check) {
  return vi.waitFor(check, { timeout: 20_000, interval: 50 });
}

/** A host that runs only the agent's DHCP and routers. The test makes its bridges, and namespaces are its guests. */
export class ServiceHost {
  bridges = new Map();
  #lab;
  #child;
  #cables = 0;

  constructor(lab) {
    this.#lab = lab;
    this.namespace = lab.addNamespace('host');
    this.dir = lab.path(this.namespace.name);
  }

  bridgeOf(segment) {
    if (!this.bridges.has(segment.id)) {
      const name = `br${segment.id.slice(0, 8)}`;
      this.namespace.ip(`link add ${name} up type bridge mcast_snooping 0`);
      this.bridges.set(segment.id, name);
    }
    return this.bridges.get(segment.id);
  }

  /** Lays a cable from the segment's bridge to a new interface in another namespace. */
  cable(segment, namespace, name) {
    const near = `master ${this.bridgeOf(segment)}`;
    this.namespace.ip(
      `link add cable${this.#cables++} up ${near} type veth peer name ${name} netns ${namespace.name}`,
    );
  }

  join(segment, other) {
    this.cable(segment, other.namespace, 'uplink');
    other.namespace.ip(`link set uplink up master ${other.bridgeOf(segment)}`);
  }

  /** A machine on the segment, whose interface is `eth0`. */
  addMachine(segment, { macAddress, address, gateway }) {
    const machine = this.#lab.addNamespace('machine');
    this.cable(segment, machine, 'eth0');
    machine.ip(`link set eth0 ${macAddress ? `address ${macAddress} ` : ''}up`);
    if (address) machine.ip(`address add ${address} dev eth0`);
    if (gateway) machine.ip(`route add default via ${gateway}`);
    return machine;
  }

  /** Takes lists of items by kind, and returns the reports by port id. */
  async sync(lists) {
    for (const segment of lists.segments ?? []) this.bridgeOf(segment);
    this.#child ??= this.namespace.spawn([process.execPath, PROGRAM, this.dir], { ipc: true });
    const child = this.#child;
    const byId = (items) => Object.fromEntries(items.map((item) => [item.id, item]));
    const changes = Object.fromEntries(Object.entries(lists).map(([kind, items]) => [kind, byId(items)]));
    const ended = new AbortController();
    const abort = () => ended.abort(child.output);
    child.once('exit', abort).send({ changes, bridges: [...this.bridges] });
    const [reports] = await once(child, 'message', { signal: ended.signal });
    child.off('exit', abort);
    return Object.fromEntries(reports.map(({ portId, ...report }) => [portId, report]));
  }

  /** The next sync starts another. */
  async killAgent() {
    if (this.#child) await killChild(this.#child);
    this.#child = undefined;
  }

  processes() {
    return serviceProcesses(this.dir);
  }

  legs() {
    return this.namespace.linkNames().filter((name) => /^(bdh|brt)/.test(name));
  }

  async close() {
    await this.killAgent();
    endServices(this.dir);
  }
}
