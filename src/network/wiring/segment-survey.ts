import type { Host } from '../../fleet/index.ts';
import { groupBy, type Reader } from '../../platform/index.ts';
import type { HostSegment } from '../../protocol/index.ts';
import { carriersOf } from '../bindings/carriers.ts';
import { hasPortsElsewhere } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import { subnetsOn } from '../subnets/store.ts';
import type { Switches } from '../switches/index.ts';
import { segmentItem } from './items.ts';
import { segmentFacts } from './store.ts';

export interface SurveyedSegments {
  readonly items: ReadonlyMap<string, HostSegment>;
  /** Why the segment gives the host's ports no connectivity, whatever the host does. */
  obstacle(host: Host, segmentId: string): Promise<string | undefined>;
}

/** Only a real host has a use for peers. */
export async function surveySegments(
  { fleet }: NetworkContext,
  switches: Switches,
  reader: Reader,
  { ids, withPeers }: { readonly ids: readonly string[]; readonly withPeers: boolean },
): Promise<SurveyedSegments> {
  const rows = await segmentFacts(reader, ids);
  const networkIds = rows.map((row) => row.network_id);
  const subnets = groupBy(await subnetsOn(reader, networkIds), (row) => row.network_id);
  const tunnelIds = rows.filter((row) => withPeers && row.network_type === 'vxlan').map((row) => row.id);
  const carriers = groupBy(await carriersOf(reader, tunnelIds), (row) => row.segment_id);
  const hostsOf = (id: string): string[] => carriers.get(id)?.map((row) => row.host) ?? [];

  const items = new Map<string, HostSegment>();
  for (const row of rows) {
    items.set(row.id, segmentItem(fleet, row, subnets.get(row.network_id) ?? [], hostsOf(row.id)));
  }
  const rowsById = new Map(rows.map((row) => [row.id, row]));
  return {
    items,
    async obstacle({ name, report }, segmentId) {
      const isShared =
        report.networks.overlay === 'local' && hostsOf(segmentId).some((other) => other !== name);
      if (isShared && (await hasPortsElsewhere(reader, segmentId, name))) {
        return 'this host has no tunnel to the others that use the network';
      }
      const row = rowsById.get(segmentId);
      return row && switches.obstacle(reader, name, row);
    },
  };
}
