import { ApiError, conflict, type Transaction } from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import { FreeRanges } from '../free-ranges.ts';
import { hasFlatSegment } from './store.ts';

export const MAX_VXLAN_ID = 2 ** 24 - 1;

/** A VXLAN id that is left out is chosen by Berth. */
export type SegmentRequest = Segment | { readonly type: 'vxlan'; readonly id: undefined };

/** VXLAN's headers take 50 bytes of a 1500-byte underlay. */
export const MTU_BY_TYPE = {
  flat: { usual: 1500, max: 9216 },
  vlan: { usual: 1500, max: 9216 },
  vxlan: { usual: 1450, max: 1450 },
} as const;

/** One lock guards all segments: networks come and go too seldom to need more. */
export function lockSegments(tx: Transaction): Promise<void> {
  return tx.lock('segment', 'all');
}

function vxlanIds(tx: Transaction): FreeRanges {
  return new FreeRanges(tx, 'vxlan');
}

export async function claimSegment(tx: Transaction, request: SegmentRequest): Promise<Segment> {
  await lockSegments(tx);
  const refused = 'Unable to create the network.';
  if (request.type === 'flat') {
    if (!(await hasFlatSegment(tx, request.physicalNetwork))) return request;
    throw conflict(`${refused} Physical network ${request.physicalNetwork} is in use.`, 'FlatNetworkInUse');
  }
  if (request.id !== undefined) {
    if (await vxlanIds(tx).take(BigInt(request.id))) return request;
    throw conflict(`${refused} The tunnel ID ${request.id} is in use.`, 'TunnelIdInUse');
  }
  const id = await vxlanIds(tx).takeLowest();
  if (id === undefined) throw new ApiError(503, `${refused} No VXLAN id is free.`, 'NoNetworkAvailable');
  return { type: 'vxlan', id: Number(id) };
}

export async function releaseSegment(tx: Transaction, segment: Segment): Promise<void> {
  await lockSegments(tx);
  if (segment.type === 'vxlan') await vxlanIds(tx).giveBack(BigInt(segment.id));
}
