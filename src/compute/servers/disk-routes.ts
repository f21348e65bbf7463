import {
  flag,
  nullable,
  optional,
  Reply,
  type RequestContext,
  type Route,
  route,
  strict,
  Type,
  unsupportedField,
  versioned,
} from '../../platform/index.ts';
import { HOST_NAME } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { type RebuildOrder, rebuildServer } from '../lifecycle/rebuild.ts';
import { offloadServer, shelveServer } from '../lifecycle/shelve.ts';
import { snapshotServer } from '../lifecycle/snapshot.ts';
import { unshelveServer } from '../lifecycle/unshelve.ts';
import {
  checkAccessIps,
  DISK_CONFIG,
  HOSTNAME,
  METADATA,
  NAME,
  nonNegativeInteger,
  printableText,
  shortIpv6,
} from '../wire.ts';
import { PASSWORD, SERVER_ACTION } from './action-routes.ts';
import { rescueServer } from './actions.ts';
import { newPassword } from './requests.ts';
import { checkUserData, USER_DATA } from './user-data.ts';
import { changedView } from './views.ts';

// The actions that replace a server's disk, boot another, or turn it into an image.

const IMAGE_ID = Type.String({ format: 'uuid' });

const REBUILD = strict({
  imageRef: IMAGE_ID,
  name: optional(NAME),
  description: optional(nullable(printableText(255)), { since: '2.19' }),
  hostname: optional(HOSTNAME, { since: '2.90' }),
  adminPass: optional(PASSWORD),
  metadata: optional(METADATA),
  key_name: optional(nullable(NAME), { since: '2.54' }),
  user_data: optional(nullable(USER_DATA), { since: '2.57' }),
  accessIPv4: optional(Type.String()),
  accessIPv6: optional(Type.String()),
  'OS-DCF:diskConfig': optional(DISK_CONFIG),
  preserve_ephemeral: unsupportedField('keeping the ephemeral disk', [false, 'False', 'false']),
  personality: unsupportedField('injected files', [[]], { until: '2.56' }),
  trusted_image_certificates: unsupportedField('image signatures', [null], { since: '2.63' }),
});

const UNSHELVE = strict({
  availability_zone: optional(Type.Union([NAME, versioned(Type.Null(), { since: '2.91' })])),
  host: optional(HOST_NAME, { since: '2.91' }),
});

function parseRebuild(wire: Type.Static<typeof REBUILD>): RebuildOrder {
  checkAccessIps(wire);
  checkUserData(wire.user_data);
  const diskConfig = wire['OS-DCF:diskConfig'];
  return {
    imageId: wire.imageRef,
    adminPassword: wire.adminPass ?? newPassword(),
    keyName: wire.key_name,
    metadata: wire.metadata,
    columns: {
      name: wire.name,
      description: wire.description,
      hostname: wire.hostname,
      user_data: wire.user_data,
      access_ip_v4: wire.accessIPv4,
      access_ip_v6: wire.accessIPv6 && shortIpv6(wire.accessIPv6),
      auto_disk_config: diskConfig && flag(diskConfig === 'AUTO'),
    },
  };
}

function rebuildRoute(compute: Compute): Route {
  return route({
    ...SERVER_ACTION,
    action: 'rebuild',
    body: strict({ rebuild: REBUILD }),
    async handle(request) {
      const { id } = request.params;
      const order = parseRebuild(request.body.rebuild);
      const details = await rebuildServer(compute, request, id, order);
      const server = {
        ...changedView(compute, details, request, { rebuilt: true }),
        adminPass: order.adminPassword,
        ...(request.version.atLeast('2.57') && { user_data: details.server.user_data }),
      };
      return new Reply({ headers: { location: `${request.baseUrl}/v2.1/servers/${id}` }, body: { server } });
    },
  });
}

function imageReply({ version, origin }: RequestContext, imageId: string): object {
  if (version.atLeast('2.45')) return { image_id: imageId };
  return new Reply({ headers: { location: `${origin}/image/v2/images/${imageId}` } });
}

function snapshotRoutes(compute: Compute): Route[] {
  const image = { name: NAME, metadata: optional(METADATA) };
  const backup = { ...image, backup_type: Type.String({ maxLength: 255 }), rotation: nonNegativeInteger };
  return [
    route({
      ...SERVER_ACTION,
      action: 'createImage',
      body: strict({ createImage: strict(image) }),
      async handle(request) {
        const { name, metadata: properties = {} } = request.body.createImage;
        return imageReply(
          request,
          await snapshotServer(compute, request, request.params.id, { name, properties }),
        );
      },
    }),
    route({
      ...SERVER_ACTION,
      action: 'createBackup',
      body: strict({ createBackup: strict(backup) }),
      async handle(request) {
        const {
          name,
          metadata: properties = {},
          backup_type: type,
          rotation: keep,
        } = request.body.createBackup;
        const rotation = { type, keep: Number(keep) };
        const imageId = await snapshotServer(
          compute,
          request,
          request.params.id,
          { name, properties },
          rotation,
        );
        return imageReply(request, imageId);
      },
    }),
  ];
}

function shelveRoutes(compute: Compute): Route[] {
  return [
    route({
      ...SERVER_ACTION,
      action: 'shelve',
      handle: (request) => shelveServer(compute, request, request.params.id),
    }),
    route({
      ...SERVER_ACTION,
      action: 'shelveOffload',
      handle: (request) => offloadServer(compute, request, request.params.id),
    }),
    route({
      ...SERVER_ACTION,
      action: 'unshelve',
      until: '2.76',
      body: strict({ unshelve: nullable(strict({})) }),
      handle: (request) =>
        unshelveServer(compute, request, request.params.id, { zone: undefined, hostName: undefined }),
    }),
    route({
      ...SERVER_ACTION,
      action: 'unshelve',
      since: '2.77',
      body: strict({ unshelve: nullable(UNSHELVE) }),
      handle(request) {
        const { availability_zone: zone, host: hostName } = request.body.unshelve ?? {};
        return unshelveServer(compute, request, request.params.id, { zone, hostName });
      },
    }),
  ];
}

export function diskRoutes(compute: Compute): Route[] {
  return [
    rebuildRoute(compute),
    ...snapshotRoutes(compute),
    ...shelveRoutes(compute),
    route({
      ...SERVER_ACTION,
      action: 'rescue',
      status: 200,
      body: strict({
        rescue: nullable(strict({ adminPass: optional(PASSWORD), rescue_image_ref: optional(IMAGE_ID) })),
      }),
      async handle(request) {
        const { adminPass: adminPassword = newPassword(), rescue_image_ref: imageId } =
          request.body.rescue ?? {};
        await rescueServer(compute, request, request.params.id, { imageId, adminPassword });
        return { adminPass: adminPassword };
      },
    }),
  ];
}
