import { type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type SegmentRow = NetworkTables['network_segments'];
export type SegmentColumns = Pick<SegmentRow, 'network_type' | 'physical_network' | 'segmentation_id'>;

export function segmentOf(row: SegmentColumns): Segment {
  const [physicalNetwork, id] = [String(row.physical_network), Number(row.segmentation_id)];
  if (row.network_type === 'vxlan') return { type: 'vxlan', id };
  return row.network_type === 'vlan'
    ? { type: 'vlan', physicalNetwork, id }
    : { type: 'flat', physicalNetwork };
}

export function columnsOf(segment: Segment): SegmentColumns {
  return {
    network_type: segment.type,
    physical_network: segment.type === 'vxlan' ? null : segment.physicalNetwork,
    segmentation_id: segment.type === 'flat' ? null : segment.id,
  };
}

export async function insertSegment(tx: Transaction, row: SegmentRow): Promise<void> {
  await sql(tx).insertInto('network_segments').values(row).execute();
}

/** Each network's segments come in their order. */
export async function segmentsOn(reader: Reader, networkIds: readonly string[]): Promise<SegmentRow[]> {
  const statement = 'select * from network_segments where network_id in';
  const rows = await runForKeys<SegmentRow>(reader, statement, networkIds);
  return rows.sort((a, b) => a.position - b.position);
}

export function segmentsById(reader: Reader, ids: readonly string[]): Promise<SegmentRow[]> {
  return runForKeys(reader, 'select * from network_segments where id in', ids);
}

export async function hasSegment(
  reader: Reader,
  type: 'flat' | 'vlan',
  physicalNetwork: string,
): Promise<boolean> {
  const row = await sql(reader)
    .selectFrom('network_segments')
    .select('id')
    .where('network_type', '=', type)
    .where('physical_network', '=', physicalNetwork)
    .limit(1)
    .executeTakeFirst();
  return row !== undefined;
}
