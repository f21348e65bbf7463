import { policy } from '../../identity/index.ts';
import {
  flag,
  nullable,
  optional,
  parseBoolean,
  type Route,
  route,
  strict,
  Type,
  unsupported,
  versioned,
} from '../../platform/index.ts';
import { HOST_NAME } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { PASSWORD, SERVER_ACTION } from '../servers/action-routes.ts';
import { newPassword } from '../servers/requests.ts';
import { booleanLike, DISK_CONFIG } from '../wire.ts';
import {
  confirmMove,
  evacuateServer,
  liveMigrateServer,
  migrateServer,
  resizeServer,
  revertMove,
} from './moves.ts';

const ADMIN_ACTION = { ...SERVER_ACTION, access: policy.server.move } as const;
const FLAVOR_REF = Type.Union([Type.String({ minLength: 1 }), Type.Integer()]);

/** Disks are never shared, so they are always copied and claimed in full, whatever these two say of that. */
const LIVE_MIGRATION = strict({
  host: nullable(HOST_NAME),
  block_migration: Type.Union([booleanLike, versioned(Type.Literal('auto'), { since: '2.25' })]),
  disk_over_commit: versioned(booleanLike, { until: '2.24' }),
  force: optional(booleanLike, { since: '2.30', until: '2.67' }),
});

const EVACUATION = strict({
  host: optional(HOST_NAME),
  adminPass: optional(PASSWORD),
  onSharedStorage: versioned(booleanLike, { until: '2.13' }),
  force: optional(booleanLike, { since: '2.29', until: '2.67' }),
});

function coldRoutes(compute: Compute): Route[] {
  return [
    route({
      ...SERVER_ACTION,
      action: 'resize',
      body: strict({ resize: strict({ flavorRef: FLAVOR_REF, 'OS-DCF:diskConfig': optional(DISK_CONFIG) }) }),
      handle(request) {
        const { flavorRef, 'OS-DCF:diskConfig': diskConfig } = request.body.resize;
        const order = {
          flavorId: String(flavorRef),
          autoDiskConfig: diskConfig && flag(diskConfig === 'AUTO'),
        };
        return resizeServer(compute, request, request.params.id, order);
      },
    }),
    route({
      ...ADMIN_ACTION,
      action: 'migrate',
      body: strict({ migrate: nullable(strict({ host: optional(nullable(HOST_NAME), { since: '2.56' }) })) }),
      handle(request) {
        return migrateServer(compute, request, request.params.id, {
          hostName: request.body.migrate?.host ?? undefined,
        });
      },
    }),
    route({
      ...SERVER_ACTION,
      action: 'confirmResize',
      status: 204,
      handle: (request) => confirmMove(compute, request, request.params.id),
    }),
    route({
      ...SERVER_ACTION,
      action: 'revertResize',
      handle: (request) => revertMove(compute, request, request.params.id),
    }),
  ];
}

export function moveRoutes(compute: Compute): Route[] {
  return [
    ...coldRoutes(compute),
    route({
      ...ADMIN_ACTION,
      action: 'os-migrateLive',
      body: strict({ 'os-migrateLive': LIVE_MIGRATION }),
      handle(request) {
        const { host, force = false } = request.body['os-migrateLive'];
        const whither = { hostName: host ?? undefined, forced: parseBoolean('force', force) };
        return liveMigrateServer(
          compute,
          request,
          request.params.id,
          whither,
          !request.version.atLeast('2.34'),
        );
      },
    }),
    route({
      ...ADMIN_ACTION,
      action: 'evacuate',
      status: 200,
      body: strict({ evacuate: EVACUATION }),
      async handle(request) {
        const {
          host,
          adminPass = newPassword(),
          onSharedStorage = false,
          force = false,
        } = request.body.evacuate;
        if (parseBoolean('onSharedStorage', onSharedStorage)) throw unsupported('shared storage');
        const whither = { hostName: host, forced: parseBoolean('force', force) };
        await evacuateServer(compute, request, request.params.id, whither, adminPass);
        return request.version.atLeast('2.14') ? undefined : { adminPass };
      },
    }),
  ];
}

/** Nova's resize takes no destination. */
export function resizeToHostRoute(compute: Compute): Route {
  return route({
    method: 'POST',
    path: '/berth/v1/servers/:id/resize',
    access: policy.server.move,
    status: 202,
    body: strict({ resize: strict({ flavorRef: FLAVOR_REF, host: HOST_NAME }) }),
    handle(request) {
      const { flavorRef, host } = request.body.resize;
      return resizeServer(compute, request, request.params.id, {
        flavorId: String(flavorRef),
        hostName: host,
      });
    },
  });
}
