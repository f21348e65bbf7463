import { flag, type Transaction } from '../../platform/index.ts';
import { segmentOf } from '../segments/store.ts';
import type { BindingHost } from '../server-ports.ts';
import { type BindingRow, deleteBindings, insertBindings, type SegmentUse, segmentUses } from './store.ts';

interface PortToBind {
  readonly id: string;
  readonly network_id: string;
}

export type FindLiveHost = (name: string) => BindingHost | undefined;

/** The bindings that some ports would get on a host, failed ones included. */
export type Binder = (host: BindingHost) => BindingRow[];

/** Why the host cannot carry the segment. The text names no host, so that a scheduler can tally it. */
function obstacle(use: SegmentUse, host: BindingHost): string | undefined {
  const { physical, overlay } = host.networks;
  const segment = segmentOf(use);
  if (segment.type === 'flat') {
    if (physical === 'any' || physical.includes(segment.physicalNetwork)) return undefined;
    return `not connected to the physical network of network ${use.network_id}`;
  }
  const isAnother = (name: string | null): boolean => name !== null && name !== host.name;
  if (isAnother(use.confining_host)) {
    return `network ${use.network_id} is in use on another host, which has no tunnel`;
  }
  if (overlay === 'local' && (isAnother(use.first_host) || isAnother(use.last_host))) {
    return `no tunnel to the other hosts that use network ${use.network_id}`;
  }
  return undefined;
}

function failedBinding(portId: string, host: string, failure: string): BindingRow {
  const vif_type = 'binding_failed';
  return { port_id: portId, host, active: 1, vif_type, segment_id: null, confined: 0, failure };
}

/** Decides how one port is plugged in on one host: on the first segment that the host can carry. */
function bindPort(port: PortToBind, uses: readonly SegmentUse[], host: BindingHost): BindingRow {
  const obstacles: string[] = [];
  for (const use of uses.filter((each) => each.network_id === port.network_id)) {
    const reason = obstacle(use, host);
    if (reason !== undefined) {
      obstacles.push(reason);
      continue;
    }
    return {
      port_id: port.id,
      host: host.name,
      active: 1,
      vif_type: 'bridge',
      segment_id: use.id,
      confined: flag(use.network_type === 'vxlan' && host.networks.overlay === 'local'),
      failure: null,
    };
  }
  return failedBinding(port.id, host.name, obstacles.join('; '));
}

/**
 * Locks the ports' networks, so that the binder stays right until the transaction binds other ports on them.
 * The ports' own bindings are no obstacle, as new ones replace them.
 */
export async function binderFor(tx: Transaction, ports: readonly PortToBind[]): Promise<Binder> {
  const networkIds = ports.map((port) => port.network_id);
  await tx.lock('network', networkIds);
  const uses = ports.length > 0 ? await segmentUses(tx, ports) : [];
  return (host) => ports.map((port) => bindPort(port, uses, host));
}

export async function replaceBindings(tx: Transaction, bindings: readonly BindingRow[]): Promise<void> {
  const portIds = bindings.map((binding) => binding.port_id);
  await deleteBindings(tx, portIds);
  await insertBindings(tx, bindings);
}

/** Binds by hand. What cannot work is recorded as a failed binding, as is Neutron's way. */
export async function bindToNamedHost(
  tx: Transaction,
  port: PortToBind,
  name: string,
  findLiveHost: FindLiveHost,
): Promise<void> {
  const binder = await binderFor(tx, [port]);
  const host = findLiveHost(name);
  await replaceBindings(
    tx,
    host ? binder(host) : [failedBinding(port.id, name, 'no live agent has that host name')],
  );
}
