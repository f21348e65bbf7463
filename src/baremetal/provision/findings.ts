import { randomUUID } from 'node:crypto';
import { conflict, flag, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node, NodeChange } from '../nodes/node.ts';
import type { Findings } from '../ramdisk/ramdisk.ts';
import { sql } from '../schema.ts';

/** Adds the NICs that are new. Those that the operator entered stay as they are. */
export async function recordFindings(
  { clock }: Baremetal,
  tx: Transaction,
  node: Node,
  { properties, nics }: Findings,
): Promise<NodeChange> {
  for (const { address, pxeEnabled } of nics) {
    await tx.lock('node-name', address);
    const known = sql(tx).selectFrom('node_ports').select('node_id').where('address', '=', address);
    const holderId = (await known.executeTakeFirst())?.node_id;
    if (holderId === node.id) continue;
    if (holderId !== undefined)
      throw conflict(`It has the MAC address ${address}, as node ${holderId} does.`);
    const port = {
      id: randomUUID(),
      node_id: node.id,
      address,
      pxe_enabled: flag(pxeEnabled),
      local_link_connection: '{}',
      extra: '{}',
      created_at: clock.now(),
    };
    await sql(tx).insertInto('node_ports').values(port).execute();
  }
  return { properties: { ...node.properties, ...properties } };
}
