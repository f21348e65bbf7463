// The site that a seed plays on.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import Sqlite from 'better-sqlite3';
import { SqliteConnection } from '../../dist/platform/db/sqlite-connection.js';
import { Random } from '../support/random.js';
import { Api, COMPUTE, NETWORKING } from './api.js';
import { ControlPlane } from './control-plane.js';
import { Host } from './host.js';
import { meddleWithMessages } from './messages.js';
import { Cable, Kernel } from './os/index.js';
import { Trace } from './trace.js';

export const MINUTE = 60_000;
export const NODE_NAMES = ['n1', 'n2', 'n3', 'n4', 'n5', 'n6'];

const START = Date.UTC(2030, 0, 1);
const HOST_NAMES = ['h1', 'h2', 'h3', 'h4'];
const RESERVABLE = ['h4', 'n4', 'n5', 'n6'];
const GIB = 1024;
const MEMORY_DIR = '/dev/shm';

export class World {
  messageFaults = { loss: 0, repetition: 0 };
  /** Faults that wait for a message. */
  ambushes = [];
  /** What the API has accepted, and so must see through. */
  promises = { servers: new Set(), actions: [], deletes: new Set(), leases: new Set() };
  /** The operator has declared a host dead, which may be untrue. */
  hasForcedDown = false;
  #database;
  #reader;
  #statements = new Map();

  constructor(seed, print) {
    const seeds = new Random(seed);
    const nextRandom = () => new Random(seeds.integer(0, 2 ** 32 - 1));
    // Apart, so that one more id or message changes the choice of steps as little as it can.
    this.random = nextRandom();
    this.weather = nextRandom();
    this.kernel = new Kernel(START, nextRandom());
    // Few servers get long histories, and many fill the hosts.
    this.mostServers = this.random.pick([3, 6, 14]);
    this.trace = new Trace(this.kernel, print);
    this.dir = mkdtempSync(path.join(existsSync(MEMORY_DIR) ? MEMORY_DIR : tmpdir(), 'berth-simulator-'));
    this.dataDir = path.join(this.dir, 'data');
    this.operator = this.kernel.spawn('the operator', { cable: new Cable(this.weather) });
    this.api = new Api(this);
    this.hosts = HOST_NAMES.map((name) => new Host(this, name));
    this.controlPlane = new ControlPlane(this, {
      simulate: { hosts: 0, nodes: NODE_NAMES.length, delayMs: this.random.pick([0, 50, 2000]) },
      reservation: { cleaningMs: this.random.pick([0, MINUTE]), backfillMarginMs: MINUTE },
    });
    meddleWithMessages(this);
  }

  async open() {
    await this.kernel.until('The first start', this.controlPlane.start(), MINUTE);
    this.#database = new Sqlite(path.join(this.dataDir, 'berth.db'), { readonly: true });
    this.#reader = new SqliteConnection(this.#database);
    for (const host of this.hosts) {
      const body = { join_token: { host: host.name } };
      const { token } = (await this.api.ok('POST', '/berth/v1/join-tokens', body)).join_token;
      await this.kernel.until(`The join of ${host.name}`, host.join(token), MINUTE);
    }
    for (const name of RESERVABLE) await this.api.ok('POST', '/reservation/v1/os-hosts', { name });
    await this.#furnish();
  }

  /** What is committed now. Reading it takes no time, and works while the control plane is down. */
  rows(sql, ...parameters) {
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#database.prepare(sql));
    return this.#statements.get(sql).all(parameters);
  }

  /** The same, for the product's own queries. */
  async read(body) {
    this.#reader.control('begin');
    try {
      return await body(this.#reader);
    } finally {
      this.#reader.control('rollback');
    }
  }

  close() {
    for (const { process } of [this.controlPlane, ...this.hosts]) {
      if (process) Object.assign(process, { onDeath: undefined }).kill();
    }
    this.operator.kill();
    this.#database?.close();
    rmSync(this.dir, { recursive: true, force: true });
  }

  async #furnish() {
    const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
    await this.api.ok('PUT', `${COMPUTE}/os-quota-sets/${this.api.projectId}`, unlimited);
    // A host has 256 GiB, so a few of the large ones fill it.
    this.flavors = [
      await this.#makeFlavor('small', 1, 8 * GIB),
      await this.#makeFlavor('medium', 4, 32 * GIB),
      await this.#makeFlavor('large', 16, 100 * GIB),
      await this.#makeFlavor('with-device', 2, 16 * GIB, { 'pci_passthrough:alias': 'simulated-one-time:1' }),
    ];
    const noSizes = { 'resources:VCPU': '0', 'resources:MEMORY_MB': '0', 'resources:DISK_GB': '0' };
    this.metalFlavor = await this.#makeFlavor('metal', 1, GIB, {
      'resources:CUSTOM_BAREMETAL': '1',
      ...noSizes,
    });

    const image = { disk_format: 'raw', container_format: 'bare' };
    this.imageId = (await this.api.ok('POST', '/image/v2/images', image)).id;
    await this.api.ok('PUT', `/image/v2/images/${this.imageId}/file`, new Uint8Array(4096));

    const flat = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
    const outside = await this.#makeSubnet({ ...flat, 'router:external': true }, '198.51.100.0/24');
    const inside = await this.#makeSubnet({}, '192.0.2.0/24');
    this.flatNetworkId = outside.network_id;
    this.tenantNetworkId = inside.network_id;
    const { router } = await this.api.ok('POST', `${NETWORKING}/routers`, {
      router: { external_gateway_info: { network_id: this.flatNetworkId } },
    });
    await this.api.ok('PUT', `${NETWORKING}/routers/${router.id}/add_router_interface`, {
      subnet_id: inside.id,
    });
  }

  async #makeFlavor(id, vcpus, ram, specs) {
    await this.api.ok('POST', `${COMPUTE}/flavors`, { flavor: { id, name: id, vcpus, ram, disk: 10 } });
    if (specs) await this.api.ok('POST', `${COMPUTE}/flavors/${id}/os-extra_specs`, { extra_specs: specs });
    return id;
  }

  async #makeSubnet(fields, cidr) {
    const { network } = await this.api.ok('POST', `${NETWORKING}/networks`, { network: fields });
    const subnet = { network_id: network.id, ip_version: 4, cidr };
    return (await this.api.ok('POST', `${NETWORKING}/subnets`, { subnet })).subnet;
  }
}
