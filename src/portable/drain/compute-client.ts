import type { ApiCall } from '../api-call.ts';

const HEADERS = { 'openstack-api-version': 'compute 2.91' };
const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 1000;

export interface ServerView {
  readonly id: string;
  readonly name: string;
  readonly status: string;
  readonly 'OS-EXT-STS:task_state': string | null;
  readonly 'OS-EXT-SRV-ATTR:host': string | null;
}

export interface ServiceView {
  readonly id: string;
  readonly state: 'up' | 'down';
  readonly status: 'enabled' | 'disabled';
}

export interface MigrationView {
  readonly instance_uuid: string;
  readonly dest_compute: string | null;
}

/** The part of Nova's API that a drain uses. */
export class ComputeClient {
  readonly #call: ApiCall;

  constructor(call: ApiCall) {
    this.#call = call;
  }

  async serviceOf(host: string): Promise<ServiceView | undefined> {
    return (await this.#get<{ services: ServiceView[] }>('/os-services', { host })).services[0];
  }

  async disable(service: ServiceView, reason: string): Promise<void> {
    await this.#send('PUT', `/os-services/${service.id}`, { status: 'disabled', disabled_reason: reason });
  }

  async serversOn(host: string): Promise<ServerView[]> {
    const found: ServerView[] = [];
    let paging = {};
    while (true) {
      const query = { host, all_tenants: '1', ...paging };
      const page = await this.#get<{ servers: ServerView[]; servers_links?: unknown }>(
        '/servers/detail',
        query,
      );
      found.push(...page.servers);
      if (!page.servers_links) return found;
      paging = { marker: found.at(-1)?.id };
    }
  }

  /** The server once it has no task, or nothing once it is deleted. */
  async settled(id: string): Promise<ServerView | undefined> {
    for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(pollMs * 2, LONGEST_POLL_MS)) {
      const { servers } = await this.#get<{ servers: ServerView[] }>('/servers/detail', {
        uuid: id,
        all_tenants: '1',
      });
      if (!servers[0]?.['OS-EXT-STS:task_state']) return servers[0];
      await new Promise((resolve) => setTimeout(resolve, pollMs));
    }
  }

  async perform(id: string, action: object): Promise<ServerView | undefined> {
    await this.#send('POST', `/servers/${id}/action`, action);
    return this.settled(id);
  }

  /** Why the server's latest action of that name failed. */
  async failureOf(id: string, name: string): Promise<string> {
    const path = `/servers/${id}/os-instance-actions`;
    const list = await this.#get<{ instanceActions: { action: string; request_id: string }[] }>(path);
    const requestId = list.instanceActions.find(({ action }) => action === name)?.request_id;
    const reply = await this.#get<{ instanceAction: { events: { traceback: string | null }[] } }>(
      `${path}/${requestId}`,
    );
    return reply.instanceAction.events[0]?.traceback ?? 'No reason was given.';
  }

  /** Newest first. */
  async migrations(filter: Record<string, string>): Promise<MigrationView[]> {
    return (await this.#get<{ migrations: MigrationView[] }>('/os-migrations', filter)).migrations;
  }

  #get<Reply>(path: string, query: Record<string, string> = {}): Promise<Reply> {
    return this.#send('GET', `${path}?${new URLSearchParams(query)}`);
  }

  #send<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    return this.#call(method, `/compute/v2.1${path}`, body, HEADERS);
  }
}
