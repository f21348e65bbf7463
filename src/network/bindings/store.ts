import {
  type Flag,
  insertRow,
  marksFor,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import { type NetworkTables, sql } from '../schema.ts';
import type { SegmentColumns } from '../segments/store.ts';

export type BindingRow = NetworkTables['port_bindings'];

/** A segment, and enough of where its other ports are bound to tell who may join them. */
export interface SegmentUse extends SegmentColumns {
  readonly id: string;
  readonly network_id: string;
  readonly network_up: Flag;
  /** The host that keeps the segment to itself. There is never more than one. */
  readonly confining_host: string | null;
  /** Of the hosts that tunnel it, the first and last by name. All are one host if these two are. */
  readonly first_host: string | null;
  readonly last_host: string | null;
}

/** The segments of the ports' networks, in order. Each host costs one seek in `bindings_by_segment`. */
export function segmentUses(
  reader: Reader,
  ports: readonly { readonly id: string; readonly network_id: string }[],
): Promise<SegmentUse[]> {
  const portIds = ports.map((port) => port.id);
  const networkIds = ports.map((port) => port.network_id);
  const otherHost = (confined: Flag, direction: 'asc' | 'desc'): string => `(
    select host from port_bindings where segment_id = segment.id and active = 1 and confined = ${confined}
    and port_id not in ${marksFor(portIds.length)} order by host ${direction} limit 1)`;
  const statement = `select segment.*, admin_state_up as network_up, ${otherHost(1, 'asc')} as confining_host,
    ${otherHost(0, 'asc')} as first_host, ${otherHost(0, 'desc')} as last_host
    from network_segments as segment join networks on networks.id = network_id
    where network_id in ${marksFor(networkIds.length)} order by position`;
  return reader.run(statement, [...portIds, ...portIds, ...portIds, ...networkIds]);
}

export async function insertBindings(tx: Transaction, rows: readonly BindingRow[]): Promise<void> {
  for (const row of rows) await insertRow(tx, 'port_bindings', row);
}

export async function deleteBinding(tx: Transaction, { port_id: portId, host }: BindingRow): Promise<void> {
  await tx.run('delete from port_bindings where port_id = ? and host = ?', [portId, host]);
}

export function bindingsOf(reader: Reader, portIds: readonly string[]): Promise<BindingRow[]> {
  return runForKeys(reader, 'select * from port_bindings where port_id in', portIds);
}

export async function setProfile(
  tx: Transaction,
  portId: string,
  host: string,
  profile: string,
): Promise<void> {
  await sql(tx)
    .updateTable('port_bindings')
    .set({ profile })
    .where('port_id', '=', portId)
    .where('host', '=', host)
    .execute();
}

export async function forgetWiring(tx: Transaction, portIds: readonly string[]): Promise<void> {
  await runForKeys(tx, "update ports set status = 'DOWN', wiring_fault = null where id in", portIds);
}

/** Whether the segment is in use on other hosts, leaving aside the ports that are moving to or from this one. */
export async function hasPortsElsewhere(reader: Reader, segmentId: string, host: string): Promise<boolean> {
  const statement = `select 1 as found from port_bindings as other
    where segment_id = ? and active = 1 and host != ? and not exists (
      select 1 from port_bindings as own where own.port_id = other.port_id and own.host = ?
    ) limit 1`;
  return (await reader.run(statement, [segmentId, host, host])).length > 0;
}
