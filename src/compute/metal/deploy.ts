import { beginDeploy, type Node } from '../../baremetal/index.ts';
import type { BootImage } from '../../image/index.ts';
import type { Transaction } from '../../platform/index.ts';
import { metaDataOf, networkDataOf } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { guestSpecOf } from '../lifecycle/guest-spec.ts';
import type { Placeable } from '../scheduling/scheduler.ts';
import { flavorOf, imageOf } from '../servers/store.ts';
import { instanceInfoOf } from './demands.ts';

/** Has a locked node take the server as its row now is, with ports that are attached already. */
export async function deployServer(
  compute: Compute,
  tx: Transaction,
  server: Placeable,
  node: Node,
  { adminPassword, staysOff = false }: { readonly adminPassword: string; readonly staysOff?: boolean },
): Promise<void> {
  const spec = await guestSpecOf(compute, tx, server.id, adminPassword);
  const image = imageOf(server) as BootImage;
  const configDrive = {
    meta_data: metaDataOf(spec),
    network_data: networkDataOf(spec),
    user_data_base64: spec.userData ?? undefined,
  };
  await beginDeploy(compute.baremetal, tx, node, {
    deployment: { image, configDrive },
    claimant: { projectId: server.project_id, userId: server.user_id, tenure: server.tenure ?? null },
    change: {
      instance_uuid: server.id,
      server_id: server.id,
      instance_info: { ...instanceInfoOf(flavorOf(server), image), display_name: spec.name },
    },
    staysOff,
  });
}
