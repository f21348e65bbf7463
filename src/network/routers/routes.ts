import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  invalidField,
  nullable,
  optional,
  type Route,
  route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import { fixedIpsField, readFixedIp } from '../addresses/fields.ts';
import {
  ipText,
  labelFields,
  labelsOf,
  ownerFields,
  standardRequest,
  standardView,
  uuid,
} from '../resource/fields.ts';
import { asFlag, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import { adding, parseRoutes, removing } from './extra-routes.ts';
import type { GatewayRequest } from './gateway.ts';
import type { InterfaceRequest, Interfaces } from './interfaces.ts';
import type { Router, RouterChanges, RouterRequest, Routers } from './routers.ts';
import { routesOf } from './store.ts';
import { badRouterRequest } from './topology.ts';

const gatewaySchema = strict({
  network_id: optional(uuid),
  enable_snat: optional(Type.Boolean()),
  external_fixed_ips: optional(nullable(fixedIpsField)),
  qos_policy_id: unsupportedField('QoS policies', [null]),
});

const writableFields = {
  ...labelFields,
  admin_state_up: optional(Type.Boolean()),
  external_gateway_info: optional(nullable(gatewaySchema)),
  distributed: optional(nullable(Type.Boolean())),
  ha: unsupportedField('highly available routers', [false]),
};

const routesField = nullable(
  Type.Array(strict({ destination: ipText, nexthop: ipText }), { maxItems: 1000 }),
);

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  availability_zone_hints: unsupportedField('availability zones for routers', [[]]),
  flavor_id: unsupportedField('router flavors', [null]),
});
const updateSchema = strict({ ...writableFields, routes: optional(routesField) });
const interfaceSchema = strict({ port_id: optional(uuid), subnet_id: optional(uuid) });

function readGateway(info: Type.Static<typeof gatewaySchema> | null): GatewayRequest | null {
  if (info === null || Object.keys(info).length === 0) return null;
  if (info.network_id === undefined) throw invalidField('external_gateway_info', 'It needs a network_id.');
  const fixedIps = info.external_fixed_ips?.map(readFixedIp);
  return {
    networkId: info.network_id,
    snat: info.enable_snat,
    fixedIps: fixedIps?.length ? fixedIps : undefined,
  };
}

function readChanges(fields: Type.Static<typeof updateSchema>): RouterChanges {
  const { external_gateway_info: info } = fields;
  const routes = fields.routes === undefined ? undefined : parseRoutes(fields.routes ?? []);
  return {
    ...labelsOf(fields),
    adminStateUp: fields.admin_state_up,
    distributed: fields.distributed ?? undefined,
    gateway: info === undefined ? undefined : readGateway(info),
    routes: routes && (() => routes),
  };
}

function readRequest(caller: Caller, fields: Type.Static<typeof createSchema>): RouterRequest {
  return { ...readChanges(fields), ...standardRequest(caller, fields) };
}

function readInterface(body: Type.Static<typeof interfaceSchema>): InterfaceRequest {
  if (body.port_id !== undefined) return { portId: body.port_id, subnetId: body.subnet_id };
  if (body.subnet_id !== undefined) return { subnetId: body.subnet_id };
  throw badRouterRequest('Either subnet_id or port_id must be specified.');
}

function gatewayView({ gateway, enable_snat: snat }: Router): object | null {
  if (!gateway) return null;
  return {
    network_id: gateway.network_id,
    enable_snat: snat === 1,
    external_fixed_ips: gateway.addresses.map((row) => ({
      subnet_id: row.subnet_id,
      ip_address: row.address,
    })),
  };
}

function view(router: Router, caller: Caller): Record<string, unknown> {
  const placement = {
    distributed: router.distributed === 1,
    'berth:host': router.host,
    'berth:placement_failure': router.placement_failure,
  };
  return {
    ...standardView(router),
    status: 'ACTIVE',
    admin_state_up: router.admin_state_up === 1,
    external_gateway_info: gatewayView(router),
    routes: routesOf(router).map(({ destination, nextHop }) => ({ destination, nexthop: nextHop })),
    ...(allows(caller, policy.router.readHost) ? placement : {}),
  };
}

function interfaceRoute(interfaces: Interfaces, action: 'add' | 'remove'): Route {
  return route({
    method: 'PUT',
    path: `/v2.0/routers/:id/${action}_router_interface`,
    access: policy.router.write,
    body: interfaceSchema,
    handle: async ({ caller, params, body }) => {
      const { port, subnetIds } = await interfaces[action](caller, params.id, readInterface(body));
      return {
        id: params.id,
        project_id: port.project_id,
        tenant_id: port.project_id,
        port_id: port.id,
        network_id: port.network_id,
        subnet_id: subnetIds.at(action === 'add' ? -1 : 0),
        subnet_ids: subnetIds,
      };
    },
  });
}

function extraRoutesRoute(routers: Routers, action: 'add' | 'remove'): Route {
  const edit = action === 'add' ? adding : removing;
  return route({
    method: 'PUT',
    path: `/v2.0/routers/:id/${action}_extraroutes`,
    access: policy.router.write,
    body: strict({ router: strict({ routes: routesField }) }),
    handle: async ({ caller, params, body }) => {
      const routes = edit(parseRoutes(body.router.routes ?? []));
      return { router: view(await routers.update(caller, params.id, { routes }), caller) };
    },
  });
}

export function routerRoutes(routers: Routers, interfaces: Interfaces): Route[] {
  const collection = new Collection({
    name: 'router',
    rules: policy.router,
    view,
    attributes: {
      ...standardAttributes,
      status: { constant: 'ACTIVE' },
      admin_state_up: { parse: asFlag },
      distributed: { parse: asFlag, rule: policy.router.readHost },
      'berth:host': { column: 'host', rule: policy.router.readHost },
    },
  });
  return [
    collection.list((caller, listing) => routers.list(caller, listing)),
    collection.show((caller, id) => routers.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) => routers.create(caller, requests)),
    collection.update(updateSchema, (caller, id, fields) => routers.update(caller, id, readChanges(fields))),
    collection.delete((caller, id) => routers.delete(caller, id)),
    interfaceRoute(interfaces, 'add'),
    interfaceRoute(interfaces, 'remove'),
    extraRoutesRoute(routers, 'add'),
    extraRoutesRoute(routers, 'remove'),
  ];
}
