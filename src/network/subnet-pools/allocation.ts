import { badRequest, conflict, type Transaction } from '../../platform/index.ts';
import {
  type Block,
  blockAround,
  blocksOf,
  formatBlock,
  type IpVersion,
  parseBlock,
  type Range,
  sizeOf,
  subtract,
} from '../ip.ts';
import type { Viewer } from '../resource/standard.ts';
import { addressIn, type LayoutRequest, parseSubnetBlock, SPECIAL_BLOCKS } from '../subnets/layout.ts';
import { prefixBlocksOf } from './space.ts';
import * as store from './store.ts';

/** What a request for a subnet says about its addresses. */
export interface BlockRequest {
  readonly projectId: string;
  readonly ipVersion: IpVersion;
  readonly pool: { readonly id: string } | 'default' | undefined;
  readonly cidr: string | undefined;
  readonly prefixLength: number | undefined;
  readonly layout: LayoutRequest;
}

/** A quota counts addresses in IPv4, and /64s in IPv6. */
const QUOTA_UNIT = { 4: 1n, 6: 1n << 64n } as const;

async function defaultPoolId(tx: Transaction, viewer: Viewer, version: IpVersion): Promise<string> {
  const pool = await store.findDefaultPool(tx, viewer, version);
  if (!pool) throw badRequest(`No default subnetpool found for IPv${version}.`, 'BadRequest');
  return pool.id;
}

/** The pool of each request that asks for one. */
export async function lockPoolsFor(
  tx: Transaction,
  viewer: Viewer,
  requests: readonly BlockRequest[],
): Promise<Map<BlockRequest, store.SubnetPoolRow>> {
  const ids = new Map<BlockRequest, string>();
  for (const request of requests) {
    const { pool, ipVersion } = request;
    if (pool) ids.set(request, pool === 'default' ? await defaultPoolId(tx, viewer, ipVersion) : pool.id);
  }
  if (ids.size > 0) await tx.lock('subnet-pool', [...ids.values()]);
  const pools = new Map<BlockRequest, store.SubnetPoolRow>();
  for (const [request, id] of ids) pools.set(request, await store.getSubnetPool(tx, viewer, id));
  return pools;
}

function checkLength(pool: store.SubnetPoolRow, length: number): void {
  const refusal = `Unable to allocate subnet with prefix length ${length}`;
  if (length < pool.min_prefixlen) {
    const message = `${refusal}, minimum allowed prefix is ${pool.min_prefixlen}.`;
    throw badRequest(message, 'MinPrefixSubnetAllocationError');
  }
  if (length > pool.max_prefixlen) {
    const message = `${refusal}, maximum allowed prefix is ${pool.max_prefixlen}.`;
    throw badRequest(message, 'MaxPrefixSubnetAllocationError');
  }
}

function checkQuota(pool: store.SubnetPoolRow, held: readonly Block[]): void {
  const { default_quota: quota, ip_version: version } = pool;
  if (!quota) return;
  if (held.reduce((sum, block) => sum + sizeOf(block), 0n) > BigInt(quota) * QUOTA_UNIT[version]) {
    const limit = `${quota} ${version === 4 ? 'addresses' : '/64 prefixes'}`;
    throw conflict(`Per-project subnet pool prefix quota of ${limit} exceeded.`, 'SubnetPoolQuotaExceeded');
  }
}

/** A gateway with no CIDR asks for the block around it. */
function namedBlock({ cidr, ipVersion, layout }: BlockRequest, length: number): Block | undefined {
  if (cidr !== undefined) return parseSubnetBlock(cidr, ipVersion);
  if (layout.pools) throw badRequest('allocation_pools can be given only with a cidr.', 'BadRequest');
  return layout.gateway ? blockAround(addressIn(ipVersion, layout.gateway, 'gateway_ip'), length) : undefined;
}

/** It comes from the smallest free block with room, which keeps the large ones whole. */
function bestFit(version: IpVersion, free: readonly Range[], length: number): Block | undefined {
  const roomy = blocksOf(version, free).filter((block) => block.prefixLength <= length);
  const [smallest] = roomy.sort((a, b) => b.prefixLength - a.prefixLength);
  return smallest && blockAround({ version, value: smallest.low }, length);
}

/** The caller holds the pool's lock, and stores the subnet before it lets go. */
export async function allocateBlock(
  tx: Transaction,
  pool: store.SubnetPoolRow,
  request: BlockRequest,
): Promise<Block> {
  const version = pool.ip_version;
  if (request.ipVersion !== version) {
    throw badRequest(
      `Cannot allocate IPv${request.ipVersion} subnet from IPv${version} subnet pool.`,
      'BadRequest',
    );
  }
  const length = request.prefixLength ?? pool.default_prefixlen;
  const named = namedBlock(request, length);
  checkLength(pool, named?.prefixLength ?? length);

  const subnets = await store.allocationsOf(tx, pool.id);
  const taken = subnets.map(({ cidr, project_id: projectId }) => ({ ...parseBlock(cidr), projectId }));
  const special = SPECIAL_BLOCKS.filter((each) => each.version === version);
  const free = subtract(prefixBlocksOf(pool), [...taken, ...special]);
  const block = named ?? bestFit(version, free, length);
  if (!block || subtract([block], free).length > 0) {
    const wanted = named ? `${formatBlock(named)} is not` : `no /${length} is`;
    throw conflict(
      `Failed to allocate subnet: ${wanted} free in subnet pool ${pool.id}.`,
      'SubnetAllocationError',
    );
  }
  checkQuota(pool, [block, ...taken.filter(({ projectId }) => projectId === request.projectId)]);
  // A pool may allow lengths that no subnet can have.
  return parseSubnetBlock(formatBlock(block), version);
}
