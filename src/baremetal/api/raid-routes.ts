import { policy } from '../../identity/index.ts';
import { type ApiError, notFound, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { lockNode } from '../nodes/access.ts';
import { HARDWARE_TYPES } from '../nodes/hardware-types.ts';
import { refuseIfBusy } from '../nodes/standing.ts';
import { driverNamed } from './driver-routes.ts';
import { requireVersion } from './versions.ts';
import { anyObject, shortText } from './wire.ts';

const logicalDisk = strict({
  raid_level: Type.Enum(['JBOD', '0', '1', '2', '5', '6', '1+0', '5+0', '6+0']),
  size_gb: Type.Union([Type.Integer({ minimum: 0 }), Type.Literal('MAX')]),
  volume_name: optional(shortText),
  is_root_volume: optional(Type.Boolean()),
  share_physical_disks: optional(Type.Boolean()),
  disk_type: optional(Type.Enum(['hdd', 'ssd'])),
  interface_type: optional(Type.Enum(['sata', 'scsi', 'sas'])),
  number_of_physical_disks: optional(Type.Integer({ minimum: 1 })),
  controller: optional(shortText),
  physical_disks: optional(Type.Array(Type.Union([shortText, anyObject]))),
});

const DESCRIPTIONS: Record<keyof typeof logicalDisk.properties, string> = {
  raid_level: 'JBOD, 0, 1, 2, 5, 6, 1+0, 5+0 or 6+0. Required.',
  size_gb: 'The size in GiB, or MAX. Required.',
  volume_name: 'A name for the volume.',
  is_root_volume: 'Whether the system goes on this volume.',
  share_physical_disks: 'Whether other volumes may use the same disks.',
  disk_type: 'hdd or ssd.',
  interface_type: 'sata, scsi or sas.',
  number_of_physical_disks: 'How many disks to use.',
  controller: 'The controller to use.',
  physical_disks: 'The disks to use, by name or by hints.',
};

/** Upstream's status for a driver with no RAID. */
function noRaid(): ApiError {
  return notFound(
    'Berth does not support RAID. Only the fake RAID interface of fake-hardware takes a configuration.',
  );
}

/** The fake interface keeps a target for the clients that test against it. No driver builds an array. */
export function raidRoutes(bm: Baremetal): Route[] {
  return [
    route({
      method: 'PUT',
      path: '/v1/nodes/:id/states/raid',
      access: policy.node.administer,
      body: strict({ logical_disks: optional(Type.Array(logicalDisk, { minItems: 1 })) }),
      handle: ({ body, caller, params, version }) =>
        bm.db.write(async (tx) => {
          requireVersion(version, '1.12', 'RAID');
          const node = await lockNode(bm, tx, caller, policy.node.administer, params.id);
          if (node.interfaces.raid === 'no-raid') throw noRaid();
          refuseIfBusy(node);
          await bm.nodes.save(tx, node, { target_raid_config: body });
        }),
    }),
    route({
      method: 'GET',
      path: '/v1/drivers/:id/raid/logical_disk_properties',
      access: policy.nodeDriver.read,
      async handle({ params, version }) {
        requireVersion(version, '1.12', 'RAID');
        if (HARDWARE_TYPES[driverNamed(params.id)].raid[0] === 'no-raid') throw noRaid();
        return DESCRIPTIONS;
      },
    }),
  ];
}
