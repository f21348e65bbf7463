import { randomBytes } from 'node:crypto';
import {
  type Api,
  type Leading,
  Operations,
  type Platform,
  Pruner,
  Router,
  recordingChanges,
  withChangeLog,
} from '../../platform/index.ts';
import { chooseMemberPassword } from '../demo/fleet.ts';
import { addSamples } from '../demo/samples.ts';
import { addressForReplicas } from './addresses.ts';
import { consoleRoutes } from './console-routes.ts';
import { moveLoginFiles, writeLoginFiles } from './data-dir.ts';
import { type Modules, openModules } from './modules.ts';
import { OLD_RECORDS } from './old-records.ts';
import { openApiRoutes } from './openapi-routes.ts';
import { rackFileRoute } from './rack-file-route.ts';
import { keystoneUrlOf, ownApi, servedAdditions, servedCatalog, servesHardware, setupOf } from './served.ts';
import type { CleanUps, Premises, Term } from './term.ts';

async function bootstrapIdentity({ identity }: Modules, { options, origin }: Premises): Promise<void> {
  const { dataDir, publicUrl = origin } = options;
  const adminPassword = async (): Promise<string> => {
    const password = options.adminPassword ?? randomBytes(16).toString('hex');
    // Written before the user exists, so that no crash can leave an admin whose password nobody has.
    writeLoginFiles(dataDir, publicUrl, password);
    return password;
  };
  await identity.bootstrap({ adminPassword, services: servedCatalog(options) });
  moveLoginFiles(dataDir, publicUrl);
}

async function startHardware(
  { fleet, network, simulation, baremetal, reservation }: Modules,
  { operations }: Platform,
  { options }: Premises,
  cleanUps: CleanUps,
): Promise<void> {
  cleanUps.add(() => fleet.agents.close());
  cleanUps.add(() => network.stop());
  await network.start();
  cleanUps.add(() => simulation.stop());
  await simulation.start(options.simulate);
  cleanUps.add(() => baremetal.stop());
  await baremetal.start();
  // Operations stop before the agents do, or they would take the silence for a failure.
  cleanUps.add(() => operations.stop());
  await operations.start();
  // Leases that are booked keep their times, even while their API is not served.
  cleanUps.add(() => reservation.stop());
  await reservation.start();
}

/** Builds the modules' memory from the database, takes over all unfinished work, and decides every request. */
export async function startLeading(role: Leading, premises: Premises, cleanUps: CleanUps): Promise<Term> {
  const { options, switchboard, metrics } = premises;
  const { dataDir, log, clock } = options;
  const { replica } = role;
  const db = recordingChanges(role.db);
  const platform: Platform = { db, clock, log, dataDir, replica, operations: new Operations(db, clock, log) };
  const modules = await openModules(platform, options);
  const { authenticate, fleet, placement } = modules;
  const { routes, sockets } = servedAdditions(modules, options);
  const hasConsole = options.auth.kind === 'builtin' && options.services.includes('identity');
  if (hasConsole) routes.push(...consoleRoutes(() => modules.simulation.hasMachines));
  if (options.services.includes('baremetal')) routes.push(rackFileRoute(() => router));
  routes.push(...openApiRoutes(() => [...apis, premises.processApi]));
  const served = [...servedCatalog(options).flatMap(({ type }) => modules.apisOf[type]), ownApi(routes)];
  const apis: Api[] = served.map((api) => withChangeLog(platform, api));
  const router: Router = new Router(apis, authenticate, log, {
    sockets,
    keystoneUrl: keystoneUrlOf(options),
  });
  await router.ready();

  if (options.demoRack) chooseMemberPassword(dataDir);
  // With another's tokens, an admin of Berth's own could log in nowhere.
  if (options.auth.kind === 'builtin') await bootstrapIdentity(modules, premises);
  await modules.images.start();
  if (servesHardware(options)) await startHardware(modules, platform, premises, cleanUps);
  cleanUps.add(metrics.attach({ db, clock, fleet, placement }));
  const pruner = new Pruner(platform, OLD_RECORDS, options.retention);
  cleanUps.add(() => pruner.stop());
  pruner.start();

  const secret = randomBytes(32).toString('hex');
  const listening = { host: options.listen.host, port: premises.port };
  const address = options.advertise ?? addressForReplicas(listening, role.localAddress);
  const record = { ...address, secret, setup: setupOf(options) };
  const announce = (): Promise<void> => role.announce({ ...record, fingerprint: premises.fingerprint() });
  switchboard.connect(router, secret);
  await announce();
  if (options.demo) await addSamples(dataDir, options.demoRack ?? false, log);
  return { apis, authenticate, announce, checkHealth: () => db.read(async () => undefined) };
}
