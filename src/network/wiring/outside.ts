import { groupBy, type Reader } from '../../platform/index.ts';
import { carriersOf } from '../bindings/carriers.ts';
import { plugFor } from '../bindings/decide.ts';
import { segmentOf, segmentsOn } from '../segments/store.ts';
import type { HostView } from './host-view.ts';

/** The host that answers DHCP for a network's unbound ports, such as those of machines that Berth does not run. */
export interface DhcpPost {
  readonly view: HostView;
  readonly segmentId: string;
}

/** By network id. */
export type DhcpPosts = ReadonlyMap<string, DhcpPost>;

function isGateway({ view }: DhcpPost): boolean {
  return view.host.report.networks.dataPlane?.gateway === true;
}

/**
 * A post stays where it is for as long as it can. A host qualifies for a VLAN only while it has a binding on it,
 * since only then does its switch port carry it.
 */
export async function choosePosts(
  reader: Reader,
  views: readonly HostView[],
  current: DhcpPosts,
  networkIds: readonly string[],
): Promise<DhcpPosts> {
  if (networkIds.length === 0) return current;
  const segments = (await segmentsOn(reader, networkIds)).filter((row) => row.network_type !== 'vxlan');
  const vlanIds = segments.filter((row) => row.network_type === 'vlan').map((row) => row.id);
  const carriers = new Set((await carriersOf(reader, vlanIds)).map((row) => `${row.segment_id} ${row.host}`));
  const segmentsByNetwork = groupBy(segments, (row) => row.network_id);

  const posts = new Map(current);
  for (const networkId of networkIds) {
    const candidates = (segmentsByNetwork.get(networkId) ?? []).flatMap((row) => {
      return views
        .filter(({ host }) => row.network_type === 'flat' || carriers.has(`${row.id} ${host.name}`))
        .filter(({ host }) => plugFor(host.report.networks, segmentOf(row)) !== undefined)
        .map((view) => ({ view, segmentId: row.id }));
    });
    const held = current.get(networkId);
    if (candidates.some(({ view, segmentId }) => view === held?.view && segmentId === held.segmentId))
      continue;
    const post = candidates.find(isGateway) ?? candidates[0];
    if (post) posts.set(networkId, post);
    else posts.delete(networkId);
  }
  return posts;
}
