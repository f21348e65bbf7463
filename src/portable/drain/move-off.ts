import type { ComputeClient, ServerView } from './compute-client.ts';

export interface DrainPolicy {
  readonly host: string;
  readonly isDown: boolean;
  /** No running server may be restarted. */
  readonly liveOnly: boolean;
  readonly evacuate: boolean;
  /** What the user knows `evacuate` as. */
  readonly evacuateOption: string;
  messageOf(error: unknown): string;
}

export type Departure = { readonly how: string } | { readonly obstacle: string };

const DELETED = { how: 'was deleted meanwhile' };

const REMEDIES: Readonly<Record<string, string>> = {
  SUSPENDED: 'It is suspended. Resume it first.',
  RESCUE: 'It is in rescue. Unrescue it first.',
  VERIFY_RESIZE: 'Its resize awaits a confirm or a revert.',
  ERROR: 'It is in ERROR. Hard reboot, rebuild or delete it first.',
};

/** Takes one server off the host in the gentlest way that its state allows. */
export class Mover {
  readonly #client: ComputeClient;
  readonly #policy: DrainPolicy;

  constructor(client: ComputeClient, policy: DrainPolicy) {
    this.#client = client;
    this.#policy = policy;
  }

  async moveOff(id: string): Promise<Departure> {
    try {
      return await this.#choose(id);
    } catch (error) {
      return { obstacle: this.#policy.messageOf(error) };
    }
  }

  async #choose(id: string): Promise<Departure> {
    const server = await this.#client.settled(id);
    if (!server) return DELETED;
    if (this.#hasLeft(server)) return { how: 'left meanwhile' };
    if (server.status === 'SHELVED')
      return this.#try(id, 'shelveOffload', { shelveOffload: null }, 'was offloaded');
    if (this.#policy.isDown) return this.#evacuate(id);
    if (server.status === 'SHUTOFF') return this.#moveCold(id, 'moved');
    if (server.status === 'ACTIVE' || server.status === 'PAUSED') return this.#moveLive(server);
    return { obstacle: REMEDIES[server.status] ?? `It is ${server.status}.` };
  }

  #hasLeft(server: ServerView): boolean {
    return server['OS-EXT-SRV-ATTR:host'] !== this.#policy.host;
  }

  async #try(id: string, name: string, action: object, verb: string): Promise<Departure> {
    const server = await this.#client.perform(id, action);
    if (!server) return DELETED;
    if (!this.#hasLeft(server)) return { obstacle: await this.#client.failureOf(id, name) };
    const host = server['OS-EXT-SRV-ATTR:host'];
    return { how: host === null ? verb : `${verb} to ${host}` };
  }

  async #evacuate(id: string): Promise<Departure> {
    if (this.#policy.evacuate) return this.#try(id, 'evacuate', { evacuate: {} }, 'was evacuated');
    return {
      obstacle: `The host is down. ${this.#policy.evacuateOption} makes the server anew from its image, without its disks.`,
    };
  }

  async #moveLive({ id, status }: ServerView): Promise<Departure> {
    const action = { 'os-migrateLive': { host: null, block_migration: 'auto' } };
    const departure = await this.#try(id, 'live-migration', action, 'moved live');
    if ('how' in departure || this.#policy.liveOnly || status !== 'ACTIVE') return departure;
    // A live move that broke off may work next time, so that is no reason to restart someone's server.
    const [migration] = await this.#client.migrations({ instance_uuid: id });
    return migration?.dest_compute === null
      ? this.#moveCold(id, 'could not move live, and was restarted as it moved')
      : departure;
  }

  async #moveCold(id: string, verb: string): Promise<Departure> {
    const departure = await this.#try(id, 'migrate', { migrate: null }, verb);
    if ('how' in departure && departure !== DELETED) await this.#client.perform(id, { confirmResize: null });
    return departure;
  }
}
