import type { Placement } from '../placement/index.ts';
import { type Platform, type Route, remember, type SocketRoute } from '../platform/index.ts';
import { Agents } from './agents.ts';
import { Credentials } from './credentials.ts';
import { HostDirectory, type HostReach, hostOf, reachOf } from './directory.ts';
import { Hosts } from './hosts.ts';
import { Pipes } from './pipes.ts';
import { agentSocket, fleetRoutes, pipeSocket } from './routes.ts';
import { allHosts } from './store.ts';

export {
  type Delivery,
  type Greeting,
  type GuestsReported,
  type Liveness,
  RECONNECT_GRACE_MS,
} from './agents.ts';
export { deviceAddressOf, deviceClassOf, deviceIdOf, pciIdsOf } from './device-names.ts';
export { type Host, reachOf } from './directory.ts';
export type { HostSettings } from './hosts.ts';
export type { HostPipe } from './pipes.ts';
export { fleetMigrations } from './schema.ts';

export interface Fleet {
  readonly directory: HostDirectory;
  readonly hosts: Hosts;
  readonly agents: Agents;
  readonly pipes: Pipes;
  readonly credentials: Credentials;
  /** Berth's own routes, with their whole paths. */
  readonly routes: readonly Route[];
  readonly sockets: readonly SocketRoute[];
  /** A host that is not down, and the networks that it reaches. */
  findLiveHost(name: string): HostReach | undefined;
}

export async function openFleet(platform: Platform, placement: Placement): Promise<Fleet> {
  const directory = new HostDirectory();
  await remember(platform, 'hosts', async (reader) => directory.reset((await allHosts(reader)).map(hostOf)));

  const hosts = new Hosts(directory, placement, platform.clock, (host) => agents.hostChanged(host));
  const pipes = new Pipes();
  const agents: Agents = new Agents(platform, directory, hosts);
  agents.events.once('closed', () => pipes.close());
  const credentials = new Credentials(platform, hosts, agents);
  return {
    directory,
    hosts,
    agents,
    pipes,
    credentials,
    routes: fleetRoutes(credentials),
    sockets: [agentSocket(credentials, agents), pipeSocket(credentials, pipes)],
    findLiveHost(name) {
      const host = directory.byName(name);
      return host && agents.liveness(host) !== 'down' ? reachOf(host) : undefined;
    },
  };
}
