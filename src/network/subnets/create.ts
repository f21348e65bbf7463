import { policy } from '../../identity/index.ts';
import { authorize, badRequest, type Caller, flag, type Transaction } from '../../platform/index.ts';
import type { Ipv6Mode } from '../../protocol/index.ts';
import { resetFreeAddresses } from '../addresses/addresses.ts';
import { addAutomaticAddresses } from '../addresses/automatic.ts';
import type { NetworkContext } from '../context.ts';
import { type Block, blocksOverlap, formatBlock, parseBlock } from '../ip.ts';
import { getNetwork } from '../networks/store.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { newStandardColumns, ownerOf, type StandardRequest, viewerOf } from '../resource/standard.ts';
import { allocateBlock, type BlockRequest, lockPoolsFor } from '../subnet-pools/allocation.ts';
import type { SubnetPoolRow } from '../subnet-pools/store.ts';
import { subnetsChanged } from './changed.ts';
import { checkIpv6Modes, isAutomatic } from './ipv6-modes.ts';
import { checkMtuCarries, parseSubnetBlock, settleLayout } from './layout.ts';
import { insertSubnet, layoutColumns, type SubnetRow, subnetsOn } from './store.ts';

export interface SubnetRequest extends StandardRequest, BlockRequest {
  readonly networkId: string;
  readonly enableDhcp: boolean;
  readonly addressMode: Ipv6Mode | null;
  readonly advertisementMode: Ipv6Mode | null;
}

function chooseBlock(
  tx: Transaction,
  request: SubnetRequest,
  pool: SubnetPoolRow | undefined,
): Promise<Block> | Block {
  if (pool) return allocateBlock(tx, pool, request);
  if (request.cidr === undefined) throw badRequest('A subnet needs a cidr or a subnet pool.', 'BadRequest');
  return parseSubnetBlock(request.cidr, request.ipVersion);
}

function checkNeighbours(subnet: SubnetRow, neighbours: readonly SubnetRow[]): void {
  const block = parseBlock(subnet.cidr);
  const ofSameVersion = neighbours.filter((other) => other.ip_version === subnet.ip_version);
  if (ofSameVersion.some((other) => other.subnetpool_id !== subnet.subnetpool_id)) {
    const message = `The IPv${subnet.ip_version} subnets of a network must come from one subnet pool, or from none.`;
    throw badRequest(message, 'NetworkSubnetPoolAffinityError');
  }
  if (ofSameVersion.some((other) => blocksOverlap(block, parseBlock(other.cidr)))) {
    const subject = `Requested subnet with cidr: ${subnet.cidr} for network: ${subnet.network_id}`;
    throw badRequest(`${subject} overlaps with another subnet.`, 'InvalidInput');
  }
}

async function addSubnet(
  net: NetworkContext,
  tx: Transaction,
  caller: Caller,
  request: SubnetRequest,
  pool: SubnetPoolRow | undefined,
): Promise<SubnetRow> {
  const network = await getNetwork(tx, viewerOf(caller, policy.network.read), request.networkId);
  authorize(caller, policy.subnet.write, ownerOf(network));
  const block = await chooseBlock(tx, request, pool);
  checkMtuCarries(network.mtu, block.version);
  const subnet: SubnetRow = {
    ...newStandardColumns(net.clock, request),
    ...layoutColumns(settleLayout(block, request.layout)),
    network_id: network.id,
    ip_version: block.version,
    cidr: formatBlock(block),
    enable_dhcp: flag(request.enableDhcp),
    ipv6_address_mode: request.addressMode,
    ipv6_ra_mode: request.advertisementMode,
    subnetpool_id: pool?.id ?? null,
  };
  checkIpv6Modes(subnet);
  checkNeighbours(subnet, await subnetsOn(tx, [network.id]));

  await insertSubnet(tx, subnet);
  if (isAutomatic(subnet)) await addAutomaticAddresses(net, tx, subnet);
  else await resetFreeAddresses(tx, subnet);
  await subnetsChanged(net, tx, network.id);
  return subnet;
}

export async function createSubnets(
  net: NetworkContext,
  tx: Transaction,
  caller: Caller,
  requests: readonly SubnetRequest[],
): Promise<SubnetRow[]> {
  await reserveQuota(tx, 'subnet', requests);
  const pools = await lockPoolsFor(tx, viewerOf(caller, policy.subnetPool.read), requests);
  const networkIds = requests.map((request) => request.networkId);
  await tx.lock('network', networkIds);
  const subnets: SubnetRow[] = [];
  for (const request of requests) subnets.push(await addSubnet(net, tx, caller, request, pools.get(request)));
  return subnets;
}
