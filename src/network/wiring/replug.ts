import { batchesOf, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { type Plug, plugFor } from '../bindings/decide.ts';
import type { NetworkContext } from '../context.ts';
import { updatePorts } from '../ports/store.ts';
import { sql } from '../schema.ts';
import { type SegmentColumns, segmentOf } from '../segments/store.ts';

// An agent that was upgraded, or given other bridges, plugs its ports in anew. Their bindings have to say so.

interface Place {
  readonly host: string;
  readonly segment_id: string;
  readonly network_id: string;
}

const PLUGS = `select distinct host, segment_id, network_id, vif_type, vif_details,
  network_type, physical_network, segmentation_id
  from port_bindings join network_segments on id = segment_id where host in`;

/** A binding that its host can no longer carry stays, and the agent reports the fault. */
async function outdatedPlaces(
  { fleet }: NetworkContext,
  reader: Reader,
  names: readonly string[],
): Promise<(Place & { readonly plug: Plug })[]> {
  const rows = await runForKeys<Place & Plug & SegmentColumns>(reader, PLUGS, names);
  return rows.flatMap((row) => {
    const host = fleet.directory.byName(row.host);
    const plug = host && plugFor(host.report.networks, segmentOf(row));
    if (!plug || (plug.vif_type === row.vif_type && plug.vif_details === row.vif_details)) return [];
    return [{ ...row, plug }];
  });
}

async function replugPlace(net: NetworkContext, tx: Transaction, place: Place, plug: Plug): Promise<void> {
  const rows = await sql(tx)
    .updateTable('port_bindings')
    .set(plug)
    .where('host', '=', place.host)
    .where('segment_id', '=', place.segment_id)
    .returning('port_id')
    .execute();
  for (const portIds of batchesOf(rows.map((row) => row.port_id))) await updatePorts(net, tx, portIds, {});
}

export async function replug(net: NetworkContext, names: readonly string[]): Promise<void> {
  const places = await net.db.read((reader) => outdatedPlaces(net, reader, names));
  if (places.length === 0) return;
  const networkIds = places.map((place) => place.network_id);
  await net.db.write(async (tx) => {
    await tx.lock('network', networkIds);
    for (const place of places) await replugPlace(net, tx, place, place.plug);
  });
}
