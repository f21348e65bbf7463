import {
  type BaremetalModule,
  type BaremetalSettings,
  baremetalMigrations,
  createBaremetal,
} from '../../baremetal/index.ts';
import {
  type ComputeModule,
  type ComputeSettings,
  computeMigrations,
  createCompute,
} from '../../compute/index.ts';
import { type Fleet, fleetMigrations, openFleet } from '../../fleet/index.ts';
import {
  believeHeaders,
  createIdentity,
  type Identity,
  identityMigrations,
  keystoneAuthenticator,
  policy,
} from '../../identity/index.ts';
import { createImages, type Images, imageMigrations } from '../../image/index.ts';
import { createNetwork, type Network, type NetworkSettings, networkMigrations } from '../../network/index.ts';
import { openPlacement, type Placement, placementMigrations } from '../../placement/index.ts';
import {
  type Api,
  type Authenticator,
  changeMigrations,
  changeRoutes,
  migrate,
  type Platform,
  platformMigrations,
  type Route,
  type SocketRoute,
} from '../../platform/index.ts';
import {
  backfillLeadOf,
  openReservations,
  type ReservationModule,
  type ReservationSettings,
  reservationMigrations,
} from '../../reservation/index.ts';
import type { ServiceName } from './catalog.ts';
import { operationListRoute } from './operation-routes.ts';
import { withSimulatedAliases } from './simulated-devices.ts';
import { Simulation } from './simulation.ts';
import { simulationRoutes } from './simulation-routes.ts';

export const MIGRATIONS = [
  platformMigrations,
  changeMigrations,
  identityMigrations,
  placementMigrations,
  fleetMigrations,
  imageMigrations,
  networkMigrations,
  baremetalMigrations,
  computeMigrations,
  reservationMigrations,
];

export type Auth =
  { readonly kind: 'builtin' | 'noauth' } | { readonly kind: 'keystone'; readonly url: string };

export interface ModuleSettings {
  readonly auth: Auth;
  readonly services: readonly ServiceName[];
  readonly network?: NetworkSettings;
  readonly baremetal?: BaremetalSettings;
  readonly compute?: ComputeSettings;
  readonly reservation?: ReservationSettings;
}

interface Additions {
  readonly routes: readonly Route[];
  readonly sockets: readonly SocketRoute[];
}

/** All that a follower needs. */
export interface LowerModules {
  readonly identity: Identity;
  readonly placement: Placement;
  readonly fleet: Fleet;
  readonly images: Images;
  readonly network: Network;
  readonly baremetal: BaremetalModule;
  readonly compute: ComputeModule;
  readonly authenticate: Authenticator;
  readonly apisOf: Readonly<Record<Exclude<ServiceName, 'reservation'>, readonly Api[]>>;
}

export interface Modules extends LowerModules {
  readonly reservation: ReservationModule;
  readonly simulation: Simulation;
  readonly apisOf: Readonly<Record<ServiceName, readonly Api[]>>;
  /** Berth's own routes and sockets, by what they serve. */
  readonly additions: Readonly<
    Record<'identity' | 'agents' | 'compute' | 'baremetal' | 'reservation', Additions>
  >;
  /** Berth's own routes that are served whatever the services. */
  readonly routes: readonly Route[];
}

function authenticatorFor(auth: Auth, identity: Identity, { clock }: Platform): Authenticator {
  if (auth.kind === 'keystone') return keystoneAuthenticator(auth.url, clock);
  return auth.kind === 'noauth' ? believeHeaders : identity.authenticate;
}

/** Another Keystone's projects and users are not in this database, so their ids are taken on trust. */
const ON_TRUST = {
  projectExists: async (): Promise<boolean> => true,
  isMember: async (): Promise<boolean> => true,
};

function directoryFor(auth: Auth, identity: Identity): Pick<Identity, 'projectExists' | 'isMember'> {
  return auth.kind === 'builtin' ? identity : ON_TRUST;
}

export async function openLowerModules(platform: Platform, settings: ModuleSettings): Promise<LowerModules> {
  const { auth } = settings;
  const identity = createIdentity(platform);
  const placement = await openPlacement(platform, backfillLeadOf(settings.reservation ?? {}));
  const fleet = await openFleet(platform, placement);
  const images = createImages(platform);
  const network = createNetwork(platform, fleet, settings.network);
  const baremetal = createBaremetal(
    { ...platform, settings: settings.baremetal ?? {}, placement, images: images.boot },
    network,
  );
  const compute = await createCompute(
    {
      ...platform,
      settings: withSimulatedAliases(settings.compute ?? {}),
      placement,
      fleet,
      images: images.boot,
      ports: network.serverPorts,
      baremetal: baremetal.bm,
    },
    directoryFor(auth, identity).projectExists,
  );
  const authenticate = authenticatorFor(auth, identity, platform);
  const apisOf = {
    identity: [identity.api],
    placement: [placement.api, placement.additions],
    image: [images.api],
    network: [network.api],
    compute: [compute.api],
    baremetal: [baremetal.api],
  };
  return { identity, placement, fleet, images, network, baremetal, compute, authenticate, apisOf };
}

/** Brings the database up to date and builds the modules in their order. Nothing runs yet. */
export async function openModules(platform: Platform, settings: ModuleSettings): Promise<Modules> {
  await migrate(platform.db, MIGRATIONS);
  const lower = await openLowerModules(platform, settings);
  const { identity, placement, fleet, baremetal, compute } = lower;
  const { projectExists, isMember } = directoryFor(settings.auth, identity);
  const reservation = await openReservations({
    ...platform,
    settings: settings.reservation ?? {},
    placement,
    fleet,
    baremetal: baremetal.bm,
    compute: compute.context,
    directory: { projectExists, isMember, emailOf: identity.emailOf, events: identity.events },
    servesCompute: settings.services.includes('compute'),
  });
  const simulation = new Simulation(platform, fleet, baremetal.simulatedRack);

  return {
    ...lower,
    reservation,
    simulation,
    apisOf: { ...lower.apisOf, reservation: [reservation.api] },
    routes: [operationListRoute(platform), ...changeRoutes(platform.db, policy.change.read)],
    additions: {
      identity: { routes: identity.routes, sockets: [] },
      agents: fleet,
      compute: { routes: [...compute.routes, ...simulationRoutes(simulation)], sockets: compute.sockets },
      baremetal,
      reservation: { routes: reservation.routes, sockets: [] },
    },
  };
}
