import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { vi } from 'vitest';
import { killChild } from './lab.js';

const SCHEMA = '/usr/share/openvswitch/vswitch.ovsschema';

/**
 * An Open vSwitch of one lab machine's own, with its files in `dir`. It forwards in user space, so it needs no kernel
 * module. Closing the lab ends it.
 */
export class OpenVSwitch {
  #machine;
  #databaseServer;

  constructor(machine, dir) {
    this.#machine = machine;
    /** What `ovs-vsctl --db` and a switch plan take. */
    this.database = `unix:${path.join(dir, 'db.sock')}`;
    /** Leads Open vSwitch's tools, and an agent that runs them, to this instance. */
    this.environment = { OVS_RUNDIR: dir, OVS_DBDIR: dir, OVS_LOGDIR: dir, OVS_SYSCONFDIR: dir };
  }

  static async start(machine, dir) {
    const ovs = new OpenVSwitch(machine, dir);
    mkdirSync(dir, { recursive: true });
    await ovs.run(['ovsdb-tool', 'create', path.join(dir, 'conf.db'), SCHEMA]);
    await ovs.startDatabase();
    ovs.#spawn(['ovs-vswitchd', ovs.database, '--disable-system']);
    await ovs.vsctl('init');
    return ovs;
  }

  /** Runs one of Open vSwitch's tools, such as `ovs-ofctl`. */
  run(command) {
    return this.#machine.run(command, this.environment);
  }

  /** Takes the words of one `ovs-vsctl` command. */
  vsctl(command) {
    return this.run(['ovs-vsctl', `--db=${this.database}`, '--timeout=60', ...command.split(' ')]);
  }

  async addBridge(name) {
    await this.vsctl(`add-br ${name} -- set Bridge ${name} datapath_type=netdev`);
    // ovs-vsctl ends well even if the bridge could not be made, which leaves it without its interface.
    this.#machine.ip(`link set ${name} up`);
  }

  /** `settings` are columns of the port, as in `trunks=10,20` or `tag=10`. */
  addPort(bridge, link, ...settings) {
    return this.vsctl(['add-port', bridge, link, ...settings].join(' '));
  }

  /** Runs a cable from a new port of the bridge to a new interface `link` of another machine. */
  async cable(bridge, port, { machine, link }, ...settings) {
    this.#machine.ip(`link add ${port} up type veth peer name ${link} netns ${machine.name}`);
    machine.ip(`link set ${link} up`);
    // The user-space datapath does not fill in checksums that were left to the hardware, and TCP would hang.
    await this.#machine.run(['ethtool', '-K', port, 'tx', 'off']);
    await machine.run(['ethtool', '-K', link, 'tx', 'off']);
    await this.addPort(bridge, port, ...settings);
  }

  /** The port's list of VLANs. An empty one lets all through. */
  async trunks(port) {
    return JSON.parse(await this.vsctl(`get Port ${port} trunks`));
  }

  async startDatabase() {
    this.#databaseServer = this.#spawn(['ovsdb-server', `--remote=p${this.database}`]);
    await vi.waitFor(() => this.vsctl('--no-wait init'), { timeout: 60_000, interval: 50 });
  }

  /** Packets still flow, but the switch cannot be managed. */
  stopDatabase() {
    return killChild(this.#databaseServer);
  }

  #spawn(command) {
    return this.#machine.spawn([...command, '--pidfile'], { env: this.environment });
  }
}
