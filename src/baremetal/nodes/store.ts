import type { Selectable } from 'kysely';
import { flag, isUuid, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { type NodePortTable, sql } from '../schema.ts';
import { FLAG_COLUMNS, JSON_COLUMNS, type Node, type NodeRow } from './node.ts';

export type NodePort = Selectable<NodePortTable>;

export function nodeOf(row: NodeRow): Node {
  const node: Record<string, unknown> = { ...row };
  for (const column of JSON_COLUMNS) node[column] = JSON.parse(row[column] ?? 'null');
  for (const column of FLAG_COLUMNS) node[column] = row[column] === null ? null : row[column] === 1;
  return node as unknown as Node;
}

function columnsOf(fields: Partial<Node>): Partial<NodeRow> {
  const row: Record<string, unknown> = { ...fields };
  for (const column of JSON_COLUMNS) {
    if (fields[column]) row[column] = JSON.stringify(fields[column]);
  }
  for (const column of FLAG_COLUMNS) {
    const value = fields[column];
    if (typeof value === 'boolean') row[column] = flag(value);
  }
  return row;
}

export async function findNodeBy(
  reader: Reader,
  column: 'id' | 'name' | 'instance_uuid',
  value: string,
): Promise<Node | undefined> {
  const [row] = await reader.run<NodeRow>(`select * from nodes where ${column} = ?`, [value]);
  return row && nodeOf(row);
}

export function findNode(reader: Reader, idOrName: string): Promise<Node | undefined> {
  if (isUuid(idOrName)) return findNodeBy(reader, 'id', idOrName.toLowerCase());
  return findNodeBy(reader, 'name', idOrName);
}

/** By id. */
export async function nodesById(reader: Reader, ids: readonly string[]): Promise<Map<string, Node>> {
  const rows = await runForKeys<NodeRow>(reader, 'select * from nodes where id in', ids);
  return new Map(rows.map((row) => [row.id, nodeOf(row)]));
}

/** Oldest first, which is the order of their numbers. */
export async function allNodes(reader: Reader): Promise<(Node & { readonly number: number })[]> {
  const rows = await sql(reader).selectFrom('nodes').selectAll().orderBy('number').execute();
  return rows.map((row) => ({ ...nodeOf(row), number: row.number }));
}

export async function insertNode(tx: Transaction, node: Node): Promise<void> {
  await sql(tx)
    .insertInto('nodes')
    .values(columnsOf(node) as NodeRow)
    .execute();
}

export async function updateNode(tx: Transaction, id: string, change: Partial<Node>): Promise<void> {
  await sql(tx).updateTable('nodes').set(columnsOf(change)).where('id', '=', id).execute();
}

export async function deleteNode(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('nodes').where('id', '=', id).execute();
}

/** Oldest first. */
export function portsOfNode(reader: Reader, nodeId: string): Promise<NodePort[]> {
  return reader.run<NodePort>('select * from node_ports where node_id = ? order by number', [nodeId]);
}
