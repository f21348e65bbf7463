import { policy } from '../../identity/index.ts';
import {
  type Caller,
  nullable,
  optional,
  type Route,
  type Rule,
  route,
  strict,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { requireNode } from '../nodes/access.ts';
import { injectNmi, readBootDevice, setBootDevice } from '../nodes/management.ts';
import type { Node } from '../nodes/node.ts';
import { validateNode } from '../nodes/validation.ts';
import { readFlag, shortText, yesOrNo } from './wire.ts';

const BOOT_DEVICE = '/v1/nodes/:id/management/boot_device';
const { use, manage, administer } = policy.node;

export function managementRoutes(bm: Baremetal): Route[] {
  function nodeFor(
    { caller, params }: { caller: Caller; params: { id: string } },
    rule: Rule,
  ): Promise<Node> {
    return bm.db.read((reader) => requireNode(reader, caller, rule, params.id));
  }

  return [
    route({
      method: 'GET',
      path: '/v1/nodes/:id/validate',
      // Its reasons quote `driver_info`.
      access: administer,
      handle: ({ caller, params }) =>
        bm.db.read(async (reader) =>
          validateNode(bm, reader, await requireNode(reader, caller, administer, params.id), caller),
        ),
    }),
    route({
      method: 'GET',
      path: BOOT_DEVICE,
      access: manage,
      async handle(request) {
        const choice = await readBootDevice(bm, await nodeFor(request, manage));
        return { boot_device: choice?.device ?? null, persistent: choice?.persistent ?? null };
      },
    }),
    route({
      method: 'PUT',
      path: BOOT_DEVICE,
      access: manage,
      body: strict({ boot_device: shortText, persistent: optional(nullable(yesOrNo)) }),
      async handle(request) {
        const persistent = readFlag('persistent', request.body.persistent) ?? false;
        await setBootDevice(bm, await nodeFor(request, manage), request.body.boot_device, persistent);
      },
    }),
    route({
      method: 'GET',
      path: `${BOOT_DEVICE}/supported`,
      access: manage,
      handle: async (request) => ({
        supported_boot_devices: bm.hardware.bmcOf(await nodeFor(request, manage)).bootDevices,
      }),
    }),
    route({
      method: 'PUT',
      path: '/v1/nodes/:id/management/inject_nmi',
      since: '1.29',
      access: use,
      handle: async (request) => injectNmi(bm, await nodeFor(request, use)),
    }),
  ];
}
