import {
  formatAddress,
  parseAddress,
  pooledRanges,
  type Range,
  type SubnetRow,
  subtract,
} from '../../network/index.ts';
import { groupBy, type Reader } from '../../platform/index.ts';
import { MAX_SEGMENT_ID } from '../../protocol/index.ts';
import { type Check, check, type Finding } from '../check.ts';

/** Addresses or segment ids, each of which is either free or in use. */
interface Pool {
  /** Its key in `free_ranges`. */
  readonly key: string;
  readonly title: string;
  readonly whole: readonly Range[];
  readonly taken: readonly bigint[];
  show(value: bigint): string;
}

async function addressPools(reader: Reader): Promise<Pool[]> {
  const subnets = await reader.run<SubnetRow>('select * from subnets', []);
  const addresses = await reader.run<{ subnet_id: string; address: string }>(
    'select subnet_id, address from port_addresses',
    [],
  );
  const bySubnet = groupBy(addresses, (row) => row.subnet_id);
  return subnets.map((subnet) => ({
    key: subnet.id,
    title: `subnet ${subnet.id}`,
    whole: pooledRanges(subnet),
    taken: bySubnet.get(subnet.id)?.map(({ address }) => parseAddress(address).value) ?? [],
    show: (value) => formatAddress({ version: subnet.ip_version, value }),
  }));
}

/** A physical network's pool is made anew with its first VLAN, so one with none is left out. */
async function segmentPools(reader: Reader): Promise<Pool[]> {
  const segments = await reader.run<{ pool: string; id: number }>(
    `select case network_type when 'vxlan' then 'vxlan' else 'vlan ' || physical_network end as pool, segmentation_id as id
    from network_segments where network_type != 'flat'`,
    [],
  );
  const byPool = groupBy(segments, (row) => row.pool);
  return [...new Set(['vxlan', ...byPool.keys()])].map((key) => ({
    key,
    title: `the ids of ${key}`,
    whole: [{ low: 1n, high: BigInt(MAX_SEGMENT_ID[key === 'vxlan' ? 'vxlan' : 'vlan']) }],
    taken: byPool.get(key)?.map(({ id }) => BigInt(id)) ?? [],
    show: String,
  }));
}

/** The lowest value that only one side has. Both are in order, and no two ranges of one side touch. */
function firstDifference(
  stored: readonly Range[],
  expected: readonly Range[],
): { value: bigint; isStored: boolean } | undefined {
  for (let position = 0; ; position++) {
    const [a, b] = [stored[position], expected[position]];
    if (!a) return b && { value: b.low, isStored: false };
    if (!b || a.low < b.low) return { value: a.low, isStored: true };
    if (b.low < a.low) return { value: b.low, isStored: false };
    if (a.high < b.high) return { value: a.high + 1n, isStored: false };
    if (b.high < a.high) return { value: b.high + 1n, isStored: true };
  }
}

async function findWrongPools(reader: Reader): Promise<Finding[]> {
  const rows = await reader.run<{ pool: string; low: string; high: string }>('select * from free_ranges', []);
  const byPool = groupBy(rows, (row) => row.pool);
  const pools = [...(await addressPools(reader)), ...(await segmentPools(reader))];
  return pools.flatMap(({ key, title, whole, taken, show }) => {
    const stored = byPool
      .get(key)
      ?.map(({ low, high }) => ({ low: BigInt(`0x${low}`), high: BigInt(`0x${high}`) }));
    const holes = taken.map((value) => ({ low: value, high: value }));
    const difference = firstDifference(subtract(stored ?? [], []), subtract(whole, holes));
    if (!difference) return [];
    const fault = difference.isStored ? 'is listed as free, and is not' : 'is neither free nor in use';
    return [{ subject: key, message: `In ${title}, ${show(difference.value)} ${fault}.` }];
  });
}

export const POOL_CHECKS: readonly Check[] = [check('free-pool', 2, findWrongPools)];
