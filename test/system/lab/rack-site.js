import { writeFileSync } from 'node:fs';
import { Rack } from '../../baremetal/support.js';
import { Machine } from './machine.js';
import { OpenVSwitch } from './ovs-switch.js';
import { makeNetwork, ORIGIN, Site } from './site.js';

export const PROVISIONING_VLAN = 100;
/** The office is the router of the provisioning network, so nodes reach the control plane through it. */
const ROUTER = '192.0.2.1';

/**
 * A site for bare metal: the control plane, a gateway agent, and a rack on the provisioning network 192.0.2.0/24.
 *
 *     site.wireFlat();   // or: await site.wireSwitched();
 *     await site.open('--deploy-kernel', kernel, '--deploy-ramdisk', ramdisk);
 *     const machine = await site.addMachine('n1', { firmware: 'uefi' });
 *     await site.enrol(machine);
 *
 * The network is `site.provisioning`. It is shared, so on the flat site servers can use it too, and the office reaches them.
 */
export class RackSite extends Site {
  /** The rack's Open vSwitch, on a switched site. */
  tor;
  #cabinet;
  #nics = 0;

  /** One untagged wire, and no switch control. */
  wireFlat() {
    this.#wireManagement();
    this.#cabinet.ip('link add rack up type bridge');
    this.#cableFlat('to-office', this.office, 'phys');
    this.#cableFlat('to-gateway', this.gateway.machine, 'phys');
    this.gateway.bridge('physnet1', 'phys');
    this.office.ip(`address add ${ROUTER}/24 dev phys`);
  }

  /** Berth sets the ports of the switch `tor`, and the office is on the provisioning VLAN. */
  async wireSwitched() {
    this.#wireManagement();
    const { gateway, office } = this;
    const [tor, ovs] = await Promise.all([
      OpenVSwitch.start(this.#cabinet, this.path('tor')),
      OpenVSwitch.start(gateway.machine, this.path('gateway-ovs')),
    ]);
    this.tor = tor;
    await Promise.all([tor.addBridge('tor'), ovs.addBridge('br-ovs')]);
    await tor.cable('tor', 'to-office', { machine: office, link: 'phys' }, `tag=${PROVISIONING_VLAN}`);
    await tor.cable('tor', 'to-gateway', { machine: gateway.machine, link: 'phys' }, 'trunks=4095');
    await ovs.addPort('br-ovs', 'phys');
    gateway.flags.push('--ovs-bridge', 'physnet1=br-ovs');
    gateway.environment = ovs.environment;
    office.ip(`address add ${ROUTER}/24 dev phys`);
    const plan = {
      switches: { tor: { driver: 'ovs', database: tor.database } },
      hosts: { gateway: { physnet1: { switch: 'tor', port: 'to-gateway' } } },
    };
    writeFileSync(this.path('switches.json'), JSON.stringify(plan));
  }

  /** As `open`, but it builds no guest image. */
  async start(...flags) {
    const provisioning = ['--provisioning-network', 'provisioning', '--provisioning-url', ORIGIN];
    const switches = this.tor ? ['--switches', this.path('switches.json')] : [];
    await super.start(...provisioning, ...switches, ...flags);
    this.rack = new Rack(this.admin);
    this.provisioning = await this.makePhysicalNetwork(
      'provisioning',
      '192.0.2.0/24',
      this.tor && PROVISIONING_VLAN,
    );
  }

  /** A flat one if it has no VLAN. */
  makePhysicalNetwork(name, cidr, vlan) {
    const segment = {
      'provider:network_type': vlan ? 'vlan' : 'flat',
      'provider:physical_network': 'physnet1',
      'provider:segmentation_id': vlan,
    };
    return makeNetwork(this.admin, { name, shared: true, ...segment }, { cidr });
  }

  /**
   * A QEMU machine with one NIC, which is cabled to the port of the machine's name. It takes `Machine`'s options, and
   * `nic` for more properties of that device.
   */
  async addMachine(name, { nic = [], ...options } = {}) {
    // Open vSwitch in user space fills in no checksums that a guest leaves to its NIC.
    const properties = [
      ...nic,
      ...(this.tor ? ['csum=off', 'host_tso4=off', 'host_tso6=off', 'host_ufo=off'] : []),
    ];
    const nics = [{ mac: this.#nextMac(), tap: name, properties }];
    const bmc = { namespace: this.office };
    const machine = await Machine.start(this, name, { namespace: this.#cabinet, nics, bmc, ...options });
    if (this.tor) await this.tor.addPort('tor', name, 'trunks=4095');
    else this.#cabinet.ip(`link set ${name} master rack`);
    return machine;
  }

  /** A machine with nothing but its power, for a node whose NIC is a stand-in. */
  addBmc(name) {
    return Machine.start(this, name, { disks: [], memoryMib: 16 });
  }

  /** A namespace whose `eth0` is cabled as a machine's NIC is, for tests that speak for the machine. */
  async addStandIn(name) {
    const [namespace, mac] = [this.addNamespace(name), this.#nextMac()];
    if (this.tor) await this.tor.cable('tor', name, { machine: namespace, link: 'eth0' }, 'trunks=4095');
    else this.#cableFlat(name, namespace, 'eth0');
    namespace.ip(`link set eth0 address ${mac}`);
    return Object.assign(namespace, { mac });
  }

  /** Makes a node of the machine's name in `enroll`, with a port for each of `nics`, and returns its id. */
  async enrol(machine, fields = {}, nics = machine.nics) {
    const node = {
      name: machine.name,
      driver: 'ipmi',
      driver_info: machine.driverInfo,
      resource_class: 'baremetal',
    };
    const wiring = { network_interface: this.tor ? 'neutron' : 'flat' };
    const { uuid } = await this.rack.api.ok('POST', '/nodes', { ...node, ...wiring, ...fields });
    for (const { mac, tap } of nics) {
      const link = this.tor ? { switch_info: 'tor', port_id: tap } : {};
      await this.rack.api.ok('POST', '/ports', {
        node_uuid: uuid,
        address: mac,
        local_link_connection: link,
      });
    }
    return uuid;
  }

  #wireManagement() {
    this.wire();
    this.gateway = this.addHost('gateway');
    this.gateway.flags.push('--gateway');
    this.#cabinet = this.addNamespace('rack');
  }

  #cableFlat(port, machine, link) {
    this.#cabinet.ip(`link add ${port} up master rack type veth peer name ${link} netns ${machine.name}`);
    machine.ip(`link set ${link} up`);
  }

  #nextMac() {
    return `52:54:00:00:00:${(++this.#nics).toString(16).padStart(2, '0')}`;
  }
}
