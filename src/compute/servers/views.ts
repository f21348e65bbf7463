import { createHash } from 'node:crypto';
import type { Node } from '../../baremetal/index.ts';
import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  isoMicroseconds,
  isoSeconds,
  type RequestContext,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { bookmarkLinks, resourceLinks } from '../wire.ts';
import { hostNameOf } from './history.ts';
import type { ServerDetails } from './lookup.ts';
import { statusOf } from './states.ts';
import { type Fault, flavorOf, type Server } from './store.ts';

type View = Record<string, unknown>;
type Request = RequestContext & { caller: Caller };

const PROGRESS_STATUSES = ['ACTIVE', 'BUILD', 'REBUILD', 'RESIZE', 'VERIFY_RESIZE', 'MIGRATING'];
const FAULT_STATUSES = ['ERROR', 'DELETED'];

/** Lets a project see which of its servers share a host, without learning the host. */
export function hostIdOf(server: Server, hostName: string | null | undefined): string {
  return hostName
    ? createHash('sha224')
        .update(server.project_id + hostName)
        .digest('hex')
    : '';
}

export function instanceName(server: { number: number }): string {
  return `instance-${server.number.toString(16).padStart(8, '0')}`;
}

export function briefView(server: Server, request: RequestContext): View {
  return { id: server.id, name: server.name, links: resourceLinks(request, 'servers', server.id) };
}

/** The addresses by the name of their network. The long form adds each one's type and MAC address. */
export function addressesView({ server, ports }: ServerDetails, form: 'short' | 'long'): View {
  if (server.vm_state === 'building') return {};
  const byNetwork = new Map<string, object[]>();
  for (const port of ports.filter(({ fixedIps }) => fixedIps.length > 0)) {
    const fixed = port.fixedIps.map((fixedIp) => ({ ...fixedIp, type: 'fixed' }));
    const floating = port.floatingIps.map((address) => ({ address, ipVersion: 4, type: 'floating' }));
    const addresses = [...fixed, ...floating].map(({ address, ipVersion, type }) => ({
      version: ipVersion,
      addr: address,
      ...(form === 'long' && { 'OS-EXT-IPS:type': type, 'OS-EXT-IPS-MAC:mac_addr': port.macAddress }),
    }));
    byNetwork.set(port.networkName, [...(byNetwork.get(port.networkName) ?? []), ...addresses]);
  }
  return Object.fromEntries(byNetwork);
}

function flavorView(server: Server, request: RequestContext): View {
  if (!request.version.atLeast('2.47')) {
    return { id: server.flavor_id, links: bookmarkLinks(request, 'flavors', server.flavor_id) };
  }
  const flavor = flavorOf(server);
  return {
    original_name: flavor.name,
    vcpus: flavor.vcpus,
    ram: flavor.memoryMb,
    disk: flavor.rootDiskGb,
    ephemeral: flavor.ephemeralDiskGb,
    swap: flavor.swapMb,
    extra_specs: flavor.extraSpecs,
  };
}

function faultView(stored: string, seesHost: boolean): View {
  const { message, details, at }: Fault = JSON.parse(stored);
  return { code: 500, created: isoSeconds(at), message, ...(seesHost && details && { details }) };
}

function hostStatus({ fleet }: Compute, host: Host | undefined): string {
  if (!host) return '';
  if (host.forcedDown) return 'DOWN';
  if (host.disabled) return 'MAINTENANCE';
  return fleet.agents.liveness(host) === 'up' ? 'UP' : 'UNKNOWN';
}

function nodeStatus({ maintenance, fault }: Node): string {
  if (fault === 'power failure') return 'UNKNOWN';
  return maintenance ? 'MAINTENANCE' : 'UP';
}

function adminView(compute: Compute, { server, node }: ServerDetails, { version }: RequestContext): View {
  const host = compute.fleet.directory.byId(server.host_id ?? '');
  return {
    'OS-EXT-SRV-ATTR:host': hostNameOf(compute, server),
    'OS-EXT-SRV-ATTR:hypervisor_hostname': hostNameOf(compute, server),
    'OS-EXT-SRV-ATTR:instance_name': instanceName(server),
    ...(version.atLeast('2.3') && {
      'OS-EXT-SRV-ATTR:hostname': server.hostname,
      'OS-EXT-SRV-ATTR:kernel_id': '',
      'OS-EXT-SRV-ATTR:ramdisk_id': '',
      'OS-EXT-SRV-ATTR:launch_index': server.launch_index,
      'OS-EXT-SRV-ATTR:reservation_id': server.reservation_id,
      'OS-EXT-SRV-ATTR:root_device_name': '/dev/vda',
      'OS-EXT-SRV-ATTR:user_data': server.user_data,
    }),
    ...(version.atLeast('2.16') && { host_status: node ? nodeStatus(node) : hostStatus(compute, host) }),
  };
}

