import type { Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import * as store from './store.ts';
import { isConfirmed, type Trunk } from './trunk.ts';

export interface Revision extends Pick<Trunk, 'vlans' | 'error'> {
  readonly trunk: Trunk;
}

/** The VLANs that have, or had, an obstacle. */
function vlansInDoubt({ trunk, vlans }: Revision): number[] {
  if (trunk.standing !== 'planned') return [];
  const known = new Set([...trunk.wanted, ...trunk.vlans.keys()]);
  return [...known].filter((vlan) => !isConfirmed(trunk.vlans.get(vlan)) || !isConfirmed(vlans.get(vlan)));
}

async function announce(net: NetworkContext, tx: Transaction, revisions: readonly Revision[]): Promise<void> {
  const concerned: { host: string; segments: store.VlanSegment[] }[] = [];
  for (const revision of revisions) {
    const { host, physicalNetwork } = revision.trunk;
    concerned.push({ host, segments: await store.vlanSegments(tx, physicalNetwork, vlansInDoubt(revision)) });
  }
  // Without the lock, a port that is being bound could be sent the old obstacle, and be missed here.
  const networkIds = concerned.flatMap(({ segments }) => segments.map((segment) => segment.network_id));
  await tx.lock('network', [...new Set(networkIds)], 'shared');
  for (const { host, segments } of concerned) {
    const segmentIds = segments.map((segment) => segment.id);
    const ports = await store.portsBoundTo(tx, host, segmentIds);
    if (ports.length > 0) net.announce(tx, { ports });
  }
}

/** Every write of what Berth knows about a switch port passes through here, so that hosts hear of it. */
export async function revise(
  net: NetworkContext,
  tx: Transaction,
  revisions: readonly Revision[],
): Promise<void> {
  for (const { trunk, vlans, error } of revisions) {
    if (trunk.standing !== 'planned' && vlans.size === 0) {
      await store.forgetPort(tx, trunk);
      continue;
    }
    await store.savePort(tx, trunk, error);
    await store.saveVlans(tx, trunk, trunk.vlans, vlans);
  }
  await announce(net, tx, revisions);
}
