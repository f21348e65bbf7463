import type { Allocation } from '../../placement/index.ts';
import type { Reader } from '../../platform/index.ts';
import type { GuestImage, GuestSpec } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { deviceAddressesOf } from '../devices/index.ts';
import { findServer, flavorOf, imageOf, type Server } from '../servers/store.ts';

/** What differs from the server's row, for a guest that is on its way to somewhere or something else. */
export interface Prospect {
  readonly hostId?: string;
  /** JSON. */
  readonly flavor?: string;
  readonly claim?: readonly Allocation[];
}

export function guestImageOf({ id, format, sizeBytes, sha512 }: GuestImage): GuestImage {
  return { id, format, sizeBytes, sha512 };
}

async function devicesOf(
  compute: Compute,
  reader: Reader,
  server: Server,
  prospect: Prospect,
): Promise<Pick<GuestSpec, 'devices' | 'deviceIds'>> {
  const host = compute.fleet.directory.byId(prospect.hostId ?? server.host_id ?? '');
  if (!host) return {};
  const claim = prospect.claim ?? (await compute.placement.ledger.heldBy(reader, server.id));
  const devices = deviceAddressesOf(host, claim);
  if (devices.length === 0) return {};
  const cards = host.report.devices?.filter(({ address }) => devices.includes(address)) ?? [];
  return {
    devices,
    deviceIds: Object.fromEntries(cards.map((card) => [card.address, `${card.vendorId}:${card.productId}`])),
  };
}

export async function guestSpecOf(
  compute: Compute,
  reader: Reader,
  id: string,
  adminPassword: string | null,
  prospect: Prospect = {},
): Promise<GuestSpec> {
  const server = await findServer(reader, id);
  if (!server) throw new Error(`Server ${id} has an operation but no row.`);
  const flavor = flavorOf({ flavor: prospect.flavor ?? server.flavor });
  const { vcpus, memoryMb, rootDiskGb, ephemeralDiskGb, swapMb } = flavor;
  // Only an extra spec can ask for a device, so most boots need not read their claim again.
  const devices =
    Object.keys(flavor.extraSpecs).length > 0 ? await devicesOf(compute, reader, server, prospect) : {};
  return {
    id,
    name: server.name,
    hostname: server.hostname,
    projectId: server.project_id,
    availabilityZone: compute.zones.of(prospect.hostId ?? server.host_id ?? ''),
    launchIndex: server.launch_index,
    vcpus,
    memoryMb,
    rootDiskGb,
    ephemeralDiskGb,
    swapMb,
    image: guestImageOf(imageOf(server)),
    nics: await compute.ports.nicsOf(reader, id),
    keys: server.public_key === null ? [] : [JSON.parse(server.public_key)],
    metadata: JSON.parse(server.metadata),
    userData: server.user_data,
    adminPassword,
    ...devices,
  };
}
