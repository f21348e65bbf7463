import { flag, type Reader, type Transaction } from '../../../platform/index.ts';
import type { AccessSetting, SwitchPort } from '../../node-ports.ts';
import type { NetworkTables } from '../../schema.ts';

export type AccessRow = NetworkTables['access_ports'];

const THE_PORT = 'switch_name = ? and port = ?';

export function rowsOfNode(reader: Reader, nodeId: string): Promise<AccessRow[]> {
  return reader.run('select * from access_ports where node_id = ? order by switch_name, port', [nodeId]);
}

export function rowsOfSwitch(reader: Reader, switchName: string): Promise<AccessRow[]> {
  return reader.run('select * from access_ports where switch_name = ? order by port', [switchName]);
}

export function allRows(reader: Reader): Promise<AccessRow[]> {
  return reader.run('select * from access_ports order by switch_name, port', []);
}

/** Most switches read a port's name in any letter case. */
export function rowsLike(reader: Reader, { switchName, port }: SwitchPort): Promise<AccessRow[]> {
  const statement = 'select * from access_ports where switch_name = ? and lower(port) = ?';
  return reader.run(statement, [switchName, port.toLowerCase()]);
}

/** Leaves a port that another node has taken meanwhile as it is. */
export async function want(
  tx: Transaction,
  nodeId: string,
  { switchName, port, vlan }: AccessSetting,
  released: boolean,
): Promise<void> {
  const statement = `insert into access_ports (switch_name, port, node_id, vlan, confirmed, released, error)
    values (?, ?, ?, ?, 0, ?, null)
    on conflict (switch_name, port) do update set
      node_id = excluded.node_id, vlan = excluded.vlan, confirmed = 0, released = excluded.released, error = null
    where access_ports.node_id = excluded.node_id or access_ports.released = 1`;
  await tx.run(statement, [switchName, port, nodeId, vlan, flag(released)]);
}

/** Compares with what is wanted by now, which may not be what was sent. */
export async function recordShown(tx: Transaction, { switchName, port, vlan }: AccessSetting): Promise<void> {
  const isWanted = 'coalesce(vlan, 0) = ?';
  const statement = `update access_ports set
      found = 1,
      confirmed = case when ${isWanted} then 1 else 0 end,
      error = case when ${isWanted} then null else error end
    where ${THE_PORT}`;
  await tx.run(statement, [vlan ?? 0, vlan ?? 0, switchName, port]);
  await tx.run(`delete from access_ports where ${THE_PORT} and confirmed = 1 and released = 1`, [
    switchName,
    port,
  ]);
}

export async function recordError(
  tx: Transaction,
  { switchName, port }: SwitchPort,
  error: string,
): Promise<void> {
  await tx.run(`update access_ports set error = ? where ${THE_PORT}`, [error, switchName, port]);
}

export async function forgetIfReleased(tx: Transaction, { switchName, port }: SwitchPort): Promise<void> {
  await tx.run(`delete from access_ports where ${THE_PORT} and released = 1`, [switchName, port]);
}

export async function forgetUnfound(tx: Transaction, nodeId: string): Promise<void> {
  await tx.run('delete from access_ports where node_id = ? and released = 1 and found = 0', [nodeId]);
}
