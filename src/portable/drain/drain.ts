import type { ComputeClient, ServerView, ServiceView } from './compute-client.ts';
import { type Departure, type DrainPolicy, Mover } from './move-off.ts';

export interface DrainOptions extends Omit<DrainPolicy, 'isDown'> {
  readonly parallel: number;
  onDisabled(servers: number): void;
  onDeparture(server: ServerView, departure: Departure, progress: { ended: number; total: number }): void;
}

/** A server that still needs the host. */
export interface Straggler {
  readonly id: string;
  readonly name?: string;
  readonly obstacle: string;
}

/** Disables the host and moves its servers off. It gives what is left there. */
export async function drain(
  client: ComputeClient,
  service: ServiceView,
  options: DrainOptions,
): Promise<Straggler[]> {
  const { host } = options;
  if (service.status === 'enabled') await client.disable(service, 'Drained');

  const mover = new Mover(client, { ...options, isDown: service.state === 'down' });
  const seen = new Set<string>();
  const left = new Map<string, Straggler>();
  let ended = 0;
  const moveInTurn = async (queue: Iterable<ServerView>): Promise<void> => {
    for (const server of queue) {
      const { id, name } = server;
      const departure = await mover.moveOff(id);
      options.onDeparture(server, departure, { ended: ++ended, total: seen.size });
      if ('obstacle' in departure) left.set(id, { id, name, obstacle: departure.obstacle });
    }
  };

  let servers = await client.serversOn(host);
  options.onDisabled(servers.length);
  // A move to this host that had begun before it was disabled may arrive meanwhile.
  while (servers.length > 0) {
    for (const server of servers) seen.add(server.id);
    const queue = servers.values();
    await Promise.all(Array.from({ length: options.parallel }, () => moveInTurn(queue)));
    servers = (await client.serversOn(host)).filter((server) => !seen.has(server.id));
  }

  for (const [id, obstacle] of await unfinishedMoves(client, host)) {
    if (!left.has(id)) left.set(id, { id, obstacle });
  }
  return [...left.values()];
}

/** Servers that are on another host, but still need this one. */
async function unfinishedMoves(client: ComputeClient, host: string): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  for (const status of ['accepted', 'migrating', 'running', 'post-migrating', 'confirming', 'reverting']) {
    for (const move of await client.migrations({ host, status })) {
      found.set(move.instance_uuid, 'It is moving to or from this host. Drain again when it has.');
    }
  }
  for (const move of await client.migrations({ source_compute: host, status: 'finished' })) {
    found.set(move.instance_uuid, 'Its old disks are kept here until its resize is confirmed.');
  }
  return found;
}
