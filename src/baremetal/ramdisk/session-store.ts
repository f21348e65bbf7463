import type { Reader, Transaction } from '../../platform/index.ts';
import type { Node } from '../nodes/node.ts';
import { nodeOf } from '../nodes/store.ts';
import { sql } from '../schema.ts';
import type { RamdiskSessionTable } from './session-schema.ts';

export type Session = Readonly<RamdiskSessionTable>;

export function findSession(reader: Reader, nodeId: string): Promise<Session | undefined> {
  return sql(reader)
    .selectFrom('ramdisk_sessions')
    .selectAll()
    .where('node_id', '=', nodeId)
    .executeTakeFirst();
}

export async function insertSession(tx: Transaction, nodeId: string): Promise<void> {
  await sql(tx).insertInto('ramdisk_sessions').values({ node_id: nodeId }).execute();
}

/** Changes nothing, and says so, if the session has ended or got another token since it was read. */
export async function updateSession(
  tx: Transaction,
  seen: Session,
  change: Partial<Session>,
): Promise<boolean> {
  const { numUpdatedRows } = await sql(tx)
    .updateTable('ramdisk_sessions')
    .set(change)
    .where('node_id', '=', seen.node_id)
    .where('token', seen.token === null ? 'is' : '=', seen.token)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

export async function deleteSession(tx: Transaction, nodeId: string): Promise<void> {
  await sql(tx).deleteFrom('ramdisk_sessions').where('node_id', '=', nodeId).execute();
}

export async function nodeIdsWithMacs(reader: Reader, macs: readonly string[]): Promise<string[]> {
  if (macs.length === 0) return [];
  const ports = sql(reader).selectFrom('node_ports').where('address', 'in', macs);
  return (await ports.select('node_id').distinct().execute()).map((port) => port.node_id);
}

export async function expectedNodesWithoutNics(reader: Reader): Promise<Node[]> {
  const rows = await sql(reader)
    .selectFrom('ramdisk_sessions')
    .innerJoin('nodes', 'nodes.id', 'ramdisk_sessions.node_id')
    .leftJoin('node_ports', 'node_ports.node_id', 'nodes.id')
    .where('node_ports.id', 'is', null)
    .selectAll('nodes')
    .execute();
  return rows.map(nodeOf);
}
