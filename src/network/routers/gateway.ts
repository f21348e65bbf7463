import { policy } from '../../identity/index.ts';
import { type Caller, conflict, type Transaction } from '../../platform/index.ts';
import type { AddressRequest } from '../addresses/addresses.ts';
import type { NetworkContext } from '../context.ts';
import { floatingIpsBy } from '../floating-ips/store.ts';
import { formatAddress, parseAddress } from '../ip.ts';
import { getNetwork } from '../networks/store.ts';
import { makePort, removePorts, type Site } from '../ports/lifecycle.ts';
import { NO_PROJECT, viewerOf } from '../resource/standard.ts';
import { subnetsOn } from '../subnets/store.ts';
import {
  attachmentTo,
  GATEWAY_OWNER,
  isGateway,
  isInterface,
  type Link,
  linksOf,
  replaceAddresses,
} from './links.ts';
import { badRouterRequest, checkJoinable } from './topology.ts';

export interface GatewayRequest {
  readonly networkId: string;
  readonly snat: boolean | undefined;
  /** Without them, a gateway that stays on its network keeps its addresses. */
  readonly fixedIps: readonly AddressRequest[] | undefined;
}

/** A project that may not make ports on an external network still takes gateways and floating IPs from it. */
export async function loadExternalSite(
  tx: Transaction,
  caller: Caller,
  networkId: string,
  requests: readonly AddressRequest[],
  refusal: (reason: string) => Error,
): Promise<Site> {
  const network = await getNetwork(tx, viewerOf(caller, policy.network.read), networkId);
  if (!network.external) throw refusal(`Network ${networkId} is not an external network.`);
  const subnets = await subnetsOn(tx, [networkId]);
  for (const { address: text } of requests) {
    const address = text === undefined ? undefined : formatAddress(parseAddress(text));
    if (subnets.some((subnet) => subnet.gateway_ip === address)) {
      throw refusal(`External IP ${address} is the same as the gateway IP.`);
    }
  }
  return { network, subnets };
}

async function removeGateway(
  net: NetworkContext,
  tx: Transaction,
  routerId: string,
  gateway: Link,
): Promise<void> {
  if ((await floatingIpsBy(tx, 'router_id', [routerId])).length > 0) {
    const reason = `a gateway to external network ${gateway.network_id} is required by one or more floating IPs`;
    const message = `Gateway cannot be updated for router ${routerId}, since ${reason}.`;
    throw conflict(message, 'RouterExternalGatewayInUseByFloatingIp');
  }
  await removePorts(net, tx, [gateway.id]);
}

/** Null removes it. The caller has locked the router, with the network that it is to join. */
export async function setGateway(
  net: NetworkContext,
  tx: Transaction,
  caller: Caller,
  routerId: string,
  request: GatewayRequest | null,
): Promise<void> {
  const links = await linksOf(tx, routerId);
  const current = links.find(isGateway);
  if (request === null) return current && removeGateway(net, tx, routerId, current);

  const { networkId, fixedIps } = request;
  const site = await loadExternalSite(tx, caller, networkId, fixedIps ?? [], badRouterRequest);
  const stays = current?.network_id === networkId;
  if (stays && !fixedIps) return;
  await checkJoinable(tx, links.filter(isInterface), site.subnets);
  if (stays && fixedIps) return replaceAddresses(net, tx, current, fixedIps);
  if (current) await removeGateway(net, tx, routerId, current);
  await makePort(net, tx, site, { projectId: NO_PROJECT, fixedIps }, attachmentTo(routerId, GATEWAY_OWNER));
}
