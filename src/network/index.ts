import { STATUS_CODES } from 'node:http';
import type { Api, ApiError, Platform } from '../platform/index.ts';
import { discoveryRoutes } from './discovery.ts';
import { Networks } from './networks/networks.ts';
import { networkRoutes } from './networks/routes.ts';
import { Ports } from './ports/ports.ts';
import { portRoutes } from './ports/routes.ts';
import type { BindingHost, ServerPorts } from './server-ports.ts';
import { createServerPorts } from './servers/servers.ts';
import { subnetRoutes } from './subnets/routes.ts';
import { Subnets } from './subnets/subnets.ts';

export { networkMigrations } from './schema.ts';
export type * from './server-ports.ts';

export interface Network {
  readonly api: Api;
  readonly serverPorts: ServerPorts;
}

interface NetworkOptions {
  readonly findLiveHost: (name: string) => BindingHost | undefined;
}

/** An error with no name of Neutron's is named after its status, as in `HTTPBadRequest`. */
function renderError({ status, code, message }: ApiError): object {
  const type = code ?? `HTTP${STATUS_CODES[status]?.replaceAll(' ', '')}`;
  return { NeutronError: { type, message, detail: '' } };
}

export function createNetwork(platform: Platform, _options: NetworkOptions): Network {
  const routes = [
    ...discoveryRoutes,
    ...networkRoutes(new Networks(platform)),
    ...subnetRoutes(new Subnets(platform)),
    ...portRoutes(new Ports(platform)),
  ];
  return {
    api: { prefix: '/networking', renderError, routes },
    serverPorts: createServerPorts(platform.clock),
  };
}
