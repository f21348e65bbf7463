import type { Reader, Transaction } from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import { type NetworkTables, sql } from '../schema.ts';

type SegmentRow = NetworkTables['network_segments'];
export type SegmentColumns = Pick<SegmentRow, 'network_type' | 'physical_network' | 'segmentation_id'>;

export function segmentOf(row: SegmentColumns): Segment {
  if (row.network_type === 'vxlan') return { type: 'vxlan', id: Number(row.segmentation_id) };
  return { type: 'flat', physicalNetwork: String(row.physical_network) };
}

export function columnsOf(segment: Segment): SegmentColumns {
  return {
    network_type: segment.type,
    physical_network: segment.type === 'flat' ? segment.physicalNetwork : null,
    segmentation_id: segment.type === 'vxlan' ? segment.id : null,
  };
}

export async function insertSegment(tx: Transaction, row: SegmentRow): Promise<void> {
  await sql(tx).insertInto('network_segments').values(row).execute();
}

export async function hasFlatSegment(reader: Reader, physicalNetwork: string): Promise<boolean> {
  const row = await sql(reader)
    .selectFrom('network_segments')
    .select('id')
    .where('network_type', '=', 'flat')
    .where('physical_network', '=', physicalNetwork)
    .executeTakeFirst();
  return row !== undefined;
}
