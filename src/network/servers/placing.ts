import { badRequest, type Caller, conflict, type Transaction } from '../../platform/index.ts';
import { binderFor, firstFailure, replaceBindings, swapBindings, unbindPorts } from '../bindings/bindings.ts';
import { type BindingRow, bindingsOf } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import { SERVER_OWNER_PREFIX } from '../ports/lifecycle.ts';
import { updatePorts } from '../ports/store.ts';
import { type BindingHost, MAX_PORTS_OF_SERVER, type NicRequest, type PortOwner } from '../server-ports.ts';
import { Attacher } from './attach.ts';
import { type HeldPort, heldPorts } from './store.ts';

// Where a server's ports are bound, as it is built, moved and shelved.

export function idsOf(ports: readonly { id: string }[]): string[] {
  return ports.map((port) => port.id);
}

export async function lockHeldPorts(tx: Transaction, serverId: string): Promise<HeldPort[]> {
  const ports = await heldPorts(tx, serverId);
  const networkIds = ports.map((port) => port.network_id);
  await tx.lock('network', networkIds);
  return ports;
}

export async function bind(
  net: NetworkContext,
  tx: Transaction,
  serverId: string,
  host: BindingHost,
  { zone, mayFail }: { readonly zone: string | undefined; readonly mayFail: boolean },
): Promise<void> {
  const ports = await heldPorts(tx, serverId);
  if (ports.length === 0) return;
  const bindings = (await binderFor(tx, ports))(host);
  const failure = mayFail ? undefined : firstFailure(bindings);
  if (failure !== undefined) throw conflict(`Cannot bind the ports of server ${serverId}: ${failure}.`);
  await replaceBindings(net, tx, bindings);
  const owner = zone === undefined ? {} : { device_owner: SERVER_OWNER_PREFIX + zone };
  await updatePorts(net, tx, idsOf(ports), { status: 'DOWN', ...owner });
}

async function inactiveOn(
  tx: Transaction,
  ports: readonly HeldPort[],
  hostName: string,
): Promise<BindingRow[]> {
  const bindings = await bindingsOf(tx, idsOf(ports));
  return bindings.filter((binding) => binding.host === hostName && !binding.active);
}

/** A binding that someone left on the host is replaced, so it can block no move. */
export async function prepare(
  net: NetworkContext,
  tx: Transaction,
  serverId: string,
  host: BindingHost,
): Promise<void> {
  const ports = await heldPorts(tx, serverId);
  if (ports.length === 0) return;
  const binder = await binderFor(tx, ports);
  const prepared = binder(host).map((binding): BindingRow => ({ ...binding, active: 0 }));
  await swapBindings(net, tx, await inactiveOn(tx, ports, host.name), prepared);
}

export async function withdraw(
  net: NetworkContext,
  tx: Transaction,
  serverId: string,
  hostName: string,
): Promise<void> {
  const prepared = await inactiveOn(tx, await lockHeldPorts(tx, serverId), hostName);
  if (prepared.length > 0) await swapBindings(net, tx, prepared, []);
}

export async function unbind(net: NetworkContext, tx: Transaction, serverId: string): Promise<void> {
  const ids = idsOf(await lockHeldPorts(tx, serverId));
  if (ids.length === 0) return;
  await unbindPorts(net, tx, ids);
  await updatePorts(net, tx, ids, { status: 'DOWN' });
}

export async function addInterface(
  net: NetworkContext,
  tx: Transaction,
  caller: Caller,
  owner: PortOwner,
  nic: NicRequest | 'auto',
  host: BindingHost,
): Promise<string> {
  const before = await heldPorts(tx, owner.serverId);
  if (before.length >= MAX_PORTS_OF_SERVER) {
    throw badRequest(`Instance ${owner.serverId} has ${MAX_PORTS_OF_SERVER} interfaces, which is the most.`);
  }
  const index = (before.at(-1)?.nic_index ?? -1) + 1;
  await new Attacher(net, tx, caller, [owner], [], index).attach(nic === 'auto' ? nic : [nic]);

  const port = (await heldPorts(tx, owner.serverId)).at(-1) as HeldPort;
  const bindings = (await binderFor(tx, [port]))(host);
  const failure = firstFailure(bindings);
  if (failure !== undefined) throw badRequest(`The server's host cannot carry the port: ${failure}.`);
  await replaceBindings(net, tx, bindings);
  return port.id;
}
