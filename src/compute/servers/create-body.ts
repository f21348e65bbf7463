import { isIPv4, isIPv6 } from 'node:net';
import { MAX_GROUPS_OF_PORT, MAX_PORTS_OF_SERVER, type NicRequest } from '../../network/index.ts';
import {
  badRequest,
  invalidField,
  isUuid,
  type Microversion,
  nullable,
  optional,
  parseBoolean,
  strict,
  Type,
  unsupported,
  unsupportedField,
  versioned,
} from '../../platform/index.ts';
import { HOST_NAME } from '../../protocol/index.ts';
import { RESERVATION_ZONE_PREFIX } from '../bookings/tenure.ts';
import type { Destination } from '../scheduling/destination.ts';
import {
  booleanLike,
  checkAccessIps,
  DISK_CONFIG,
  HOSTNAME,
  METADATA,
  NAME,
  positiveInteger,
  printableText,
  shortIpv6,
  TAGS,
} from '../wire.ts';
import type { ServerOrder } from './order.ts';
import { checkUserData, USER_DATA } from './user-data.ts';

const MOST_SERVERS_HINTED = 1000;
const UUID = Type.String({ format: 'uuid' });

const NIC = strict({
  uuid: optional(Type.String()),
  port: optional(nullable(UUID)),
  fixed_ip: optional(Type.String()),
  tag: unsupportedField('device tags', [], { since: '2.32' }),
});

const SECURITY_GROUP = strict({ name: optional(Type.String({ minLength: 1, maxLength: 255 })) });

const SERVER = strict({
  name: NAME,
  hostname: optional(HOSTNAME, { since: '2.90' }),
  description: optional(nullable(printableText(255)), { since: '2.19' }),
  imageRef: optional(Type.String()),
  flavorRef: Type.Union([Type.String({ minLength: 1 }), Type.Integer()]),
  networks: optional(
    Type.Union([
      Type.Array(NIC, { maxItems: MAX_PORTS_OF_SERVER }),
      versioned(Type.Enum(['auto', 'none']), { since: '2.37' }),
    ]),
  ),
  key_name: optional(NAME),
  adminPass: optional(Type.String({ maxLength: 255 })),
  user_data: optional(USER_DATA),
  metadata: optional(METADATA),
  tags: optional(TAGS, { since: '2.52' }),
  config_drive: optional(booleanLike),
  accessIPv4: optional(Type.String()),
  accessIPv6: optional(Type.String()),
  min_count: optional(positiveInteger),
  max_count: optional(positiveInteger),
  return_reservation_id: optional(booleanLike),
  availability_zone: optional(NAME),
  host: optional(HOST_NAME, { since: '2.74' }),
  hypervisor_hostname: optional(HOST_NAME, { since: '2.74' }),
  block_device_mapping_v2: optional(Type.Array(Type.Record(Type.String(), Type.Unknown()))),
  block_device_mapping: unsupportedField('volumes', [[]]),
  security_groups: optional(Type.Array(SECURITY_GROUP, { maxItems: MAX_GROUPS_OF_PORT })),
  personality: unsupportedField('injected files', [[]], { until: '2.56' }),
  'OS-DCF:diskConfig': optional(DISK_CONFIG),
  trusted_image_certificates: unsupportedField('image signatures', [null], { since: '2.63' }),
});

const SERVER_IDS = Type.Union([UUID, Type.Array(UUID, { maxItems: MOST_SERVERS_HINTED })]);

const HINTS = Type.Object({
  group: optional(Type.Union([UUID, Type.Array(UUID, { maxItems: 1 })])),
  same_host: optional(SERVER_IDS),
  different_host: optional(SERVER_IDS),
  reservation: optional(Type.Union([UUID, Type.Array(UUID, { maxItems: 1 })])),
  preemptible: optional(Type.Union([booleanLike, Type.Array(booleanLike, { maxItems: 1 })])),
});

export const CREATE_BODY = strict({
  server: SERVER,
  'os:scheduler_hints': optional(HINTS),
  'OS-SCH-HNT:scheduler_hints': optional(HINTS),
});

export type CreateBody = Type.Static<typeof CREATE_BODY>;
type Wire = Type.Static<typeof SERVER>;

function parseNic({ uuid, port, fixed_ip: fixedIp }: Type.Static<typeof NIC>): NicRequest {
  if (port && fixedIp !== undefined) {
    throw badRequest(
      `Specified Fixed IP '${fixedIp}' cannot be used with port '${port}': the two cannot be specified together.`,
    );
  }
  if (port) return { portId: port };
  if (uuid === undefined) throw badRequest("Bad network format: missing 'uuid'");
  if (fixedIp !== undefined && !isIPv4(fixedIp) && !isIPv6(fixedIp)) {
    throw invalidField('fixed_ip', `'${fixedIp}' is not an IP address`);
  }
  return { networkId: uuid, fixedIp };
}

function parseNics({ networks }: Wire, version: Microversion): ServerOrder['nics'] {
  if (networks === undefined && version.atLeast('2.37')) {
    throw invalidField('server', "'networks' is a required property");
  }
  if (networks === 'auto') return 'auto';
  if (networks === 'none') return [];
  return networks?.length ? networks.map(parseNic) : 'default';
}

