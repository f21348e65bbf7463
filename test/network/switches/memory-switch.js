import { EventEmitter, once } from 'node:events';
import { SwitchRefusal } from '../../../src/network/switches/drivers/driver.ts';

/** A switch driver whose faults and timing a test decides. The real drivers have system tests. */
export class MemorySwitch {
  isReachable = true;
  /** VLANs that it refuses to add, and those that it takes and forgets. */
  refused = new Set();
  ignored = new Set();
  /** The VLAN of each node's port. A port that is missing is closed. */
  accessVlans = {};
  access = {
    read: (ports) => this.#call(() => new Map(ports.map((port) => [port, this.accessVlans[port] ?? null]))),
    change: (changes, signal) => this.#call(() => this.#setAccess(changes, signal)),
  };
  calls = 0;
  overlaps = 0;
  #ports;
  #isBusy = false;
  #pause;

  /** Each port has a list of VLANs, or `all`. */
  constructor(ports) {
    const entries = Object.entries(ports);
    this.#ports = new Map(entries.map(([name, list]) => [name, list === 'all' ? list : new Set(list)]));
  }

  /** A plan that cables each host's `physnet1` to a port of this switch. */
  plan(ports) {
    const cables = Object.entries(ports).map(([host, port]) => {
      return { host, physicalNetwork: 'physnet1', switchName: 'tor', port };
    });
    return { switches: new Map([['tor', this]]), cables };
  }

  list(port) {
    return this.#ports.get(port);
  }

  alias(name, port) {
    this.#ports.set(name, this.list(port));
  }

  vlans(port) {
    return [...this.list(port)].sort((a, b) => a - b);
  }

  /** The next change is made, but not answered until `resume`. */
  pauseAfterChange() {
    const events = new EventEmitter();
    this.#pause = (signal) => {
      this.#pause = undefined;
      events.emit('reached');
      return once(events, 'resumed', { signal });
    };
    return { reached: once(events, 'reached'), resume: () => events.emit('resumed') };
  }

  read(ports) {
    const copy = (list) => (list instanceof Set ? new Set(list) : list);
    return this.#call(() => new Map(ports.map((port) => [port, copy(this.list(port))])));
  }

  change(changes, signal) {
    return this.#call(async () => {
      for (const { port, add, remove } of changes) {
        for (const vlan of add) {
          if (!this.refused.has(vlan) && !this.ignored.has(vlan)) this.list(port).add(vlan);
        }
        for (const vlan of remove) this.list(port).delete(vlan);
      }
      await this.#pause?.(signal);
      const bad = changes.flatMap((change) => change.add).find((vlan) => this.refused.has(vlan));
      if (bad) throw new SwitchRefusal(`% VLAN ${bad}\r\n\x07is reserved`);
    });
  }

  async #setAccess(changes, signal) {
    for (const { port, vlan } of changes) {
      if (vlan === null) delete this.accessVlans[port];
      else if (!this.ignored.has(vlan)) this.accessVlans[port] = vlan;
    }
    await this.#pause?.(signal);
  }

  async #call(answer) {
    this.calls++;
    if (!this.isReachable) throw new Error('No route to host');
    if (this.#isBusy) this.overlaps++;
    this.#isBusy = true;
    try {
      await new Promise(setImmediate);
      return await answer();
    } finally {
      this.#isBusy = false;
    }
  }
}
