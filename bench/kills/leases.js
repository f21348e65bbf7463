import { check } from '../tasks.js';
import { COMPUTE, guestsOn, machineOf } from './site.js';
import { checkEqual } from './user.js';

const LEASES = '/reservation/v1/leases';
const HOUR_MS = 3_600_000;
/** A short lease ends by the clock, which may come while no process is running. */
const SHORT_LEASE_MS = 8000;

const dateIn = (ms) => `${new Date(Date.now() + ms).toISOString().slice(0, 19)}Z`;

/** Leases of one machine, each of which launches a server on it. */
export class Lease {
  constructor(session, site, machine) {
    Object.assign(this, { session, site, machine, name: `lease-of-${machine}` });
    this.isNode = machine.startsWith('n');
  }

  async #read() {
    const { leases } = await this.session.get(LEASES);
    const own = leases.filter(({ name }) => name === this.name);
    check(own.length <= 1, 'one request made two leases');
    if (own.length === 0) return null;
    const { lease } = await this.session.get(`/berth/v1/leases/${own[0].id}`);
    const { id, status, end, launching, servers, degraded } = lease;
    const isShort = Date.parse(end) < Date.now() + SHORT_LEASE_MS;
    const isLater = Date.parse(lease.start) > Date.now() + SHORT_LEASE_MS;
    const hasArrived = isShort ? status === 'TERMINATED' : isLater || (status === 'ACTIVE' && !launching);
    const state = { id, status, end, degraded, servers: servers.map((server) => [server.id, server.status]) };
    return hasArrived ? state : { ...state, isBusy: true };
  }

  settled() {
    return this.session.until(
      () => this.#read(),
      (state) => !state?.isBusy,
    );
  }

  #booking(name, startDate, endInMs, isRight) {
    const only = JSON.stringify(['==', '$hypervisor_hostname', this.machine]);
    const wanted = { min: 1, max: 1, hypervisor_properties: only, resource_properties: '' };
    const flavor = this.isNode ? {} : { flavor_id: this.site.flavors[0].id };
    const launch = { image_id: this.site.imageId, network_ids: [this.site.flatNetworkId], ...flavor };
    const fields = { name: this.name, reservations: [{ resource_type: 'physical:host', ...wanted }], launch };
    const send = async () => {
      // The dates count from when the request can leave.
      await this.session.get('/healthz');
      return this.session.send('POST', LEASES, {
        ...fields,
        start_date: startDate(),
        end_date: dateIn(endInMs),
      });
    };
    return { name, send, isDone: (after) => after !== null && isRight(after) };
  }

  moves(lease) {
    const isRunning = ({ servers, degraded }) =>
      !degraded && servers.length === 1 && servers[0][1] === 'ACTIVE';
    if (lease === null) {
      const now = this.#booking('lease', () => 'now', HOUR_MS, isRunning);
      const later = this.#booking(
        'lease',
        () => dateIn(HOUR_MS),
        2 * HOUR_MS,
        ({ status }) => status === 'PENDING',
      );
      const short = this.#booking(
        'lease to its end',
        () => 'now',
        SHORT_LEASE_MS,
        ({ servers }) => servers.length === 0,
      );
      return [now, now, now, now, later, short];
    }
    const path = `${LEASES}/${lease.id}`;
    const send = () => this.session.send('DELETE', path);
    const removal = { name: 'lease delete', send, isDone: (after) => after === null, clears: true };
    if (lease.status === 'TERMINATED') return [removal];
    const end = dateIn(Date.parse(lease.end) + HOUR_MS - Date.now() + 500);
    const extension = {
      name: 'lease extension',
      send: () => this.session.send('PUT', path, { end_date: end }),
      isDone: (after) => after?.end === end && after.status === lease.status,
    };
    return [removal, removal, extension];
  }

  /** A deleted lease is gone from the API at once, and its machine is cleared after that. */
  async #untilCleared() {
    const serversOnIt = `${COMPUTE}/servers?name=^${this.name}`;
    await this.session.until(
      () => this.session.get(serversOnIt),
      ({ servers }) => servers.length === 0,
    );
    if (!this.isNode) return;
    await this.session.until(
      () => this.session.get(`/baremetal/v1/nodes/${this.machine}/states`),
      (node) => node.provision_state === 'available',
    );
  }

  async compareHardware(lease) {
    const [id] = lease?.servers[0] ?? [];
    if (!id) await this.#untilCleared();
    if (this.isNode) {
      const expected = { power: id ? 'power on' : 'power off', hasImage: id !== undefined };
      return checkEqual(await machineOf(this.session, this.machine), expected, 'the machine');
    }
    const expected = id ? [{ id, host: this.machine, state: 'running' }] : [];
    return checkEqual(await guestsOn(this.session, [this.machine]), expected, 'what the host has');
  }
}
