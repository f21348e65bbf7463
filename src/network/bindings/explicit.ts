import {
  ApiError,
  badRequest,
  conflict,
  flag,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { refuseIfHeld } from '../ports/changes.ts';
import { SERVER_OWNER_PREFIX } from '../ports/lifecycle.ts';
import { getPort, type PortRow, updatePorts } from '../ports/store.ts';
import { decideByName, swapBindings } from './bindings.ts';
import { type BindingRow, bindingsOf } from './store.ts';

// A port's bindings one by one, so that a move can prepare its target while its source still carries the traffic.

/** Manila's shares move as servers do. */
const MOVABLE_OWNERS = [SERVER_OWNER_PREFIX, 'manila:'];

export interface BoundPort {
  readonly port: PortRow;
  readonly bindings: readonly BindingRow[];
}

export async function loadBindings(reader: Reader, portId: string): Promise<BoundPort> {
  const port = await getPort(reader, 'operator', portId);
  if (!MOVABLE_OWNERS.some((prefix) => port.device_owner.startsWith(prefix))) {
    const prefixes = MOVABLE_OWNERS.map((prefix) => `'${prefix}'`).join(' or ');
    throw badRequest(`Invalid port ${portId}. Its device_owner must start with ${prefixes}.`);
  }
  return { port, bindings: await bindingsOf(reader, [portId]) };
}

export async function lockBindings(tx: Transaction, portId: string): Promise<BoundPort> {
  await tx.lock('network', (await getPort(tx, 'operator', portId)).network_id);
  return loadBindings(tx, portId);
}

export function bindingOn({ port, bindings }: BoundPort, host: string): BindingRow {
  const binding = bindings.find((candidate) => candidate.host === host);
  if (binding) return binding;
  throw notFound(`Binding for port ${port.id} for host ${host} could not be found.`, 'PortBindingNotFound');
}

/** Unlike `binding:host_id`, these calls store no failed binding. */
async function decide(
  net: NetworkContext,
  tx: Transaction,
  port: PortRow,
  host: string,
): Promise<BindingRow> {
  const binding = await decideByName(net, tx, port, host);
  if (binding.failure === null) return binding;
  const message = `Binding for port ${port.id} on host ${host} could not be created or updated`;
  throw new ApiError(500, `${message}: ${binding.failure}.`, 'PortBindingError');
}

async function store(
  net: NetworkContext,
  tx: Transaction,
  port: PortRow,
  removed: readonly BindingRow[],
  added: readonly BindingRow[],
): Promise<void> {
  const changesPort = [...removed, ...added].some((binding) => binding.active);
  // The guest would be left on a host that no longer has its port.
  if (changesPort) refuseIfHeld(port, 'have its active binding changed');
  if (port.node_id !== null) refuseIfHeld(port, 'be bound to a host');
  await swapBindings(net, tx, removed, added);
  if (changesPort) await updatePorts(net, tx, [port.id], {});
}

/** It is active if no other is. */
export async function addBinding(
  net: NetworkContext,
  tx: Transaction,
  { port, bindings }: BoundPort,
  host: string,
  profile: object,
): Promise<BindingRow> {
  if (bindings.some((binding) => binding.host === host)) {
    throw conflict(`Binding for port ${port.id} on host ${host} already exists.`, 'PortBindingAlreadyExists');
  }
  const active = flag(!bindings.some((binding) => binding.active));
  const binding = { ...(await decide(net, tx, port, host)), active, profile: JSON.stringify(profile) };
  await store(net, tx, port, [], [binding]);
  return binding;
}

/** Runs the mechanism drivers again. */
export async function updateBinding(
  net: NetworkContext,
  tx: Transaction,
  bound: BoundPort,
  host: string,
  profile: object | undefined,
): Promise<BindingRow> {
  const old = bindingOn(bound, host);
  const decided = await decide(net, tx, bound.port, host);
  const binding = {
    ...decided,
    active: old.active,
    profile: profile ? JSON.stringify(profile) : old.profile,
  };
  await store(net, tx, bound.port, [old], [binding]);
  return binding;
}

/** The binding that was active stays, inactive and unbound, until the caller deletes it. */
export async function activateBinding(
  net: NetworkContext,
  tx: Transaction,
  bound: BoundPort,
  host: string,
): Promise<BindingRow> {
  const { port, bindings } = bound;
  const prepared = bindingOn(bound, host);
  if (prepared.active) {
    throw conflict(
      `Binding for port ${port.id} on host ${host} is already active.`,
      'PortBindingAlreadyActive',
    );
  }
  // The host may have gone since the binding was prepared.
  const binding = { ...(await decide(net, tx, port, host)), profile: prepared.profile };
  const former = bindings.filter((other) => other.active);
  const retired = former.map((other): BindingRow => {
    return {
      ...other,
      active: 0,
      vif_type: 'unbound',
      vif_details: '{}',
      segment_id: null,
      confined: 0,
      failure: null,
    };
  });
  await store(net, tx, port, [...former, prepared], [...retired, binding]);
  return binding;
}

export function removeBinding(
  net: NetworkContext,
  tx: Transaction,
  bound: BoundPort,
  host: string,
): Promise<void> {
  return store(net, tx, bound.port, [bindingOn(bound, host)], []);
}
