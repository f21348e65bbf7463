import { conflict, type Reader } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { hasNodePorts } from '../nodes/store.ts';
import { refuseIfHeld } from '../ports/changes.ts';
import type { PortColumns } from '../ports/store.ts';
import type { SegmentRow } from '../segments/store.ts';
import { carriersOf } from './carriers.ts';
import { canFilter } from './decide.ts';
import { bindingsOf } from './store.ts';

// An agent with no data plane lets everything through, so no port on its host may come to read as protected.
// Nor may a port on a bare-metal node read as disabled.

type Protection = Pick<PortColumns, 'admin_state_up' | 'port_security_enabled'>;

function includesOlder({ fleet }: NetworkContext, places: readonly { host: string }[]): boolean {
  return places.some((place) => {
    const host = fleet.directory.byName(place.host);
    return host !== undefined && !canFilter(host.report.networks);
  });
}

/** Completes "it cannot ...". */
function gainOf(before: Protection, after: Protection): string | undefined {
  if (after.port_security_enabled && !before.port_security_enabled) return 'have port security';
  return before.admin_state_up && !after.admin_state_up ? 'be disabled' : undefined;
}

export async function checkHostsEnforce(
  net: NetworkContext,
  reader: Reader,
  port: PortColumns,
  wanted: Protection,
): Promise<void> {
  if (port.node_id !== null && !wanted.admin_state_up) refuseIfHeld(port, 'be disabled');
  const gain = gainOf(port, wanted);
  if (gain === undefined) return;
  const working = (await bindingsOf(reader, [port.id])).filter((binding) => binding.segment_id !== null);
  if (!includesOlder(net, working)) return;
  const reason = 'It is bound to a host whose agent is too old to enforce it.';
  throw conflict(`Port ${port.id} cannot ${gain}. ${reason}`, 'PortBound');
}

export async function checkHostsDisable(
  net: NetworkContext,
  reader: Reader,
  network: { readonly id: string; readonly segments: readonly SegmentRow[] },
): Promise<void> {
  if (await hasNodePorts(reader, network.id)) {
    const reason = 'It has a port on a bare-metal node, where nothing would enforce it.';
    throw conflict(`Network ${network.id} cannot be disabled. ${reason}`, 'NetworkInUse');
  }
  const segmentIds = network.segments.map((segment) => segment.id);
  if (!includesOlder(net, await carriersOf(reader, segmentIds))) return;
  const reason = 'It has a port on a host whose agent is too old to enforce it.';
  throw conflict(`Network ${network.id} cannot be disabled. ${reason}`, 'NetworkInUse');
}
