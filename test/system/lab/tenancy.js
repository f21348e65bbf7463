import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { BERTH } from './lab.js';
import { runOut } from './leases.js';
import { openrc } from './openrc.js';
import { ORIGIN } from './site.js';

const PATIENCE = { timeout: 1_800_000, interval: 500 };
/** Four MiB in, which is away from the ends that a quick erase clears. */
const SECRET_SECTOR = 8192;

/** With no answer to its search for an IPv6 router, iPXE waits a quarter of a minute at each boot. */
function advertiseRouter({ office }) {
  office.ip('address add 2001:db8::1/64 dev phys nodad');
  const quiet = [
    '--keep-in-foreground',
    '--conf-file=/dev/null',
    '--pid-file=',
    '--leasefile-ro',
    '--port=0',
  ];
  office.spawn(['dnsmasq', ...quiet, '--interface=phys', '--dhcp-range=2001:db8::,ra-only']);
}

/** Opens a flat `RackSite` whose nodes boot the ramdisk in that directory, and are erased in full. */
export async function openRack(site, ramdiskDir, ...flags) {
  site.wireFlat();
  advertiseRouter(site);
  await site.open(
    ...['--deploy-kernel', `${ramdiskDir}/kernel`, '--deploy-ramdisk', `${ramdiskDir}/ramdisk`],
    ...['--kernel-parameters', 'console=ttyS0 quiet no_timer_check cryptomgr.notests'],
    ...['--erase', 'full', ...flags],
  );
  await site.admin.compute.ok('POST', '/os-keypairs', {
    keypair: { name: 'lab', public_key: site.publicKey },
  });
}

/** A machine with two disks, as its operator and its tenant use it. Its node and class have its name. */
export class Tenancy {
  #site;
  #name;
  #rootIndex;
  #secret = randomUUID();
  #serverName;
  /** The admin, until a member books the machine. */
  #tenant;
  #login;

  /** The image goes to the second disk under UEFI. A BIOS boots only the first. */
  static async start(site, firmware, options = {}) {
    const tenancy = new Tenancy(site, firmware);
    const disks = [0, 1].map((index) => ({ sizeMib: index === tenancy.#rootIndex ? 128 : 16 }));
    tenancy.machine = await site.addMachine(firmware, { firmware, disks, ...options });
    return tenancy;
  }

  constructor(site, firmware) {
    this.#site = site;
    this.#name = firmware;
    this.#rootIndex = firmware === 'uefi' ? 1 : 0;
    this.#serverName = firmware;
    this.#tenant = site.admin;
    this.#login = { OS_CLIENT_CONFIG_FILE: site.path('data/clouds.yaml'), OS_CLOUD: 'berth' };
  }

  openstack(command, ...args) {
    return this.#site.office.run(['openstack', ...command.split(' '), ...args], this.#login);
  }

  /** By `berth node import`. Returns the node once it is available. */
  async enrol(...flags) {
    const { bmc, nics, disks } = this.machine;
    const row = {
      name: this.#name,
      class: this.#name,
      'bmc address': bmc.address,
      'bmc port': bmc.port,
      username: bmc.username,
      password: bmc.password,
      mac: nics[0].mac,
      'boot mode': this.#name,
      'root device': `serial=${disks[this.#rootIndex].serial}`,
    };
    const file = this.#site.path(`${this.#name}.csv`);
    writeFileSync(file, `${Object.keys(row)}\n${Object.values(row)}\n`);
    const command = [...BERTH, 'node', 'import', file, '--data-dir', this.#site.path('data'), ...flags];
    const importing = this.#site.office.spawn(command);
    expect((await once(importing, 'close'))[0], importing.output).toBe(0);
    return this.nodeBecomes('available');
  }

  async nodeBecomes(state) {
    const node = await vi.waitUntil(async () => {
      const shown = await this.#site.rack.show(this.#name);
      return shown.target_provision_state === null && shown;
    }, PATIENCE);
    expect(node).toMatchObject({ provision_state: state, last_error: null });
    return node;
  }

  /** Runs `openstack server VERB` on the server, and waits for the status. */
  async server(verb, status) {
    await this.openstack(`server ${verb} ${this.#serverName}`);
    const server = await vi.waitUntil(async () => {
      const { servers } = await this.#tenant.compute.ok('GET', `/servers/detail?name=${this.#serverName}`);
      return servers[0]['OS-EXT-STS:task_state'] === null && servers[0];
    }, PATIENCE);
    expect(server.status, server.fault?.message).toBe(status);
    expect(this.machine.isOn()).toBe(status === 'ACTIVE');
    this.address = server.addresses.provisioning[0].addr;
  }

  create(imageId = this.#site.admin.usual.imageRef) {
    return this.server(
      `create --flavor ${this.#name} --image ${imageId} --network provisioning --key-name lab`,
      'ACTIVE',
    );
  }

  /** A new member books any one machine with a launch, by `berth lease`. Returns what the wait for it printed. */
  async book(member) {
    this.#tenant = await this.#site.admin.addTenant(member);
    this.#login = openrc(ORIGIN, member, member);
    const keypair = { name: 'laptop', public_key: this.#site.publicKey };
    await this.#tenant.compute.ok('POST', '/os-keypairs', { keypair });

    const launch = `--image ${this.#site.admin.usual.imageRef} --network provisioning --key laptop`;
    await this.#lease(`create --name ${this.#name} --count 1 --for 2h ${launch}`);
    const waited = await this.#lease(`wait ${this.#name} --timeout 8m`);
    this.lease = waited.lease;
    this.#serverName = waited.lease.servers[0].name;
    [this.address] = waited.addresses;
    expect(this.machine.isOn()).toBe(true);
    return waited;
  }

  async #lease(command) {
    const words = [...BERTH, 'lease', ...command.split(' '), '--json'];
    // Under load a deploy can outlast the usual limit. The command has one of its own.
    return JSON.parse(await this.#site.office.run(words, this.#login, PATIENCE.timeout));
  }

  /** Returns what tells this boot from any other. */
  logIn() {
    return this.#site.bootId(this.address);
  }

  ssh(command) {
    return this.#site.ssh(this.address, command);
  }

  /** Into the image's data partition, and onto the other disk. */
  async writeSecret() {
    const devices = ['/dev/vda', '/dev/vdb'].map((disk, index) =>
      index === this.#rootIndex ? `${disk}2` : disk,
    );
    const write = (device) => `echo ${this.#secret} | dd of=${device} seek=${SECRET_SECTOR} conv=fsync`;
    await this.ssh(devices.map(write).join(' && '));
    expect(this.disksWithSecret()).toEqual([true, true]);
  }

  disksWithSecret() {
    return this.machine.disks.map(({ file }) => readFileSync(file).includes(this.#secret));
  }

  async deleteServer() {
    await this.openstack(`server delete ${this.#serverName}`);
    await this.#expectNodeFree();
  }

  async endLease() {
    await runOut(this.#tenant, this.lease);
    expect((await this.#tenant.compute.ok('GET', '/servers')).servers).toEqual([]);
    await this.#expectNodeFree();
  }

  async #expectNodeFree() {
    expect(await this.nodeBecomes('available')).toMatchObject({
      instance_uuid: null,
      lessee: null,
      power_state: 'power off',
    });
    expect(this.machine.isOn()).toBe(false);
  }

  expectBlankDisks() {
    expect(this.disksWithSecret()).toEqual([false, false]);
    for (const { file } of this.machine.disks) {
      const bytes = readFileSync(file);
      expect(bytes.equals(Buffer.alloc(bytes.length)), `${file} holds only zeros`).toBe(true);
    }
  }
}
