import type { Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { updateNetwork } from '../networks/store.ts';

/** A subnet that comes, changes or goes makes a new revision of its network, and news for the hosts. */
export async function subnetsChanged(net: NetworkContext, tx: Transaction, networkId: string): Promise<void> {
  await updateNetwork(tx, net.clock, networkId, {});
  net.announce(tx, { networks: [networkId] });
}
