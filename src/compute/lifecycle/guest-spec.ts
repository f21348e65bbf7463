import type { Reader } from '../../platform/index.ts';
import type { GuestSpec } from '../../protocol/index.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { findServer, flavorOf, imageOf } from '../servers/store.ts';

export async function guestSpecOf(
  compute: Compute,
  reader: Reader,
  id: string,
  adminPassword: string,
): Promise<GuestSpec> {
  const server = await findServer(reader, id);
  if (!server) throw new Error(`Server ${id} has an operation but no row.`);
  const { vcpus, memoryMb, rootDiskGb, ephemeralDiskGb, swapMb } = flavorOf(server);
  const { id: imageId, format, sizeBytes, sha512 } = imageOf(server);
  const image = { id: imageId, format, sizeBytes, sha512 };
  return {
    id,
    name: server.name,
    hostname: server.hostname,
    projectId: server.project_id,
    availabilityZone: DEFAULT_ZONE,
    launchIndex: server.launch_index,
    vcpus,
    memoryMb,
    rootDiskGb,
    ephemeralDiskGb,
    swapMb,
    image,
    nics: await compute.ports.nicsOf(reader, id),
    keys: server.public_key === null ? [] : [JSON.parse(server.public_key)],
    metadata: JSON.parse(server.metadata),
    userData: server.user_data,
    adminPassword,
  };
}
