import { policy } from '../../identity/index.ts';
import { type Database, type Route, route } from '../../platform/index.ts';
import { type AccessRow, allRows } from './access/store.ts';
import type { SwitchPlan } from './plan.ts';
import { allTrunks, isConfirmed, type Trunk } from './trunk.ts';

function ascending(vlans: Iterable<number>): number[] {
  return [...vlans].sort((a, b) => a - b);
}

function trunkView(trunk: Trunk): object {
  const recorded = ascending(trunk.vlans.keys());
  return {
    switch: trunk.switchName,
    port: trunk.port,
    host: trunk.host,
    physical_network: trunk.physicalNetwork,
    standing: trunk.standing,
    wanted_vlans: ascending(trunk.wanted),
    confirmed_vlans: recorded.filter((vlan) => isConfirmed(trunk.vlans.get(vlan))),
    owned_vlans: recorded.filter((vlan) => trunk.vlans.get(vlan) !== 'found'),
    last_error: trunk.error,
  };
}

function accessView(row: AccessRow): object {
  return {
    switch: row.switch_name,
    port: row.port,
    node: row.node_id,
    wanted_vlan: row.vlan,
    confirmed: row.confirmed === 1,
    last_error: row.error,
  };
}

export function switchRoutes(db: Database, plan: SwitchPlan): Route[] {
  return [
    route({
      method: 'GET',
      path: '/berth/v1/switch-ports',
      access: policy.switchPort.read,
      async handle() {
        const trunks = await db.read((reader) => allTrunks(reader, plan));
        return { switch_ports: trunks.map(trunkView) };
      },
    }),
    route({
      method: 'GET',
      path: '/berth/v1/node-switch-ports',
      access: policy.switchPort.read,
      async handle() {
        return { node_switch_ports: (await db.read(allRows)).map(accessView) };
      },
    }),
  ];
}
