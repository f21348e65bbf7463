import { reachOf } from '../../fleet/index.ts';
import { type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { binderFor } from '../bindings/bindings.ts';
import type { BindingRow } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import type { PortColumns } from '../ports/store.ts';

// A distributed router has a replica on each host of its guests. The replica's ports are inactive bindings of the
// router's interfaces, so tunnels and switch trunks follow it as they follow any port.

/** It runs after each boot, so it looks at one guest on each host and not at every port of the networks. */
async function hostsWithGuests(reader: Reader, networkIds: readonly string[]): Promise<string[]> {
  const statement = `select distinct host from network_segments as segment
    join segment_hosts as carrier on carrier.segment_id = segment.id
    where (
      select 1 from port_bindings as binding join ports on ports.id = port_id
      where binding.host = carrier.host and binding.segment_id = segment.id and role = 'guest' limit 1
    ) = 1 and segment.network_id in`;
  return (await runForKeys<{ host: string }>(reader, statement, networkIds)).map((row) => row.host);
}

/** `interfaces` are those that are bound on `home`, the router's own host. */
export async function replicaBindings(
  net: NetworkContext,
  tx: Transaction,
  interfaces: readonly PortColumns[],
  home: string | null,
): Promise<BindingRow[]> {
  if (interfaces.length < 2) return [];
  const binder = await binderFor(tx, interfaces);
  const networkIds = interfaces.map((port) => port.network_id);
  return [...new Set(await hostsWithGuests(tx, networkIds))].flatMap((name) => {
    const host = net.fleet.directory.byName(name);
    if (!host?.report.networks.dataPlane || host.simulated || name === home) return [];
    const working = binder(reachOf(host)).filter(({ failure, confined }) => failure === null && !confined);
    return working.length < 2 ? [] : working.map((binding): BindingRow => ({ ...binding, active: 0 }));
  });
}

export async function distributedRoutersOn(reader: Reader, segmentIds: readonly string[]): Promise<string[]> {
  const statement = `select distinct routers.id from routers
    join ports on router_id = routers.id
    join network_segments as segment on segment.network_id = ports.network_id
    where distributed = 1 and role = 'router' and segment.id in`;
  return (await runForKeys<{ id: string }>(reader, statement, segmentIds)).map((row) => row.id);
}
