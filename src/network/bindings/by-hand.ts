import { conflict, invalidField, type Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { refuseIfHeld } from '../ports/changes.ts';
import type { PortRow } from '../ports/store.ts';
import type { VnicType } from '../schema.ts';
import { bindToNamedHost, swapBindings } from './bindings.ts';
import { bindingsOf, setProfile } from './store.ts';

/** What is undefined stays as it is. */
export interface BindingChange {
  /** Null unbinds. Naming the same host again retries a failed binding. */
  readonly host: string | null | undefined;
  readonly profile: object | undefined;
  readonly vnicType: VnicType | undefined;
}

/** Returns the type to store, if the change makes a difference. */
export function changedVnicType(port: PortRow, { vnicType }: BindingChange): VnicType | undefined {
  if (vnicType === undefined || vnicType === port.shown_vnic_type) return undefined;
  refuseIfHeld(port, 'have its binding:vnic_type changed');
  if (port.host === null || port.failure !== null) return vnicType;
  const message = `Port ${port.id} is bound to a host, so it cannot have its binding:vnic_type changed.`;
  throw conflict(message, 'PortBound');
}

/** Applies a port's `binding:` fields to its active binding. The caller holds the network's lock. */
export async function changeBinding(
  net: NetworkContext,
  tx: Transaction,
  port: PortRow,
  change: BindingChange,
): Promise<void> {
  const host = change.host === undefined ? port.host : change.host;
  const profile = change.profile === undefined ? undefined : JSON.stringify(change.profile);
  if (host === null && profile !== undefined && profile !== '{}') {
    throw invalidField('binding:profile', 'A profile belongs to a binding, so it needs binding:host_id.');
  }
  const isRetry = change.host !== undefined && port.failure !== null;
  if (host === port.host && !isRetry) {
    if (host !== null && profile !== undefined) await setProfile(tx, port.id, host, profile);
    return;
  }

  refuseIfHeld(port, 'be rebound');
  if (host !== null) return bindToNamedHost(net, tx, port, host, profile ?? port.profile ?? undefined);
  const active = (await bindingsOf(tx, [port.id])).filter((binding) => binding.active);
  await swapBindings(net, tx, active, []);
}
