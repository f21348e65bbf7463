import type { IncomingMessage } from 'node:http';
import {
  appliedMigrations,
  authorityOf,
  type Following,
  knownMigrations,
  messageOf,
  Operations,
  type Platform,
  pathOf,
  Relay,
  Router,
  retryLater,
  type Site,
} from '../../platform/index.ts';
import { MIGRATIONS, openLowerModules } from './modules.ts';
import { keystoneUrlOf, servedCatalog, setupOf } from './served.ts';
import type { CleanUps, Premises, Term } from './term.ts';

/** The reads that need only the database, the data directory, and what a follower keeps up to date in memory. */
const LOCAL_READS = [
  /^\/identity\b/,
  /^\/image\b/,
  /^\/networking\/v2\.0\/(networks|subnets|subnetpools|ports|security-group|routers|floatingips|quotas)/,
  /^\/compute\/v2\.1\/servers(\/[^/]+(\/(metadata|tags|ips|os-interface|os-instance-actions)\b.*)?)?$/,
  /^\/compute\/v2\.1\/(flavors|limits|os-keypairs|os-quota-sets|os-migrations|os-simple-tenant-usage)\b/,
  /^\/baremetal\/v1\/(nodes|ports|portgroups|allocations)(\/[^/]+)?$/,
  /^\/placement\/(usages|allocations\/[^/]+|resource_providers\/[^/]+\/(allocations|usages))$/,
];

function isLocalRead(request: IncomingMessage): boolean {
  const path = pathOf(request);
  const isRead = request.method === 'GET' || request.method === 'HEAD';
  return isRead && LOCAL_READS.some((pattern) => pattern.test(path));
}

function sharingSite(role: Following, router: Router, relay: Relay): Site {
  return {
    upgrade: (request, socket, head) => relay.upgrade(request, socket, head),
    handle(request, response) {
      if (!isLocalRead(request)) return relay.handle(request, response);
      role.catchUp().then(
        () => router.handle(request, response),
        () => relay.handle(request, response),
      );
    },
  };
}

/** Answers the common reads itself, and relays all else to the lead. */
export async function startFollowing(role: Following, premises: Premises, cleanUps: CleanUps): Promise<Term> {
  const { options, switchboard } = premises;
  const { dataDir, log, clock } = options;
  const { db, replica } = role;
  // A replica that could never lead would only seem to be a spare.
  knownMigrations(await db.read((reader) => appliedMigrations(reader, db.engine)), MIGRATIONS);
  const relay = new Relay(role.lead, switchboard);
  cleanUps.add(() => relay.close());

  const platform: Platform = { db, clock, log, dataDir, replica, operations: new Operations(db, clock, log) };
  const modules = await openLowerModules(platform, options);
  const apis = servedCatalog(options).flatMap(({ type }) =>
    type === 'reservation' ? [] : modules.apisOf[type],
  );
  const router = new Router(apis, modules.authenticate, log, {
    keystoneUrl: keystoneUrlOf(options),
    lead: relay,
  });
  await router.ready();
  const isAlike = role.lead().setup === setupOf(options);
  if (!isAlike)
    log.warn('The lead has another release, --services or --auth, so every request is relayed to it');
  switchboard.connect(isAlike ? sharingSite(role, router, relay) : relay);

  const checkHealth = (): Promise<void> =>
    relay.probe().catch((error) => {
      const lead = authorityOf(role.lead().host, role.lead().port);
      const message = `Cannot reach the leading replica at ${lead}: ${messageOf(error)}. Check its --advertise.`;
      throw retryLater(503, message, 2);
    });
  checkHealth().catch((error) => log.warn(messageOf(error)));

  return {
    apis,
    async authenticate(headers) {
      await role.catchUp();
      return modules.authenticate(headers);
    },
    checkHealth,
  };
}
