import { X509Certificate } from 'node:crypto';
import { RAMDISK_PATHS } from '../../baremetal/index.ts';
import {
  type Address,
  type Api,
  type Authenticator,
  authorityOf,
  type Certificate,
  type Clock,
  type HttpOptions,
  HttpServer,
  type Retention,
  type Route,
  retryLater,
  route,
  type Storage,
  Switchboard,
} from '../../platform/index.ts';
import { Metrics } from '../metrics/metrics.ts';
import { checkUsable } from '../stored-data/place.ts';
import { auditRoute } from './audit-route.ts';
import { prepareDataDir } from './data-dir.ts';
import type { ModuleSettings } from './modules.ts';
import { ownApi } from './served.ts';
import type { Simulate } from './simulation.ts';
import { Succession } from './succession.ts';
import type { Term } from './term.ts';

export interface ControlPlaneOptions extends ModuleSettings, Storage, Omit<HttpOptions, 'rest'> {
  readonly listen: Address;
  /** Where the other replicas reach this one, if that cannot be told from `listen`. */
  readonly advertise?: Address | undefined;
  /** A port without TLS for the machines that boot the ramdisk. */
  readonly provisioningListen?: Address | undefined;
  readonly simulate: Simulate;
  readonly demo: boolean;
  /** The simulated nodes are the demo's own, and get its leases. */
  readonly demoRack?: boolean;
  /** Used on the first start only. Without it, the password is random. */
  readonly adminPassword: string | undefined;
  readonly retention?: Retention;
  readonly clock: Clock;
}

export interface ControlPlane {
  /** Where a client on this machine reaches it. */
  readonly origin: string;
  readonly apis: readonly Api[];
  /** Aborts, with an error as its reason, if it cannot go on. */
  readonly failed: AbortSignal;
  /** New connections get this certificate. */
  renew(certificate: Certificate): Promise<void>;
  stop(): Promise<void>;
}

function localOrigin({ listen: { host }, certificate }: ControlPlaneOptions, port: number): string {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `${certificate ? 'https' : 'http'}://${authorityOf(reachable, port)}`;
}

function healthRoute(currentTerm: () => Term): Route {
  return route({
    method: 'GET',
    path: '/healthz',
    access: 'public',
    async handle() {
      await currentTerm().checkHealth();
      return { status: 'ok' };
    },
  });
}

/** Listens, and then leads or follows. If the start fails or the signal cuts it short, what it began is undone. */
export async function startControlPlane(
  options: ControlPlaneOptions,
  signal?: AbortSignal,
): Promise<ControlPlane> {
  const { dataDir, log, clock, provisioningListen } = options;
  prepareDataDir(dataDir);
  await checkUsable(options);
  const switchboard = new Switchboard();
  const metrics = new Metrics({ dataDir, clock, log });
  let succession: Succession | undefined;
  let { certificate } = options;

  const currentTerm = (): Term => {
    if (succession?.term) return succession.term;
    throw switchboard.refusal ?? retryLater(503, 'Berth is starting.', 2);
  };
  const authenticate: Authenticator = (headers) => currentTerm().authenticate(headers);
  const processApi = ownApi([healthRoute(currentTerm), metrics.route(authenticate), auditRoute(options)]);
  const http = new HttpServer([processApi], authenticate, log, { ...options, rest: switchboard });
  http.events.on('answered', (request) => metrics.count(request));
  const stop = async (): Promise<void> => {
    await succession?.stop();
    await http.close();
  };
  const renew = async (renewed: Certificate): Promise<void> => {
    http.renew(renewed);
    certificate = renewed;
    await succession?.term?.announce?.();
  };

  try {
    const port = await http.listen(options.listen);
    if (provisioningListen) await http.listenPlainly(provisioningListen, RAMDISK_PATHS);
    const origin = localOrigin(options, port);
    const fingerprint = (): string | undefined =>
      certificate && new X509Certificate(certificate.cert).fingerprint256;
    succession = new Succession({ options, switchboard, metrics, processApi, origin, port, fingerprint });
    const giveUp = (): void => void succession?.stop();
    signal?.throwIfAborted();
    signal?.addEventListener('abort', giveUp);
    const { apis } = await succession.start().finally(() => signal?.removeEventListener('abort', giveUp));
    return { origin, apis: [...apis, processApi], failed: succession.failed, renew, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
