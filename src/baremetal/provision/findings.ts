import { randomUUID } from 'node:crypto';
import { conflict, flag, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node, NodeChange } from '../nodes/node.ts';
import type { Findings } from '../ramdisk/ramdisk.ts';
import { sql } from '../schema.ts';

/** A port that the operator entered stays as it is. */
async function addBootPort(
  { clock }: Baremetal,
  tx: Transaction,
  node: Node,
  address: string,
): Promise<void> {
  await tx.lock('node-name', address);
  const known = sql(tx).selectFrom('node_ports').select('node_id').where('address', '=', address);
  const holderId = (await known.executeTakeFirst())?.node_id;
  if (holderId === node.id) return;
  if (holderId !== undefined) throw conflict(`It has the MAC address ${address}, as node ${holderId} does.`);
  const port = {
    id: randomUUID(),
    node_id: node.id,
    address,
    pxe_enabled: flag(true),
    local_link_connection: '{}',
    extra: '{}',
    created_at: clock.now(),
  };
  await sql(tx).insertInto('node_ports').values(port).execute();
}

export async function recordFindings(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  { properties, bootMac }: Findings,
): Promise<NodeChange> {
  if (bootMac !== undefined) await addBootPort(bm, tx, node, bootMac);
  return { properties: { ...node.properties, ...properties } };
}
