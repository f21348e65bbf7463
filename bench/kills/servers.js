import { COMPUTE, guestsOn, machineOf } from './site.js';
import { checkEqual } from './user.js';

const AT_REST = ['ACTIVE', 'SHUTOFF'];
const MOST_PORTS = 3;
const GUEST_STATES = {
  ACTIVE: 'running',
  RESCUE: 'running',
  SHUTOFF: 'off',
  PAUSED: 'paused',
  SUSPENDED: 'suspended',
};
const HARDWARE_OF_POWER = { 1: 'running', 4: 'off' };

/** What is the same for a virtual machine and a bare-metal server. It is found by its name, as a boot may go unanswered. */
class Server {
  /** The latest that it has had. */
  id;

  constructor(session, site, name, request) {
    Object.assign(this, { session, site, name, request });
  }

  async #read() {
    const { servers } = await this.session.get(`${COMPUTE}/servers/detail?name=^${this.name}$`);
    if (servers.length > 1) throw new Error('one request made two servers');
    if (servers.length === 0) return null;
    const [server] = servers;
    this.id = server.id;
    if (server['OS-EXT-STS:task_state'] !== null) return { isBusy: server['OS-EXT-STS:task_state'] };

    const { ports } = await this.session.get(`/networking/v2.0/ports?device_id=${server.id}`);
    if (server.status === 'ACTIVE' && ports.some((port) => port.status !== 'ACTIVE'))
      return { isBusy: 'wiring' };
    const [action] = (await this.session.get(`${COMPUTE}/servers/${server.id}/os-instance-actions`))
      .instanceActions;
    return {
      id: server.id,
      status: server.status,
      power: server['OS-EXT-STS:power_state'],
      host: server['OS-EXT-SRV-ATTR:host'],
      flavor: server.flavor.original_name,
      portIds: ports.map(({ id }) => id).sort(),
      requestId: action.request_id,
      failure: action.message ?? server.fault?.message,
    };
  }

  settled() {
    return this.session.until(
      () => this.#read(),
      (state) => !state?.isBusy,
    );
  }

  /** The server's history must end with this very request, and show no failure. */
  move(name, before, [method, path, body], isRight) {
    const isDone = (after, reply) => {
      const requestId = reply?.headers.get('x-openstack-request-id');
      const isLatest = reply ? after?.requestId === requestId : after?.requestId !== before?.requestId;
      return after !== null && isLatest && !after.failure && isRight(after);
    };
    return { name, send: () => this.session.send(method, `${COMPUTE}/servers${path}`, body), isDone };
  }

  /** For an action that the server takes in the statuses `from`. */
  action(before, name, from, body, to, isRight = () => true) {
    if (!from.includes(before.status)) return [];
    const request = ['POST', `/${before.id}/action`, body];
    return [
      this.move(name, before, request, (after) => [to].flat().includes(after.status) && isRight(after)),
    ];
  }

  /** A delete overtakes whatever the server is doing. */
  #overtake(move, idOf) {
    const send = async () => {
      const id = idOf(await move.send()) ?? (await this.settled())?.id;
      return id && this.session.insist('DELETE', `${COMPUTE}/servers/${id}`, undefined, [404]);
    };
    return { name: 'delete during a task', send, isDone: (after) => after === null };
  }

  moves(before) {
    if (before === null) {
      const body = { server: { name: this.name, imageRef: this.site.imageId, ...this.request } };
      const isUp = (after) => after.status === 'ACTIVE' && after.portIds.length === 1;
      const boot = this.move(this.bootName, before, ['POST', '', body], isUp);
      return [boot, boot, boot, this.#overtake(boot, (reply) => reply?.body.server.id)];
    }
    const actions = [
      ...this.action(before, 'stop', ['ACTIVE'], { 'os-stop': null }, 'SHUTOFF'),
      ...this.action(before, 'start', ['SHUTOFF'], { 'os-start': null }, 'ACTIVE'),
      ...this.action(before, 'reboot', ['ACTIVE'], { reboot: { type: 'SOFT' } }, 'ACTIVE'),
      ...this.action(before, 'reboot', AT_REST, { reboot: { type: 'HARD' } }, 'ACTIVE'),
      ...this.action(before, 'rebuild', AT_REST, { rebuild: { imageRef: this.site.imageId } }, before.status),
      ...this.moreMoves(before),
    ];
    const send = () => this.session.send('DELETE', `${COMPUTE}/servers/${before.id}`);
    const removal = { name: 'delete', send, isDone: (after) => after === null, clears: true };
    const overtaken = actions[before.id.charCodeAt(0) % actions.length];
    return [...actions, ...actions, removal, this.#overtake(overtaken, () => before.id)];
  }
}

export class VirtualMachine extends Server {
  bootName = 'boot';

  constructor(session, site, name) {
    super(session, site, name, { flavorRef: site.flavors[0].id, networks: [{ uuid: site.tenantNetworkId }] });
  }

  #interfaceMoves(before) {
    const { id, portIds, status } = before;
    if (!AT_REST.includes(status)) return [];
    const attach = [
      'POST',
      `/${id}/os-interface`,
      { interfaceAttachment: { net_id: this.site.tenantNetworkId } },
    ];
    const detach = ['DELETE', `/${id}/os-interface/${portIds[0]}`];
    const adds = (count) => (after) =>
      after.status === status && after.portIds.length === portIds.length + count;
    return [
      ...(portIds.length < MOST_PORTS ? [this.move('attach', before, attach, adds(1))] : []),
      ...(portIds.length > 1 ? [this.move('detach', before, detach, adds(-1))] : []),
    ];
  }

  moreMoves(before) {
    const action = (...parts) => this.action(before, ...parts);
    const other = this.site.flavors.find(({ name }) => name !== before.flavor);
    const hasMoved = ({ host }) => host !== before.host;
    const isSameAs = (isSame) => (after) =>
      (after.host === before.host && after.flavor === before.flavor) === isSame;
    const live = { 'os-migrateLive': { host: null, block_migration: 'auto' } };
    const resize = { resize: { flavorRef: other.id } };
    const backup = { createBackup: { name: this.name, backup_type: 'trial', rotation: 1 } };
    return [
      ...action('pause', ['ACTIVE'], { pause: null }, 'PAUSED'),
      ...action('unpause', ['PAUSED'], { unpause: null }, 'ACTIVE'),
      ...action('suspend', ['ACTIVE'], { suspend: null }, 'SUSPENDED'),
      ...action('resume', ['SUSPENDED'], { resume: null }, 'ACTIVE'),
      ...action('rescue', ['ACTIVE'], { rescue: {} }, 'RESCUE'),
      ...action('unrescue', ['RESCUE'], { unrescue: null }, 'ACTIVE'),
      ...action('backup', AT_REST, backup, before.status),
      ...action('shelve', AT_REST, { shelve: null }, 'SHELVED_OFFLOADED'),
      ...action('unshelve', ['SHELVED_OFFLOADED'], { unshelve: null }, 'ACTIVE'),
      ...action('live migration', ['ACTIVE', 'PAUSED'], live, before.status, hasMoved),
      ...action('migration', AT_REST, { migrate: null }, 'VERIFY_RESIZE', hasMoved),
      ...action('resize', AT_REST, resize, 'VERIFY_RESIZE', ({ flavor }) => flavor === other.name),
      ...action('confirm', ['VERIFY_RESIZE'], { confirmResize: null }, AT_REST, isSameAs(true)),
      ...action('revert', ['VERIFY_RESIZE'], { revertResize: null }, AT_REST, isSameAs(false)),
      ...this.#interfaceMoves(before),
    ];
  }

  async compareHardware(server) {
    const isAwaitingConfirm = server?.status === 'VERIFY_RESIZE';
    const isKeptCopy = ({ host, state }) => isAwaitingConfirm && host !== server.host && state === 'off';
    const copies = (await guestsOn(this.session)).filter(
      (guest) => guest.id === this.id && !isKeptCopy(guest),
    );
    const state = isAwaitingConfirm ? HARDWARE_OF_POWER[server.power] : GUEST_STATES[server?.status];
    checkEqual(copies, state ? [{ id: this.id, host: server.host, state }] : [], 'what the hosts have');
  }
}

export class MetalServer extends Server {
  bootName = 'boot on a node';

  constructor(session, site, node) {
    const request = { flavorRef: site.nodeFlavors[node].id, networks: [{ uuid: site.flatNetworkId }] };
    super(session, site, `server-on-${node}`, request);
    this.node = node;
  }

  moreMoves() {
    return [];
  }

  async compareHardware(server) {
    await this.session.until(
      () => this.session.get(`/baremetal/v1/nodes/${this.node}/states`),
      (node) => node.provision_state === (server ? 'active' : 'available'),
    );
    const power = server?.status === 'ACTIVE' ? 'power on' : 'power off';
    checkEqual(await machineOf(this.session, this.node), { power, hasImage: server !== null }, 'the machine');
  }
}
