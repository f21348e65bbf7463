import { groupBy, type Reader } from '../../platform/index.ts';
import type { Allowed } from './drivers/driver.ts';
import type { Cable, SwitchPlan } from './plan.ts';
import type { VlanState } from './schema.ts';
import * as store from './store.ts';

/** A switch port: what it should carry, and what Berth knows that it does. */
export interface Trunk extends Cable {
  /**
   * - `vacated`: the plan has moved its host to another port, so Berth takes back what it added.
   * - `unlisted`: the plan has dropped its host or its switch. Guests may still depend on it, so it is left alone.
   */
  readonly standing: 'planned' | 'vacated' | 'unlisted';
  readonly wanted: ReadonlySet<number>;
  readonly vlans: store.VlanStates;
  readonly error: string | null;
}

export function hostEnd(host: string, physicalNetwork: string | null): string {
  return `${host} ${physicalNetwork}`;
}

export function isConfirmed(state: VlanState | null | undefined): boolean {
  return state === 'added' || state === 'found';
}

export function isSettled({ wanted, vlans, error }: Trunk): boolean {
  return (
    error === null && vlans.size === wanted.size && [...wanted].every((id) => isConfirmed(vlans.get(id)))
  );
}

/** The one place that decides, from what a port has just shown, what to add, what to remove and whose a VLAN is. */
export function nextStates({ wanted, vlans }: Trunk, allowed: Allowed): store.VlanStates {
  const isBerths = (vlan: number): boolean => vlans.has(vlan) && vlans.get(vlan) !== 'found';
  const next = new Map<number, VlanState>();
  for (const vlan of wanted) {
    if (allowed === 'all' || allowed.has(vlan)) next.set(vlan, isBerths(vlan) ? 'added' : 'found');
    else next.set(vlan, 'adding');
  }
  // A port with no list has nothing to remove from.
  if (allowed === 'all') return next;
  for (const vlan of vlans.keys()) {
    if (!wanted.has(vlan) && isBerths(vlan) && allowed.has(vlan)) next.set(vlan, 'removing');
  }
  return next;
}

/** The switch's ports that are in the plan, then those that an earlier plan had. */
export async function trunksOf(reader: Reader, plan: SwitchPlan, switchName: string): Promise<Trunk[]> {
  const cables = plan.cables.filter((cable) => cable.switchName === switchName);
  const hosts = cables.map((cable) => cable.host);
  const carried = groupBy(await store.carriedVlans(reader, hosts), (row) => {
    return hostEnd(row.host, row.physical_network);
  });
  const rows = new Map((await store.recordedPorts(reader, switchName)).map((row) => [row.port, row]));
  const vlanRows = groupBy(await store.recordedVlans(reader, switchName), (row) => row.port);
  const recordOf = (port: string): Pick<Trunk, 'vlans' | 'error'> => ({
    vlans: new Map(vlanRows.get(port)?.map((row) => [row.vlan, row.state])),
    error: rows.get(port)?.error ?? null,
  });

  const trunks = cables.map((cable): Trunk => {
    const wanted = new Set(carried.get(hostEnd(cable.host, cable.physicalNetwork))?.map((row) => row.vlan));
    return { ...cable, standing: 'planned', wanted, ...recordOf(cable.port) };
  });
  for (const { port, host, physical_network: physicalNetwork } of rows.values()) {
    if (cables.some((cable) => cable.port === port)) continue;
    const moved = plan.cables.some(
      (cable) => cable.host === host && cable.physicalNetwork === physicalNetwork,
    );
    const standing = moved && plan.switches.has(switchName) ? 'vacated' : 'unlisted';
    trunks.push({ host, physicalNetwork, switchName, port, standing, wanted: new Set(), ...recordOf(port) });
  }
  return trunks;
}

export async function allTrunks(reader: Reader, plan: SwitchPlan): Promise<Trunk[]> {
  const trunks: Trunk[] = [];
  for (const name of new Set([...plan.switches.keys(), ...(await store.recordedSwitches(reader))])) {
    trunks.push(...(await trunksOf(reader, plan, name)));
  }
  return trunks;
}
