import { createHash } from 'node:crypto';
import { type Api, type Route, renderPlainError, type SocketRoute } from '../../platform/index.ts';
import { CATALOG } from './catalog.ts';
import { MIGRATIONS, type ModuleSettings, type Modules } from './modules.ts';

export function ownApi(routes: readonly Route[]): Api {
  return { prefix: '', renderError: renderPlainError, routes };
}

export function servedCatalog({ services }: ModuleSettings): (typeof CATALOG)[number][] {
  return CATALOG.filter((service) => services.includes(service.type));
}

export function servesHardware({ services }: ModuleSettings): boolean {
  return services.includes('compute') || services.includes('baremetal');
}

export function keystoneUrlOf({ auth }: ModuleSettings): string | undefined {
  return auth.kind === 'keystone' ? auth.url : undefined;
}

/** Berth's own routes and sockets that go with the chosen services. */
export function servedAdditions(
  { additions, routes: always }: Modules,
  settings: ModuleSettings,
): { routes: Route[]; sockets: SocketRoute[] } {
  const chosen = (['compute', 'baremetal', 'reservation'] as const).filter((name) =>
    settings.services.includes(name),
  );
  const parts = servesHardware(settings) ? [additions.agents, ...chosen.map((name) => additions[name])] : [];
  if (settings.services.includes('identity')) parts.push(additions.identity);
  return {
    routes: [...always, ...parts.flatMap(({ routes }) => routes)],
    sockets: parts.flatMap(({ sockets }) => sockets),
  };
}

/** A digest of all that a follower's own answers depend on, besides the database. */
export function setupOf(settings: ModuleSettings): string {
  const schema = MIGRATIONS.map(({ module, migrations }) => [module, migrations.length]);
  const services = servedCatalog(settings).map(({ type }) => type);
  return createHash('sha256')
    .update(JSON.stringify([schema, services, settings.auth]))
    .digest('hex');
}
