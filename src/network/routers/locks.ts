import { policy } from '../../identity/index.ts';
import { authorize, type Caller, type Transaction } from '../../platform/index.ts';
import { ownerOf, viewerOf } from '../resource/standard.ts';
import { getRouter, portsOfRouters, type RouterRow } from './store.ts';

// Whoever changes a router holds the locks of all its networks. So the lock of any one of them keeps the router's
// ports, floating IPs and host from being changed through the router.

/** It sorts before every id. */
const GATEWAY_HOSTS = '#gateway-hosts';

/** Waits for the routers that are being placed by older knowledge of the hosts. */
export function lockGatewayHosts(tx: Transaction): Promise<void> {
  return tx.lock('network', GATEWAY_HOSTS);
}

/** Locks the routers, the networks that they are on, and those that they are about to join. */
export async function lockRouters(
  tx: Transaction,
  ids: readonly string[],
  joining: readonly string[] = [],
): Promise<void> {
  const networkIds = async (): Promise<string[]> => {
    return (await portsOfRouters(tx, ids)).map((port) => port.network_id);
  };
  await tx.lock('network', GATEWAY_HOSTS, 'shared');
  await tx.lock('network', [...ids, ...joining, ...(await networkIds())]);
  // A router may have joined another while this waited.
  await tx.lock('network', await networkIds());
}

export async function checkWritable(tx: Transaction, caller: Caller, id: string): Promise<RouterRow> {
  const router = await getRouter(tx, viewerOf(caller, policy.router.read), id);
  authorize(caller, policy.router.write, ownerOf(router));
  return router;
}

export async function lockForWrite(
  tx: Transaction,
  caller: Caller,
  id: string,
  joining: readonly string[] = [],
): Promise<RouterRow> {
  await checkWritable(tx, caller, id);
  await lockRouters(tx, [id], joining);
  return getRouter(tx, 'operator', id);
}
