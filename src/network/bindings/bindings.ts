import type { Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { BindingNic } from '../node-ports.ts';
import type { BindingHost } from '../server-ports.ts';
import { settleCarriers } from './carriers.ts';
import { decideBinding, failedBinding, type PortToBind } from './decide.ts';
import * as store from './store.ts';

/** The active bindings that some ports would get on a host, failed ones included. */
export type Binder = (host: BindingHost | BindingNic) => store.BindingRow[];

export const NO_LIVE_AGENT = 'no live agent has that host name';

/**
 * Locks the ports' networks, so that the binder stays right until the transaction binds other ports on them.
 * The ports' own bindings are no obstacle, as new ones replace them.
 */
export async function binderFor(tx: Transaction, ports: readonly PortToBind[]): Promise<Binder> {
  const networkIds = ports.map((port) => port.network_id);
  await tx.lock('network', networkIds);
  const uses = ports.length > 0 ? await store.segmentUses(tx, ports) : [];
  return (host) => ports.map((port) => decideBinding(port, uses, host));
}

export function firstFailure(bindings: readonly store.BindingRow[]): string | undefined {
  return bindings.find((binding) => binding.failure !== null)?.failure ?? undefined;
}

/** Every write of a binding passes through here, under the lock of its network. */
export async function swapBindings(
  net: NetworkContext,
  tx: Transaction,
  removed: readonly store.BindingRow[],
  added: readonly store.BindingRow[],
): Promise<void> {
  for (const binding of removed) await store.deleteBinding(tx, binding);
  await store.insertBindings(tx, added);
  // What the old host had wired says nothing of the new one.
  const displaced = removed.filter((binding) => binding.active).map((binding) => binding.port_id);
  if (displaced.length > 0) await store.forgetWiring(tx, displaced);
  await settleCarriers(net, tx, removed, added);
  await net.hooks.rebound.run(tx, [...removed, ...added]);
  net.announce(tx, { ports: [...removed, ...added].map((binding) => binding.port_id) });
}

/** Each takes the place of its port's active binding, and of any other on its host. */
export async function replaceBindings(
  net: NetworkContext,
  tx: Transaction,
  bindings: readonly store.BindingRow[],
): Promise<void> {
  const hostOf = new Map(bindings.map((binding) => [binding.port_id, binding.host]));
  const current = await store.bindingsOf(tx, [...hostOf.keys()]);
  const displaced = current.filter(
    (binding) => binding.active || binding.host === hostOf.get(binding.port_id),
  );
  await swapBindings(net, tx, displaced, bindings);
}

/** Removes the inactive bindings too. */
export async function unbindPorts(
  net: NetworkContext,
  tx: Transaction,
  portIds: readonly string[],
): Promise<void> {
  await swapBindings(net, tx, await store.bindingsOf(tx, portIds), []);
}

/** The active binding that the port would get on the host of that name. */
export async function decideByName(
  net: NetworkContext,
  tx: Transaction,
  port: PortToBind,
  name: string,
): Promise<store.BindingRow> {
  const binder = await binderFor(tx, [port]);
  const host = net.fleet.findLiveHost(name);
  const [binding] = host ? binder(host) : [];
  return binding ?? failedBinding(port.id, name, NO_LIVE_AGENT);
}

/** Binds by hand. What cannot work is recorded as a failed binding, as is Neutron's way. */
export async function bindToNamedHost(
  net: NetworkContext,
  tx: Transaction,
  port: PortToBind,
  name: string,
  profile = '{}',
): Promise<void> {
  const binding = await decideByName(net, tx, port, name);
  await replaceBindings(net, tx, [{ ...binding, profile }]);
}
