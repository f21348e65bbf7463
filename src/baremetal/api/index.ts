import type { Api, ApiError, Route } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { allocationRoutes } from './allocation-routes.ts';
import { chassisRoutes } from './chassis-routes.ts';
import { conductorRoutes } from './conductor-routes.ts';
import { discoveryRoutes } from './discovery.ts';
import { driverRoutes } from './driver-routes.ts';
import { groupRoutes } from './group-routes.ts';
import { leftOutRoutes } from './left-out.ts';
import { managementRoutes } from './management-routes.ts';
import { nodeListRoutes } from './node-lists.ts';
import { nodeRoutes } from './node-routes.ts';
import { portRoutes } from './port-routes.ts';
import { raidRoutes } from './raid-routes.ts';
import { stateRoutes } from './state-routes.ts';
import { templateRoutes } from './template-routes.ts';
import { traitRoutes } from './trait-routes.ts';
import { MICROVERSIONS } from './versions.ts';
import { vifRoutes } from './vif-routes.ts';

/** Ironic writes its error as JSON within a JSON string, and clients expect just that. */
function renderError({ status, message }: ApiError): object {
  const fault = { faultcode: status < 500 ? 'Client' : 'Server', faultstring: message, debuginfo: null };
  return { error_message: JSON.stringify(fault) };
}

/** Ironic also answers without `/v1`, which is where bookmark links lead, and takes a console's node last. */
function withOtherPaths(definition: Route): Route[] {
  const { path, access } = definition;
  if (access === 'public') return [definition];
  const paths = [path, path.replace(/^\/v1/, '')];
  if (path === '/v1/nodes/:id/states/console') paths.push('/v1/nodes/states/console/:id');
  return paths.map((each) => ({ ...definition, path: each }));
}

/** The paths of `extraRoutes` start with `/v1/`, and call a node `/v1/nodes/:id`. */
export function baremetalApi(bm: Baremetal, extraRoutes: readonly Route[] = []): Api {
  const routes = [
    ...nodeListRoutes(bm),
    ...nodeRoutes(bm),
    ...stateRoutes(bm),
    ...traitRoutes(bm),
    ...portRoutes(bm),
    ...groupRoutes(bm),
    ...chassisRoutes(bm),
    ...templateRoutes(bm),
    ...allocationRoutes(bm),
    ...managementRoutes(bm),
    ...vifRoutes(bm),
    ...raidRoutes(bm),
    ...driverRoutes,
    ...conductorRoutes(bm),
    ...leftOutRoutes(bm),
    ...extraRoutes,
  ];
  return {
    prefix: '/baremetal',
    microversions: MICROVERSIONS,
    legacyRequestIdHeader: 'openstack-request-id',
    headers: {
      'X-OpenStack-Ironic-API-Minimum-Version': MICROVERSIONS.min,
      'X-OpenStack-Ironic-API-Maximum-Version': MICROVERSIONS.max,
    },
    renderError,
    routes: [...discoveryRoutes, ...routes.flatMap(withOtherPaths)],
  };
}
