import { STATUS_CODES } from 'node:http';
import type { Fleet } from '../fleet/index.ts';
import { type Api, type ApiError, Hook, type Platform } from '../platform/index.ts';
import { agents } from './agents/index.ts';
import { explicitBindings } from './bindings/routes.ts';
import type { NetworkContext } from './context.ts';
import { discoveryRoutes } from './discovery.ts';
import { floatingIps } from './floating-ips/index.ts';
import { Networks } from './networks/networks.ts';
import { networkRoutes } from './networks/routes.ts';
import type { NodePorts } from './node-ports.ts';
import { createNodePorts } from './nodes/index.ts';
import { Ports } from './ports/ports.ts';
import { portRoutes } from './ports/routes.ts';
import { Quotas } from './quotas/quotas.ts';
import { quotaRoutes } from './quotas/routes.ts';
import { routers } from './routers/index.ts';
import { securityGroups } from './security-groups/index.ts';
import { DEFAULT_RANGES, type SegmentRanges } from './segments/ranges.ts';
import type { ServerPorts } from './server-ports.ts';
import { createServerPorts } from './servers/servers.ts';
import { subnetPools } from './subnet-pools/index.ts';
import { subnetRoutes } from './subnets/routes.ts';
import { Subnets } from './subnets/subnets.ts';
import { type SwitchPlan, switches } from './switches/index.ts';
import { tags } from './tags/index.ts';
import { Wiring } from './wiring/index.ts';

export { pooledRanges } from './addresses/addresses.ts';
export { formatAddress, parseAddress, type Range, subtract } from './ip.ts';
export { networkMigrations } from './migrations.ts';
export * from './node-ports.ts';
export { isUnicastMac, parseMac } from './ports/mac-address.ts';
export { MAX_GROUPS_OF_PORT } from './ports/settings.ts';
export * from './segments/ranges.ts';
export * from './server-ports.ts';
export type { SubnetRow } from './subnets/store.ts';
export * from './switches/index.ts';

export interface NetworkSettings {
  readonly ranges?: SegmentRanges | undefined;
  readonly switches?: SwitchPlan | undefined;
}

export interface Network {
  readonly api: Api;
  readonly serverPorts: ServerPorts;
  readonly nodePorts: NodePorts;
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** An error with no name of Neutron's is named after its status, as in `HTTPBadRequest`. */
function renderError({ status, code, message }: ApiError): object {
  const type = code ?? `HTTP${STATUS_CODES[status]?.replaceAll(' ', '')}`;
  return { NeutronError: { type, message, detail: '' } };
}

export function createNetwork(platform: Platform, fleet: Fleet, settings: NetworkSettings = {}): Network {
  const net: NetworkContext = {
    ...platform,
    fleet,
    ranges: settings.ranges ?? DEFAULT_RANGES,
    hooks: {
      portChanged: new Hook(),
      portsDeleting: new Hook(),
      networkDeleting: new Hook(),
      carrying: new Hook(),
      rebound: new Hook(),
      hostsChanged: new Hook(),
      accessChanged: new Hook(),
    },
    announce: (tx, subjects) => wiring.announce(tx, subjects),
  };
  const trunks = switches(net, settings.switches);
  const wiring: Wiring = new Wiring(net, trunks);
  const parts = [securityGroups, routers, floatingIps, subnetPools, tags, explicitBindings, agents];
  const features = [...parts.map((feature) => feature(net)), trunks];
  const nodePorts = createNodePorts(net, trunks);
  const routes = [
    ...discoveryRoutes(features.flatMap((feature) => feature.extensions)),
    ...networkRoutes(new Networks(net)),
    ...subnetRoutes(new Subnets(net)),
    ...portRoutes(new Ports(net)),
    ...quotaRoutes(new Quotas(platform.db)),
    ...features.flatMap((feature) => feature.routes),
  ];
  return {
    api: { prefix: '/networking', renderError, routes },
    serverPorts: createServerPorts(net, wiring.status),
    nodePorts,
    async start() {
      await trunks.start();
      await wiring.start();
    },
    async stop() {
      await wiring.stop();
      await nodePorts.stop();
      for (const feature of features) await feature.stop?.();
    },
  };
}
