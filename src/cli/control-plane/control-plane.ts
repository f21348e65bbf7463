import { randomBytes } from 'node:crypto';
import { isIPv6 } from 'node:net';
import { computeMigrations, createCompute } from '../../compute/index.ts';
import { fleetMigrations, openFleet } from '../../fleet/index.ts';
import {
  believeHeaders,
  createIdentity,
  type Identity,
  identityMigrations,
  keystoneAuthenticator,
} from '../../identity/index.ts';
import { createImages, imageMigrations } from '../../image/index.ts';
import { createNetwork, networkMigrations } from '../../network/index.ts';
import { openPlacement, placementMigrations } from '../../placement/index.ts';
import {
  type Address,
  type Api,
  ApiError,
  type Authenticator,
  type Clock,
  HttpServer,
  type Logger,
  migrate,
  Operations,
  openDatabase,
  type Platform,
  platformMigrations,
  type Route,
  renderPlainError,
  route,
} from '../../platform/index.ts';
import { CATALOG, type ServiceName } from './catalog.ts';
import { moveLoginFiles, prepareDataDir, writeLoginFiles } from './data-dir.ts';
import { addSamples } from './samples.ts';
import { type Simulate, Simulation } from './simulation.ts';
import { simulationRoutes } from './simulation-routes.ts';

const MIGRATIONS = [
  platformMigrations,
  identityMigrations,
  placementMigrations,
  fleetMigrations,
  imageMigrations,
  networkMigrations,
  computeMigrations,
];

export type Auth =
  { readonly kind: 'builtin' | 'noauth' } | { readonly kind: 'keystone'; readonly url: string };

export interface ControlPlaneOptions {
  readonly listen: Address;
  readonly dataDir: string;
  readonly database: string | undefined;
  readonly auth: Auth;
  readonly services: readonly ServiceName[];
  readonly simulate: Simulate;
  readonly demo: boolean;
  /** Used on the first start only. Without it, the password is random. */
  readonly adminPassword: string | undefined;
  readonly log: Logger;
  readonly clock: Clock;
}

export interface ControlPlane {
  /** Where a client on this machine reaches it. */
  readonly origin: string;
  readonly apis: readonly Api[];
  /** Aborts if another process has taken over the database. */
  readonly superseded: AbortSignal;
  stop(): Promise<void>;
}

type CleanUp = () => Promise<void> | void;

function authenticatorFor({ auth, clock }: ControlPlaneOptions, identity: Identity): Authenticator {
  if (auth.kind === 'keystone') return keystoneAuthenticator(auth.url, clock);
  return auth.kind === 'noauth' ? believeHeaders : identity.authenticate;
}

function localOrigin(host: string, port: number): string {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

function healthRoute({ db }: Platform, isReady: () => boolean): Route {
  return route({
    method: 'GET',
    path: '/healthz',
    access: 'public',
    async handle() {
      if (!isReady()) throw new ApiError(503, 'Berth is starting.');
      await db
        .read(async () => undefined)
        .catch(() => Promise.reject(new ApiError(503, 'The database is not available.')));
      return { status: 'ok' };
    },
  });
}

/** Builds the modules in their order. Nothing runs yet. */
async function assemble(platform: Platform, options: ControlPlaneOptions) {
  const identity = createIdentity(platform);
  const placement = await openPlacement(platform);
  const fleet = await openFleet(platform, placement);
  const images = createImages(platform);
  const network = createNetwork(platform, { findLiveHost: fleet.findLiveHost });
  // Another Keystone's projects are not in this database, so their ids are taken on trust.
  const projectExists =
    options.auth.kind === 'builtin' ? identity.projectExists : async (): Promise<boolean> => true;
  const compute = createCompute(
    { ...platform, placement, fleet, images: images.boot, ports: network.serverPorts },
    projectExists,
  );
  const simulation = new Simulation(platform, fleet);

  const apiOf: Record<ServiceName, Api> = {
    identity: identity.api,
    placement: placement.api,
    image: images.api,
    network: network.api,
    compute: compute.api,
  };
  const hostRoutes = [...fleet.routes, ...compute.routes, ...simulationRoutes(simulation)];
  return { identity, fleet, images, simulation, apiOf, hostRoutes };
}

async function start(
  options: ControlPlaneOptions,
  onStop: (cleanUp: CleanUp) => void,
): Promise<Omit<ControlPlane, 'stop'>> {
  const { dataDir, log, clock } = options;
  prepareDataDir(dataDir);
  const db = await openDatabase(dataDir, options.database, log);
  onStop(() => db.close());
  await migrate(db, MIGRATIONS);
  const platform: Platform = { db, clock, log, dataDir, operations: new Operations(db, clock, log) };
  const { identity, fleet, images, simulation, apiOf, hostRoutes } = await assemble(platform, options);

  let isReady = false;
  const catalog = CATALOG.filter((service) => options.services.includes(service.type));
  const servesHosts = options.services.includes('compute');
  const ownRoutes = [healthRoute(platform, () => isReady), ...(servesHosts ? hostRoutes : [])];
  const apis = [
    ...catalog.map(({ type }) => apiOf[type]),
    { prefix: '', renderError: renderPlainError, routes: ownRoutes },
  ];
  const http = new HttpServer(apis, authenticatorFor(options, identity), log);
  if (servesHosts) http.acceptSockets([fleet.socket]);

  const admitRequests = http.hold();
  onStop(() => http.close());
  onStop(() => fleet.agents.close());
  const origin = localOrigin(options.listen.host, await http.listen(options.listen));
  const adminPassword = async (): Promise<string> => {
    const password = options.adminPassword ?? randomBytes(16).toString('hex');
    // Written before the user exists, so that no crash can leave an admin whose password nobody has.
    writeLoginFiles(dataDir, origin, password);
    return password;
  };
  await identity.bootstrap({ adminPassword, services: catalog });
  moveLoginFiles(dataDir, origin);
  await images.start();
  if (servesHosts) {
    onStop(() => simulation.stop());
    await simulation.start(options.simulate);
    // Operations stop before the agents do, or they would take the silence for a failure.
    onStop(() => platform.operations.stop());
    await platform.operations.start();
  }
  admitRequests();

  if (options.demo) await addSamples(dataDir, log);
  isReady = true;
  return { origin, apis, superseded: db.superseded };
}

/** Wires the modules together and serves them. If the start fails, what it began is undone. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const cleanUps: CleanUp[] = [];
  const stop = async (): Promise<void> => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  };
  try {
    return { ...(await start(options, (cleanUp) => cleanUps.push(cleanUp))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
