import { randomUUID } from 'node:crypto';
import { resourceClassOf } from '../../baremetal/index.ts';
import type { Caller, Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';
import { fulfil } from '../servers/create.ts';
import { acceptOrder, type ServerOrder } from '../servers/order.ts';
import { plainFlavor } from './shape.ts';

/** One server that a lease makes for its owner. */
export interface LaunchOrder {
  readonly caller: Caller;
  readonly reservationId: string;
  readonly name: string;
  readonly flavor: Flavor;
  readonly imageId: string;
  /** With none, the project's only network. */
  readonly networkIds: readonly string[];
  readonly securityGroups: readonly string[];
  readonly keyName: string | undefined;
  readonly userData: string | undefined;
  /** The machine that it is for. */
  readonly rootId: string;
}

type Sizes = Pick<Flavor, 'vcpus' | 'memoryMb' | 'rootDiskGb'>;

/** For a server that has a machine to itself. Only that server keeps a copy. */
export function fillingFlavor(sizes: Sizes, nodeClass: string | undefined): Flavor {
  if (nodeClass === undefined) return plainFlavor({ id: 'whole-host', name: 'whole-host', ...sizes });
  const extraSpecs = {
    'resources:VCPU': '0',
    'resources:MEMORY_MB': '0',
    'resources:DISK_GB': '0',
    [`resources:${resourceClassOf(nodeClass)}`]: '1',
  };
  return plainFlavor({ id: 'whole-node', name: `whole-node:${nodeClass}`, ...sizes, extraSpecs });
}

function serverOrderOf(order: LaunchOrder): ServerOrder {
  const { name, flavor, imageId, networkIds, securityGroups, keyName, reservationId, rootId } = order;
  return {
    name,
    hostname: undefined,
    description: null,
    flavorId: flavor.id,
    imageId,
    nics: networkIds.length > 0 ? networkIds.map((networkId) => ({ networkId })) : 'default',
    securityGroups,
    keyName,
    adminPassword: undefined,
    userData: order.userData ?? null,
    metadata: {},
    tags: [],
    configDrive: false,
    autoDiskConfig: false,
    accessIpV4: '',
    accessIpV6: '',
    minCount: 1,
    maxCount: 1,
    destination: { zone: undefined, host: undefined, node: undefined, forced: false },
    groupId: undefined,
    hints: {},
    tenure: { reservationId },
    byLease: { flavor, target: { rootId, forced: false, isFirstChoice: true } },
  };
}

/** Makes and claims the server in the caller's transaction, and gives its id. A refusal spoils that transaction. */
export async function launchServer(compute: Compute, tx: Transaction, order: LaunchOrder): Promise<string> {
  const asker = { caller: order.caller, requestId: `req-${randomUUID()}` };
  return (await fulfil(compute, tx, asker, serverOrderOf(order))).firstServerId;
}

/** Throws what the launch would, short of finding a machine, and leaves nothing behind. */
export async function rehearseLaunch(compute: Compute, tx: Transaction, order: LaunchOrder): Promise<void> {
  const { servers } = await acceptOrder(compute, tx, order.caller, serverOrderOf(order));
  for (const { id } of servers) await compute.ports.release(tx, id);
}