/** Clients may restate the image as the local boot disk. Anything else there means volumes. */
function parseImageId({ imageRef, block_device_mapping_v2: devices = [] }: Wire): string {
  const restatement = new Map<string, unknown[]>([
    ['uuid', [imageRef]],
    ['source_type', ['image']],
    ['destination_type', ['local']],
    ['boot_index', [0, '0']],
    ['delete_on_termination', [true, 'true', 'True']],
  ]);
  const settings = devices.flatMap((device) => Object.entries(device));
  if (!settings.every(([key, value]) => restatement.get(key)?.includes(value))) {
    throw unsupported('volumes, or any block_device_mapping_v2 but the image as the local boot disk');
  }
  if (!imageRef) throw badRequest('Missing imageRef attribute');
  return imageRef;
}

/** A reservation's aggregate shows such a zone. Its hosts stay in their own. */
function reservationInZone({ availability_zone: zone = '' }: Wire): string | undefined {
  const id = zone.slice(RESERVATION_ZONE_PREFIX.length);
  return zone.startsWith(RESERVATION_ZONE_PREFIX) && isUuid(id) ? id.toLowerCase() : undefined;
}

/** `availability_zone` may be `zone`, `zone:host`, `zone::node` or `zone:host:node`. */
function parseDestination(wire: Wire): Destination {
  const asked = reservationInZone(wire) === undefined ? wire.availability_zone : undefined;
  const [zone, forcedHost, forcedNode, ...excess] = asked?.split(':') ?? [];
  if (excess.length > 0)
    throw invalidField('availability_zone', `Unable to parse '${wire.availability_zone}'.`);
  if (!forcedHost && !forcedNode) {
    return { zone: zone || undefined, host: wire.host, node: wire.hypervisor_hostname, forced: false };
  }
  if (wire.host !== undefined || wire.hypervisor_hostname !== undefined) {
    throw badRequest(
      'One mechanism with host and/or hypervisor_hostname and another mechanism with zone:host:node are mutually exclusive.',
    );
  }
  return {
    zone: zone || undefined,
    host: forcedHost || undefined,
    node: forcedNode || undefined,
    forced: true,
  };
}

function idsOf(hint: string | string[] = []): string[] | undefined {
  const ids = [hint].flat().map((id) => id.toLowerCase());
  return ids.length > 0 ? ids : undefined;
}

function parseHints(body: CreateBody): Pick<ServerOrder, 'groupId' | 'hints' | 'tenure'> {
  const { 'os:scheduler_hints': usual = {}, 'OS-SCH-HNT:scheduler_hints': older = {} } = body;
  if (Object.keys(usual).length > 0 && Object.keys(older).length > 0) {
    throw badRequest('Give either os:scheduler_hints or OS-SCH-HNT:scheduler_hints, not both.');
  }
  const {
    group,
    same_host,
    different_host,
    reservation,
    preemptible = false,
    ...others
  } = { ...usual, ...older };
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw unsupported(`the scheduler hint ${unknown}. It knows ${Object.keys(HINTS.properties).join(', ')}`);
  }
  const zoned = reservationInZone(body.server);
  const [reservationId = zoned] = idsOf(reservation) ?? [];
  if (zoned !== undefined && zoned !== reservationId) {
    throw badRequest('The availability zone and the hint name different reservations.');
  }
  return {
    groupId: idsOf(group)?.[0],
    hints: { sameHost: idsOf(same_host), differentHost: idsOf(different_host) },
    tenure: { reservationId, preemptible: parseBoolean('preemptible', [preemptible].flat()[0] ?? false) },
  };
}

export function parseOrder(body: CreateBody, version: Microversion): ServerOrder {
  const wire = body.server;
  checkAccessIps(wire);
  checkUserData(wire.user_data);
  const minCount = Number(wire.min_count ?? 1);
  const maxCount = Number(wire.max_count ?? minCount);
  if (minCount > maxCount) throw badRequest('min_count must be <= max_count');
  if (wire.hostname !== undefined && maxCount > 1) {
    throw badRequest('Unable to allocate a single hostname to multiple instances.');
  }
  const { groupId, hints, tenure } = parseHints(body);
  return {
    groupId,
    hints,
    tenure,
    name: wire.name,
    hostname: wire.hostname,
    description: version.atLeast('2.19') ? (wire.description ?? null) : wire.name,
    flavorId: String(wire.flavorRef).replace(/^https?:\/\/.*\//, ''),
    imageId: parseImageId(wire),
    nics: parseNics(wire, version),
    securityGroups: wire.security_groups?.flatMap((group) => group.name ?? []) ?? [],
    keyName: wire.key_name,
    adminPassword: wire.adminPass,
    userData: wire.user_data ?? null,
    metadata: wire.metadata ?? {},
    tags: wire.tags ?? [],
    configDrive: parseBoolean('config_drive', wire.config_drive ?? false),
    autoDiskConfig: wire['OS-DCF:diskConfig'] === 'AUTO',
    accessIpV4: wire.accessIPv4 ?? '',
    accessIpV6: shortIpv6(wire.accessIPv6 ?? ''),
    minCount,
    maxCount,
    destination: parseDestination(wire),
  };
}
