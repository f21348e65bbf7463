import { batchesOf, insertRows, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { sql } from '../schema.ts';
import type { Cable } from './plan.ts';
import type { SwitchTables, VlanState } from './schema.ts';

export type VlanStates = ReadonlyMap<number, VlanState>;

export interface CarriedVlan {
  readonly host: string;
  readonly physical_network: string;
  readonly vlan: number;
}

export interface VlanSegment {
  readonly id: string;
  readonly network_id: string;
}

export function recordedPorts(reader: Reader, switchName: string): Promise<SwitchTables['trunk_ports'][]> {
  return reader.run('select * from trunk_ports where switch_name = ? order by port', [switchName]);
}

export function recordedVlans(reader: Reader, switchName: string): Promise<SwitchTables['trunk_vlans'][]> {
  return reader.run('select * from trunk_vlans where switch_name = ?', [switchName]);
}

export async function recordedSwitches(reader: Reader): Promise<string[]> {
  const rows = await sql(reader).selectFrom('trunk_ports').select('switch_name').distinct().execute();
  return rows.map((row) => row.switch_name);
}

/** The port's last error and the VLAN's state on it, as far as there are any. */
export async function findVlan(
  reader: Reader,
  { switchName, port }: Cable,
  vlan: number,
): Promise<{ error: string | null; state: VlanState | null } | undefined> {
  const statement = `
    select p.error, v.state from trunk_ports p
    left join trunk_vlans v on v.switch_name = p.switch_name and v.port = p.port and v.vlan = ?
    where p.switch_name = ? and p.port = ?`;
  return (await reader.run(statement, [vlan, switchName, port]))[0];
}

export function carriedVlans(reader: Reader, hosts: readonly string[]): Promise<CarriedVlan[]> {
  const statement = `
    select h.host, s.physical_network, s.segmentation_id as vlan
    from segment_hosts h join network_segments s on s.id = h.segment_id
    where s.network_type = 'vlan' and h.host in`;
  return runForKeys(reader, statement, [...new Set(hosts)]);
}

export async function savePort(tx: Transaction, cable: Cable, error: string | null): Promise<void> {
  const values = { host: cable.host, physical_network: cable.physicalNetwork, error };
  await sql(tx)
    .insertInto('trunk_ports')
    .values({ switch_name: cable.switchName, port: cable.port, ...values })
    .onConflict((conflict) => conflict.columns(['switch_name', 'port']).doUpdateSet(values))
    .execute();
}

export async function forgetPort(tx: Transaction, { switchName, port }: Cable): Promise<void> {
  await tx.run('delete from trunk_ports where switch_name = ? and port = ?', [switchName, port]);
}

/** Writes only what differs. */
export async function saveVlans(
  tx: Transaction,
  { switchName, port }: Cable,
  before: VlanStates,
  after: VlanStates,
): Promise<void> {
  const outdated = [...before.keys()].filter((vlan) => before.get(vlan) !== after.get(vlan));
  for (const vlans of batchesOf(outdated)) {
    await sql(tx)
      .deleteFrom('trunk_vlans')
      .where('switch_name', '=', switchName)
      .where('port', '=', port)
      .where('vlan', 'in', vlans)
      .execute();
  }
  const fresh = [...after].filter(([vlan, state]) => before.get(vlan) !== state);
  const rows = fresh.map(([vlan, state]) => [switchName, port, vlan, state]);
  await insertRows(tx, 'insert into trunk_vlans (switch_name, port, vlan, state)', rows);
}

export async function vlanSegments(
  reader: Reader,
  physicalNetwork: string,
  vlans: readonly number[],
): Promise<VlanSegment[]> {
  if (vlans.length === 0) return [];
  return sql(reader)
    .selectFrom('network_segments')
    .select(['id', 'network_id'])
    .where('network_type', '=', 'vlan')
    .where('physical_network', '=', physicalNetwork)
    .where('segmentation_id', 'in', vlans)
    .execute();
}

export async function portsBoundTo(reader: Reader, host: string, segmentIds: string[]): Promise<string[]> {
  const statement = 'select port_id from port_bindings where host = ? and segment_id in';
  const rows = await runForKeys<{ port_id: string }>(reader, statement, segmentIds, [host]);
  return rows.map((row) => row.port_id);
}
