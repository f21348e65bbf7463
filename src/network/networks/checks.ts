import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  conflict,
  flag,
  invalidField,
  type Transaction,
} from '../../platform/index.ts';
import { NO_PROJECT } from '../resource/standard.ts';
import { MTU_BY_TYPE } from '../segments/segments.ts';
import type { SegmentRow } from '../segments/store.ts';
import * as store from './store.ts';

// What a network's segments and ports let its settings be.

/** A frame has to fit through every segment. */
export function mtuOf(segments: readonly SegmentRow[], which: 'usual' | 'max'): number {
  return Math.min(...segments.map((segment) => MTU_BY_TYPE[segment.network_type][which]));
}

export function checkMtu(mtu: number, segments: readonly SegmentRow[]): void {
  const max = mtuOf(segments, 'max');
  if (mtu > max) throw invalidField('mtu', `Requested MTU is too big, maximum is ${max}.`);
}

export async function checkSharing(
  tx: Transaction,
  caller: Caller,
  network: store.NetworkRow,
  shared: boolean,
): Promise<void> {
  if (flag(shared) === network.shared) return;
  authorize(caller, policy.network.share);
  if (!shared && (await store.hasPorts(tx, network.id, [network.project_id, NO_PROJECT]))) {
    const message = `Unable to stop sharing network ${network.id}. Other projects have ports on it.`;
    throw conflict(message, 'InvalidSharedSetting');
  }
}

export async function checkExternal(
  tx: Transaction,
  caller: Caller,
  network: store.NetworkRow,
  external: boolean,
): Promise<void> {
  if (flag(external) === network.external) return;
  authorize(caller, policy.network.setExternal);
  if (!external && (await store.isUsedAsExternal(tx, network.id))) {
    const message = `Network ${network.id} must stay external. It has router gateways or floating IPs on it.`;
    throw conflict(message, 'ExternalNetworkInUse');
  }
}
