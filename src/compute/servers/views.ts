import { createHash } from 'node:crypto';
import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import type { ServerPort } from '../../network/index.ts';
import {
  allows,
  type Caller,
  isoMicroseconds,
  isoSeconds,
  type RequestContext,
} from '../../platform/index.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { bookmarkLinks, resourceLinks } from '../wire.ts';
import type { ServerDetails } from './lookup.ts';
import { statusOf } from './states.ts';
import { type Fault, flavorOf, type Server } from './store.ts';

type View = Record<string, unknown>;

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

function addressesView(ports: readonly ServerPort[]): View {
  const byNetwork = new Map<string, object[]>();
  for (const port of ports.filter(({ fixedIps }) => fixedIps.length > 0)) {
    const fixed = port.fixedIps.map((fixedIp) => ({ ...fixedIp, type: 'fixed' }));
    const floating = port.floatingIps.map((address) => ({ address, ipVersion: 4, type: 'floating' }));
    const addresses = [...fixed, ...floating].map(({ address, ipVersion, type }) => ({
      version: ipVersion,
      addr: address,
      'OS-EXT-IPS:type': type,
      'OS-EXT-IPS-MAC:mac_addr': port.macAddress,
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

function adminView(
  compute: Compute,
  server: Server,
  host: Host | undefined,
  { version }: RequestContext,
): View {
  return {
    'OS-EXT-SRV-ATTR:host': host?.name ?? null,
    'OS-EXT-SRV-ATTR:hypervisor_hostname': host?.name ?? null,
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
    ...(version.atLeast('2.16') && { host_status: hostStatus(compute, host) }),
  };
}

export function detailView(
  compute: Compute,
  details: ServerDetails,
  request: RequestContext & { caller: Caller },
): View {
  const { server, ports, tags } = details;
  const { version } = request;
  const host = compute.fleet.directory.byId(server.host_id ?? '');
  const seesHost = allows(request.caller, policy.server.readHost);
  const status = statusOf(server.vm_state, server.task_state);

  const view: View = {
    ...briefView(server, request),
    status,
    tenant_id: server.project_id,
    user_id: server.user_id,
    metadata: JSON.parse(server.metadata),
    hostId: hostIdOf(server, host?.name),
    image: { id: server.image_id, links: bookmarkLinks(request, 'images', server.image_id) },
    flavor: flavorView(server, request),
    created: isoSeconds(server.created_at),
    updated: isoSeconds(server.updated_at),
    addresses: server.vm_state === 'building' ? {} : addressesView(ports),
    accessIPv4: server.access_ip_v4,
    accessIPv6: server.access_ip_v6,
    key_name: server.key_name,
    config_drive: server.config_drive ? 'True' : '',
    'OS-DCF:diskConfig': 'MANUAL',
    'OS-EXT-AZ:availability_zone': host ? DEFAULT_ZONE : '',
    'OS-EXT-STS:vm_state': server.vm_state,
    'OS-EXT-STS:task_state': server.task_state,
    'OS-EXT-STS:power_state': server.power_state,
    'OS-SRV-USG:launched_at': server.launched_at === null ? null : isoMicroseconds(server.launched_at),
    'OS-SRV-USG:terminated_at': server.deleted_at === null ? null : isoMicroseconds(server.deleted_at),
    'os-extended-volumes:volumes_attached': [],
  };
  const groupNames = new Set(ports.flatMap((port) => port.groupNames));
  if (groupNames.size > 0) view.security_groups = [...groupNames].map((name) => ({ name }));
  if (status === 'ACTIVE' || status === 'BUILD') view.progress = 0;
  if (server.fault !== null) view.fault = faultView(server.fault, seesHost);
  if (seesHost) Object.assign(view, adminView(compute, server, host, request));
  if (version.atLeast('2.9')) view.locked = false;
  if (version.atLeast('2.19')) view.description = server.description;
  if (version.atLeast('2.26')) view.tags = tags;
  if (version.atLeast('2.63')) view.trusted_image_certificates = null;
  if (version.atLeast('2.73')) view.locked_reason = null;
  return view;
}
