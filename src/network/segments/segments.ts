import { ApiError, conflict, invalidField, type Transaction } from '../../platform/index.ts';
import { MAX_SEGMENT_ID, type Segment } from '../../protocol/index.ts';
import { FreeRanges } from '../free-ranges.ts';
import type { IdRange, SegmentRanges } from './ranges.ts';
import { hasSegment } from './store.ts';

/** What is left out is chosen from the configured ranges. */
export type SegmentRequest =
  | Segment
  | { readonly type: 'vlan'; readonly physicalNetwork: string | undefined; readonly id: undefined }
  | { readonly type: 'vxlan'; readonly id: undefined };

/** VXLAN's headers take 50 bytes of a 1500-byte underlay. */
export const MTU_BY_TYPE = {
  flat: { usual: 1500, max: 9216 },
  vlan: { usual: 1500, max: 9216 },
  vxlan: { usual: 1450, max: 1450 },
} as const;

const REFUSED = 'Unable to create the network.';

/** One lock guards all segments: networks come and go too seldom to need more. */
export function lockSegments(tx: Transaction): Promise<void> {
  return tx.lock('segment', 'all');
}

/** A pool holds every unused id, in the configured ranges or not, so that a change of ranges rewrites nothing. */
function vxlanIds(tx: Transaction): FreeRanges {
  return new FreeRanges(tx, 'vxlan');
}

async function vlanIds(tx: Transaction, physicalNetwork: string): Promise<FreeRanges> {
  const pool = new FreeRanges(tx, `vlan ${physicalNetwork}`);
  const isUnused = !(await hasSegment(tx, 'vlan', physicalNetwork));
  if (isUnused) await pool.reset([{ low: 1n, high: BigInt(MAX_SEGMENT_ID.vlan) }]);
  return pool;
}

async function takeFrom(pool: FreeRanges, { first, last }: IdRange): Promise<number | undefined> {
  const id = await pool.takeLowest({ low: BigInt(first), high: BigInt(last) });
  return id === undefined ? undefined : Number(id);
}

async function anyVxlan(tx: Transaction, ranges: SegmentRanges): Promise<Segment | undefined> {
  for (const range of ranges.vxlan) {
    const id = await takeFrom(vxlanIds(tx), range);
    if (id !== undefined) return { type: 'vxlan', id };
  }
  return undefined;
}

async function anyVlan(tx: Transaction, ranges: SegmentRanges['vlan']): Promise<Segment | undefined> {
  for (const { physicalNetwork, ...range } of ranges) {
    const id = await takeFrom(await vlanIds(tx, physicalNetwork), range);
    if (id !== undefined) return { type: 'vlan', physicalNetwork, id };
  }
  return undefined;
}

function exhausted(types: readonly string[]): never {
  const names = types.map((type) => type.toUpperCase()).join(' or ');
  throw new ApiError(
    503,
    `${REFUSED} No ${names} id is free in the configured ranges.`,
    'NoNetworkAvailable',
  );
}

async function claimTenantSegment(tx: Transaction, ranges: SegmentRanges): Promise<Segment> {
  for (const type of ranges.tenantTypes) {
    const segment = await (type === 'vlan' ? anyVlan(tx, ranges.vlan) : anyVxlan(tx, ranges));
    if (segment) return segment;
  }
  return exhausted(ranges.tenantTypes);
}

async function claimExact(tx: Transaction, segment: Segment): Promise<Segment> {
  if (segment.type === 'flat') {
    if (!(await hasSegment(tx, 'flat', segment.physicalNetwork))) return segment;
    throw conflict(`${REFUSED} Physical network ${segment.physicalNetwork} is in use.`, 'FlatNetworkInUse');
  }
  if (segment.type === 'vxlan') {
    if (await vxlanIds(tx).take(BigInt(segment.id))) return segment;
    throw conflict(`${REFUSED} The tunnel ID ${segment.id} is in use.`, 'TunnelIdInUse');
  }
  const { id, physicalNetwork } = segment;
  if (await (await vlanIds(tx, physicalNetwork)).take(BigInt(id))) return segment;
  throw conflict(
    `${REFUSED} The VLAN ${id} on physical network ${physicalNetwork} is in use.`,
    'VlanIdInUse',
  );
}

/** With no request it takes a tenant network's segment. The caller stores it before claiming another. */
export async function claimSegment(
  tx: Transaction,
  ranges: SegmentRanges,
  request: SegmentRequest | undefined,
): Promise<Segment> {
  await lockSegments(tx);
  if (!request) return claimTenantSegment(tx, ranges);
  if (request.type === 'flat' || request.id !== undefined) return claimExact(tx, request);
  if (request.type === 'vxlan') return (await anyVxlan(tx, ranges)) ?? exhausted(['vxlan']);

  const wanted = request.physicalNetwork;
  const usable = ranges.vlan.filter((range) => wanted === undefined || range.physicalNetwork === wanted);
  if (wanted !== undefined && usable.length === 0) {
    const reason = `Physical network ${wanted} has no configured VLAN range, so the VLAN must be named.`;
    throw invalidField('provider:segmentation_id', reason);
  }
  return (await anyVlan(tx, usable)) ?? exhausted(['vlan']);
}

/** Call it while the segment is still stored. */
export async function releaseSegment(tx: Transaction, segment: Segment): Promise<void> {
  await lockSegments(tx);
  if (segment.type === 'flat') return;
  const pool = segment.type === 'vlan' ? await vlanIds(tx, segment.physicalNetwork) : vxlanIds(tx);
  await pool.giveBack(BigInt(segment.id));
}
