import path from 'node:path';
import { run } from '../../programs.ts';

/** A row, by column. Sets and maps have become arrays and objects. */
type Row = Record<string, unknown>;

export interface OvsBridge {
  readonly datapathType: string;
}

export interface OvsPort {
  readonly bridge: string | undefined;
  /** Set on the ports that the agent added. */
  readonly segmentId: string | undefined;
  /** Its VLAN columns, in the form of `vlanSettings`. */
  readonly vlan: string;
  /** Why it carries nothing. */
  readonly fault: string | undefined;
}

export interface OvsListing {
  readonly bridges: ReadonlyMap<string, OvsBridge>;
  readonly ports: ReadonlyMap<string, OvsPort>;
}

export const OWNER_KEY = 'berth-segment';

export function vsctl(...commands: (readonly string[])[]): Promise<string> {
  const dir = process.env.OVS_RUNDIR;
  const database = dir ? [`--db=unix:${path.resolve(dir, 'db.sock')}`] : [];
  const words = commands.flatMap((command) => ['--', ...command]);
  return run('ovs-vsctl', [...database, '--timeout=10', '--format=json', ...words]);
}

/** A port with no VLAN settings would be a trunk of every VLAN, so a flat network's is a trunk of none but 0. */
export function vlanSettings(vlan: number | undefined): string {
  return vlan === undefined
    ? 'vlan_mode=trunk tag=[] trunks=[0]'
    : `vlan_mode=access tag=[${vlan}] trunks=[]`;
}

function decode(cell: unknown): unknown {
  if (!Array.isArray(cell)) return cell;
  const [kind, value] = cell;
  if (kind === 'set') return value.map(decode);
  return kind === 'map' ? Object.fromEntries(value) : value;
}

function rowsOf(table: string): Row[] {
  const { headings, data }: { headings: string[]; data: unknown[][] } = JSON.parse(table);
  return data.map((cells) => Object.fromEntries(headings.map((heading, i) => [heading, decode(cells[i])])));
}

function faultOf(row: Row | undefined): string | undefined {
  if (Number(row?.ofport) > 0) return undefined;
  return String(row?.error ?? '') || 'ovs-vswitchd has not opened it';
}

export async function listOvs(): Promise<OvsListing> {
  const output = await vsctl(
    ['--columns=name,ports,datapath_type', 'list', 'Bridge'],
    ['--columns=_uuid,name,vlan_mode,tag,trunks,external_ids', 'list', 'Port'],
    ['--columns=name,ofport,error', 'list', 'Interface'],
  );
  const [bridges = [], ports = [], interfaces = []] = output.trim().split('\n').map(rowsOf);
  const bridgeOf = new Map(bridges.flatMap((row) => [row.ports].flat().map((id) => [id, String(row.name)])));
  const interfaceOf = new Map(interfaces.map((row) => [row.name, row]));
  const portOf = (row: Row): OvsPort => ({
    bridge: bridgeOf.get(row._uuid),
    segmentId: (row.external_ids as Record<string, string>)[OWNER_KEY],
    vlan: `vlan_mode=${row.vlan_mode} tag=[${row.tag}] trunks=[${row.trunks}]`,
    fault: faultOf(interfaceOf.get(row.name)),
  });
  return {
    bridges: new Map(
      bridges.map((row) => [String(row.name), { datapathType: String(row.datapath_type) || 'system' }]),
    ),
    ports: new Map(ports.map((row) => [String(row.name), portOf(row)])),
  };
}