function shortView(compute: Compute, details: ServerDetails, request: Request): View {
  const { server, tags } = details;
  const { caller, version } = request;
  const status = statusOf(server.vm_state, server.task_state);
  const view: View = {
    ...briefView(server, request),
    status,
    tenant_id: server.project_id,
    user_id: server.user_id,
    metadata: JSON.parse(server.metadata),
    hostId: hostIdOf(server, hostNameOf(compute, server)),
    image: { id: server.image_id, links: bookmarkLinks(request, 'images', server.image_id) },
    flavor: flavorView(server, request),
    created: isoSeconds(server.created_at),
    updated: isoSeconds(server.updated_at),
    addresses: addressesView(details, 'short'),
    accessIPv4: server.access_ip_v4,
    accessIPv6: server.access_ip_v6,
    'OS-DCF:diskConfig': server.auto_disk_config ? 'AUTO' : 'MANUAL',
  };
  if (PROGRESS_STATUSES.includes(status)) view.progress = 0;
  if (FAULT_STATUSES.includes(status) && server.fault !== null) {
    view.fault = faultView(server.fault, allows(caller, policy.server.readHost));
  }
  if (version.atLeast('2.9')) view.locked = server.locked_by !== null;
  if (version.atLeast('2.19')) view.description = server.description;
  if (version.atLeast('2.26')) view.tags = tags;
  if (version.atLeast('2.63')) view.trusted_image_certificates = null;
  if (version.atLeast('2.73')) view.locked_reason = server.locked_reason;
  if (version.atLeast('2.90')) view['OS-EXT-SRV-ATTR:hostname'] = server.hostname;
  return view;
}

/** A server in a detailed list. */
export function detailView(compute: Compute, details: ServerDetails, request: Request): View {
  const { server, ports } = details;
  const place = server.host_id ?? server.node_id;
  const zone = place === null ? server.pinned_zone : compute.zones.of(place);
  const view: View = {
    ...shortView(compute, details, request),
    addresses: addressesView(details, 'long'),
    key_name: server.key_name,
    config_drive: server.config_drive ? 'True' : '',
    'OS-EXT-AZ:availability_zone': zone ?? '',
    'OS-EXT-STS:vm_state': server.vm_state,
    'OS-EXT-STS:task_state': server.task_state,
    'OS-EXT-STS:power_state': server.power_state,
    'OS-SRV-USG:launched_at': server.launched_at === null ? null : isoMicroseconds(server.launched_at),
    'OS-SRV-USG:terminated_at': server.deleted_at === null ? null : isoMicroseconds(server.deleted_at),
    'os-extended-volumes:volumes_attached': [],
  };
  const groupNames = new Set(ports.flatMap((port) => port.groupNames));
  if (groupNames.size > 0) view.security_groups = [...groupNames].map((name) => ({ name }));
  if (allows(request.caller, policy.server.readHost))
    Object.assign(view, adminView(compute, details, request));
  return view;
}

function groupsView({ group_id: groupId }: Server, { version }: RequestContext): View {
  return version.atLeast('2.71') ? { server_groups: groupId === null ? [] : [groupId] } : {};
}

/** A server that was asked for by its id. */
export function fullView(compute: Compute, details: ServerDetails, request: Request): View {
  return { ...detailView(compute, details, request), ...groupsView(details.server, request) };
}

/** The reply to an update or, with `rebuilt`, to a rebuild. */
export function changedView(
  compute: Compute,
  details: ServerDetails,
  request: Request,
  { rebuilt = false } = {},
): View {
  const { server } = details;
  const view = request.version.atLeast('2.75')
    ? fullView(compute, details, request)
    : { ...shortView(compute, details, request), ...groupsView(server, request) };
  if (!rebuilt) return view;

  // A rebuild's reply has the user data under a name of its own.
  const { 'OS-EXT-SRV-ATTR:user_data': _userData, ...rest } = view;
  return { ...rest, ...(request.version.atLeast('2.54') && { key_name: server.key_name }) };
}
