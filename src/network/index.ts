import { STATUS_CODES } from 'node:http';
import type { Api, ApiError, Platform } from '../platform/index.ts';
import type { FindLiveHost } from './bindings/bindings.ts';
import { discoveryRoutes } from './discovery.ts';
import { Networks } from './networks/networks.ts';
import { networkRoutes } from './networks/routes.ts';
import { Ports } from './ports/ports.ts';
import { portRoutes } from './ports/routes.ts';
import { Quotas } from './quotas/quotas.ts';
import { quotaRoutes } from './quotas/routes.ts';
import type { ServerPorts } from './server-ports.ts';
import { createServerPorts } from './servers/servers.ts';
import { subnetRoutes } from './subnets/routes.ts';
import { Subnets } from './subnets/subnets.ts';

export { networkMigrations } from './schema.ts';
export type * from './server-ports.ts';

export interface Network {
  readonly api: Api;
  readonly serverPorts: ServerPorts;
}

/** An error with no name of Neutron's is named after its status, as in `HTTPBadRequest`. */
function renderError({ status, code, message }: ApiError): object {
  const type = code ?? `HTTP${STATUS_CODES[status]?.replaceAll(' ', '')}`;
  return { NeutronError: { type, message, detail: '' } };
}

export function createNetwork(platform: Platform, options: { readonly findLiveHost: FindLiveHost }): Network {
  const routes = [
    ...discoveryRoutes,
    ...networkRoutes(new Networks(platform)),
    ...subnetRoutes(new Subnets(platform)),
    ...portRoutes(new Ports(platform, options.findLiveHost)),
    ...quotaRoutes(new Quotas(platform.db)),
  ];
  return {
    api: { prefix: '/networking', renderError, routes },
    serverPorts: createServerPorts(platform.clock),
  };
}
