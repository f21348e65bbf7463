import { randomBytes } from 'node:crypto';
import { isIPv6 } from 'node:net';
import {
  type Address,
  type Api,
  ApiError,
  type Clock,
  HttpServer,
  type Logger,
  Operations,
  openDatabase,
  type Platform,
  type Route,
  renderPlainError,
  route,
} from '../../platform/index.ts';
import { CATALOG } from './catalog.ts';
import { moveLoginFiles, prepareDataDir, writeLoginFiles } from './data-dir.ts';
import { type ModuleSettings, openModules } from './modules.ts';
import { addSamples } from './samples.ts';
import type { Simulate } from './simulation.ts';

export interface ControlPlaneOptions extends ModuleSettings {
  readonly listen: Address;
  readonly dataDir: string;
  readonly database: string | undefined;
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
      // An empty transaction, which is a 503 while the database is away.
      await db.read(async () => undefined);
      return { status: 'ok' };
    },
  });
}

async function start(
  options: ControlPlaneOptions,
  onStop: (cleanUp: CleanUp) => void,
): Promise<Omit<ControlPlane, 'stop'>> {
  const { dataDir, log, clock } = options;
  prepareDataDir(dataDir);
  const db = await openDatabase(dataDir, options.database, log);
  onStop(() => db.close());
  const platform: Platform = { db, clock, log, dataDir, operations: new Operations(db, clock, log) };
  const modules = await openModules(platform, options);
  const { identity, fleet, images, network, baremetal, reservation, simulation, apisOf } = modules;

  let isReady = false;
  const catalog = CATALOG.filter((service) => options.services.includes(service.type));
  const hardwareServices = options.services.filter((name) => name === 'compute' || name === 'baremetal');
  const servesHardware = hardwareServices.length > 0;
  const booking = options.services.filter((name) => name === 'reservation');
  const served = servesHardware ? (['agents', ...hardwareServices, ...booking] as const) : [];
  const additions = [...new Set(served)].map((name) => modules.additions[name]);
  const ownRoutes = [healthRoute(platform, () => isReady), ...additions.flatMap(({ routes }) => routes)];
  const apis = [
    ...catalog.flatMap(({ type }) => apisOf[type]),
    { prefix: '', renderError: renderPlainError, routes: ownRoutes },
  ];
  const keystoneUrl = options.auth.kind === 'keystone' ? options.auth.url : undefined;
  const http = new HttpServer(apis, modules.authenticate, log, keystoneUrl);
  if (servesHardware) http.acceptSockets(additions.flatMap(({ sockets }) => sockets));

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
  // With another's tokens, an admin of Berth's own could log in nowhere.
  if (options.auth.kind === 'builtin') {
    await identity.bootstrap({ adminPassword, services: catalog });
    moveLoginFiles(dataDir, origin);
  }
  await images.start();
  if (servesHardware) {
    onStop(() => network.stop());
    await network.start();
    onStop(() => simulation.stop());
    await simulation.start(options.simulate);
    onStop(() => baremetal.stop());
    await baremetal.start();
    // Operations stop before the agents do, or they would take the silence for a failure.
    onStop(() => platform.operations.stop());
    await platform.operations.start();
    // Leases that are booked keep their times, even while their API is not served.
    onStop(() => reservation.stop());
    await reservation.start();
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
