import { badRequest, type Reader } from '../../platform/index.ts';
import { searchNodes } from '../nodes/search.ts';
import type { Chassis } from './store.ts';

export async function refuseIfHasNodes(reader: Reader, { id }: Chassis): Promise<void> {
  const nodes = await searchNodes(
    reader,
    undefined,
    { chassis_id: id },
    { limit: 1, marker: undefined, sort: [] },
  );
  if (nodes.items.length > 0) throw badRequest(`Chassis ${id} cannot be deleted, because it contains nodes.`);
}
