import { isDeepStrictEqual } from 'node:util';
import { type Flag, flag, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { decideByName, swapBindings } from '../bindings/bindings.ts';
import { carriersOf } from '../bindings/carriers.ts';
import type { PortToBind } from '../bindings/decide.ts';
import { bindingsOf } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import { updatePorts } from '../ports/store.ts';
import { sql } from '../schema.ts';
import { replug } from './replug.ts';

// What must be decided again when a host has connected, has changed its report or has been deleted.

type HandBoundPort = PortToBind & { readonly host: string };

interface Tunnel {
  readonly segment_id: string;
  readonly network_id: string;
  readonly host: string;
}

const HAND_BOUND = `select id, network_id, admin_state_up, port_security_enabled, vnic_type, host
  from port_bindings join ports on id = port_id where role = 'guest' and node_id is null and vif_type != 'unbound'`;

/** Failed bindings on the hosts that are there, and all bindings on those that are not. */
async function portsInDoubt(
  net: NetworkContext,
  reader: Reader,
  names: readonly string[],
): Promise<HandBoundPort[]> {
  const gone = names.filter((name) => !net.fleet.directory.byName(name));
  const live = names.filter((name) => net.fleet.findLiveHost(name));
  return [
    ...(await runForKeys<HandBoundPort>(reader, `${HAND_BOUND} and host in`, gone)),
    ...(await runForKeys<HandBoundPort>(reader, `${HAND_BOUND} and failure is not null and host in`, live)),
  ];
}

async function bindAgain(net: NetworkContext, tx: Transaction, names: readonly string[]): Promise<void> {
  const networkIds = new Set((await portsInDoubt(net, tx, names)).map((port) => port.network_id));
  await tx.lock('network', [...networkIds]);
  for (const port of await portsInDoubt(net, tx, names)) {
    const old = (await bindingsOf(tx, [port.id])).find((binding) => binding.host === port.host);
    if (!old || !networkIds.has(port.network_id)) continue;
    const decided = await decideByName(net, tx, port, port.host);
    const binding = { ...decided, active: old.active, profile: old.profile };
    if (isDeepStrictEqual(binding, { ...old })) continue;
    await swapBindings(net, tx, [old], [binding]);
    await updatePorts(net, tx, [port.id], {});
  }
}

function tunnelsOf(reader: Reader, names: readonly string[]): Promise<Tunnel[]> {
  const statement = `select segment_id, network_id, host from segment_hosts
    join network_segments on id = segment_id where network_type = 'vxlan' and host in`;
  return runForKeys(reader, statement, names);
}

async function isConfining(
  net: NetworkContext,
  tx: Transaction,
  { segment_id, host }: Tunnel,
): Promise<Flag> {
  if (net.fleet.directory.byName(host)?.report.networks.overlay !== 'local') return 0;
  return flag((await carriersOf(tx, [segment_id])).length === 1);
}

/** A host may have gained, lost or moved its tunnel. */
async function settleTunnels(
  net: NetworkContext,
  tx: Transaction,
  tunnels: readonly Tunnel[],
): Promise<void> {
  const networkIds = tunnels.map((tunnel) => tunnel.network_id);
  await tx.lock('network', networkIds);
  for (const tunnel of tunnels) {
    const confined = await isConfining(net, tx, tunnel);
    await sql(tx)
      .updateTable('port_bindings')
      .set({ confined })
      .where('host', '=', tunnel.host)
      .where('segment_id', '=', tunnel.segment_id)
      .where('confined', '!=', confined)
      .execute();
  }
  net.announce(tx, { networks: networkIds });
}

/** The hosts on which the tunnels' networks have failed to bind, perhaps for want of these tunnels. */
async function hostsLeftOut(reader: Reader, tunnels: readonly Tunnel[]): Promise<string[]> {
  const statement = `select distinct host from port_bindings join ports on id = port_id
    where failure is not null and network_id in`;
  const networkIds = tunnels.map((tunnel) => tunnel.network_id);
  return (await runForKeys<{ host: string }>(reader, statement, networkIds)).map((row) => row.host);
}

export async function reviewHosts(net: NetworkContext, changed: readonly string[]): Promise<void> {
  const { db, fleet } = net;
  const real = changed.filter((name) => fleet.directory.byName(name)?.simulated === false);
  const tunnels = await db.read((reader) => tunnelsOf(reader, real));
  if (tunnels.length > 0) await db.write((tx) => settleTunnels(net, tx, tunnels));
  await replug(net, changed);
  const names = [...new Set([...changed, ...(await db.read((reader) => hostsLeftOut(reader, tunnels)))])];
  await db.write((tx) => bindAgain(net, tx, names));
  await db.write((tx) => net.hooks.hostsChanged.run(tx, names));
}

/** Those that carry a segment but were deleted, as when a crash came before their review. */
export async function unreviewedHosts(net: NetworkContext): Promise<string[]> {
  const rows = await net.db.read((reader) => {
    return sql(reader).selectFrom('segment_hosts').select('host').distinct().execute();
  });
  return rows.map((row) => row.host).filter((name) => !net.fleet.directory.byName(name));
}
