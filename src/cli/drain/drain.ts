import { limiter, StartupError } from '../../platform/index.ts';
import { counted, printable } from '../text.ts';
import type { ComputeClient, ServerView } from './compute-client.ts';
import { type DrainPolicy, Mover } from './move-off.ts';

export interface DrainOptions extends Omit<DrainPolicy, 'isDown'> {
  readonly parallel: number;
  readonly say: (line: string) => void;
}

function labelOf({ name, id }: ServerView): string {
  return `${printable(name)} (${id})`;
}

function indented(text: string): string {
  return text
    .split('\n')
    .map((line) => `    ${printable(line)}`)
    .join('\n');
}

/** Disables the host and moves its servers off. It throws, having said why, if anything is left there. */
export async function drain(client: ComputeClient, options: DrainOptions): Promise<void> {
  const { host, say } = options;
  const service = await client.serviceOf(host);
  if (!service) throw new StartupError(`There is no host ${printable(host)}.`);
  if (service.status === 'enabled') await client.disable(service, 'Drained');

  const mover = new Mover(client, { ...options, isDown: service.state === 'down' });
  const inTurn = limiter(options.parallel, Number.POSITIVE_INFINITY, '');
  const seen = new Set<string>();
  const left = new Map<string, string>();
  let ended = 0;
  const moveOff = async (server: ServerView): Promise<void> => {
    const departure = await mover.moveOff(server.id);
    say(
      `[${++ended}/${seen.size}] ${labelOf(server)} ${'how' in departure ? departure.how : 'could not move'}`,
    );
    if ('obstacle' in departure) left.set(server.id, `  ${labelOf(server)}\n${indented(departure.obstacle)}`);
  };

  let servers = await client.serversOn(host);
  say(`${host} is disabled, and has ${counted(servers.length, 'server')}.`);
  // A move to this host that had begun before it was disabled may arrive meanwhile.
  while (servers.length > 0) {
    for (const server of servers) seen.add(server.id);
    await Promise.all(servers.map((server) => inTurn(() => moveOff(server))));
    servers = (await client.serversOn(host)).filter((server) => !seen.has(server.id));
  }

  for (const [id, obstacle] of await unfinishedMoves(client, host)) {
    if (!left.has(id)) left.set(id, `  ${id}\n${indented(obstacle)}`);
  }
  if (left.size === 0) return say(`${host} is empty.`);
  say(`\nStill on ${host}:\n${[...left.values()].join('\n')}`);
  throw new StartupError(`${counted(left.size, 'server')} could not leave ${host}, which stays disabled.`);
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
