import type { Reader, Transaction } from '../../platform/index.ts';
import type { Carrier } from './carriers.ts';
import type { Side } from './node-networks.ts';

const TABLE_OF = { port: 'node_ports', group: 'node_port_groups' } as const;

export async function saveVif(
  tx: Transaction,
  { kind, id }: Carrier,
  vifId: string | null,
  now: number,
): Promise<void> {
  await tx.run(`update ${TABLE_OF[kind]} set vif_id = ?, updated_at = ? where id = ?`, [vifId, now, id]);
}

/** Those of groups come first. */
export async function vifIdsOf(reader: Reader, nodeId: string): Promise<string[]> {
  const ids: string[] = [];
  for (const table of [TABLE_OF.group, TABLE_OF.port]) {
    const statement = `select vif_id from ${table} where node_id = ? and vif_id is not null order by number`;
    for (const row of await reader.run<{ vif_id: string }>(statement, [nodeId])) ids.push(row.vif_id);
  }
  return ids;
}

export async function isKnownNic(reader: Reader, address: string): Promise<boolean> {
  return (await reader.run('select id from node_ports where address = ?', [address])).length > 0;
}

export async function sideOf(reader: Reader, nodeId: string): Promise<Side> {
  const [row] = await reader.run<{ side: Side }>('select side from node_sides where node_id = ?', [nodeId]);
  return row?.side ?? 'nowhere';
}

export async function saveSide(tx: Transaction, nodeId: string, side: Side): Promise<void> {
  if (side === 'nowhere') {
    await tx.run('delete from node_sides where node_id = ?', [nodeId]);
    return;
  }
  const statement = `insert into node_sides (node_id, side) values (?, ?)
    on conflict (node_id) do update set side = excluded.side`;
  await tx.run(statement, [nodeId, side]);
}
