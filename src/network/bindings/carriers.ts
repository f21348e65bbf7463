import { type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { type NetworkTables, sql } from '../schema.ts';
import { segmentsById } from '../segments/store.ts';
import { NODE_VIF_TYPE } from './decide.ts';
import type { BindingRow } from './store.ts';

// A host carries a segment while it has a binding on it, active or not. Tunnels and switch trunks follow this.

export type Carrier = NetworkTables['segment_hosts'];

export function carriersOf(reader: Reader, segmentIds: readonly string[]): Promise<Carrier[]> {
  return runForKeys(reader, 'select * from segment_hosts where segment_id in', segmentIds);
}

function distinctCarriers(bindings: readonly BindingRow[]): Carrier[] {
  const carriers = new Map<string, Carrier>();
  for (const { segment_id, host, vif_type: vifType } of bindings) {
    // A node is no host: it has neither tunnels nor a trunk.
    if (segment_id === null || vifType === NODE_VIF_TYPE) continue;
    carriers.set(`${segment_id} ${host}`, { segment_id, host });
  }
  return [...carriers.values()];
}

/** Returns whether the host did not carry the segment before. */
async function add(tx: Transaction, { segment_id: segmentId, host }: Carrier): Promise<boolean> {
  const statement =
    'insert into segment_hosts (segment_id, host) values (?, ?) on conflict do nothing returning host';
  return (await tx.run(statement, [segmentId, host])).length > 0;
}

/** Returns whether the host had no binding left on the segment. */
async function removeIfUnused(tx: Transaction, { segment_id: segmentId, host }: Carrier): Promise<boolean> {
  const bindings = sql(tx)
    .selectFrom('port_bindings')
    .select('host')
    .where('host', '=', host)
    .where('segment_id', '=', segmentId);
  const { numDeletedRows } = await sql(tx)
    .deleteFrom('segment_hosts')
    .where('segment_id', '=', segmentId)
    .where('host', '=', host)
    .where((eb) => eb.not(eb.exists(bindings)))
    .executeTakeFirstOrThrow();
  return numDeletedRows > 0n;
}

async function tell(net: NetworkContext, tx: Transaction, carrier: Carrier, carried: boolean): Promise<void> {
  const { host } = carrier;
  const isReal = net.fleet.directory.byName(host)?.simulated !== true;
  for (const segment of await segmentsById(tx, [carrier.segment_id])) {
    // A tunnel's peers change with it, and so do the hosts that can answer DHCP on a VLAN.
    if (segment.network_type !== 'flat' && isReal) net.announce(tx, { networks: [segment.network_id] });
    await net.hooks.carrying.run(tx, { segment, host, carried });
  }
}

/** Call it once the bindings have been written. */
export async function settleCarriers(
  net: NetworkContext,
  tx: Transaction,
  removed: readonly BindingRow[],
  added: readonly BindingRow[],
): Promise<void> {
  for (const carrier of distinctCarriers(added)) {
    if (await add(tx, carrier)) await tell(net, tx, carrier, true);
  }
  for (const carrier of distinctCarriers(removed)) {
    if (await removeIfUnused(tx, carrier)) await tell(net, tx, carrier, false);
  }
}
