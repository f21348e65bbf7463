import { deviceAddressOf, type Host } from '../../fleet/index.ts';
import { type DeviceState, deviceStateOf, type Provider } from '../../placement/index.ts';
import type { Compute } from '../context.ts';

export interface Device extends DeviceState {
  readonly providerId: string;
  readonly host: Host;
  readonly address: string;
  /** Its host reports it, and has a command that cleans it. */
  readonly cleanable: boolean;
}

/** Nothing if its host has gone. */
export function deviceOf({ fleet }: Compute, provider: Provider): Device | undefined {
  const host = fleet.directory.byProvider(provider.rootId);
  const address = host && deviceAddressOf(host, provider.id);
  if (!host || address === undefined) return undefined;
  const state = deviceStateOf(provider);
  const reported = host.report.devices?.find((device) => device.address === address);
  const cleanable = state.present && reported?.cleanable === true;
  return { ...state, providerId: provider.id, host, address, cleanable };
}

export function needsCleaning({ oneTimeUse, reserved, held }: DeviceState): boolean {
  return oneTimeUse && reserved && !held;
}
