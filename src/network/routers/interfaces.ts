import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  notFound,
  type Transaction,
} from '../../platform/index.ts';
import { addressesWithSubnets } from '../addresses/store.ts';
import { unbindPorts } from '../bindings/bindings.ts';
import type { NetworkContext } from '../context.ts';
import { loadSite, makePort, removePorts } from '../ports/lifecycle.ts';
import { getPort, type PortColumns, updatePorts } from '../ports/store.ts';
import { ownerOf, viewerOf } from '../resource/standard.ts';
import { replaceGroups } from '../security-groups/members.ts';
import { getSubnet } from '../subnets/store.ts';
import { checkEntitled, checkFree } from './entitlement.ts';
import {
  attachmentTo,
  hasSubnet,
  INTERFACE_OWNER,
  isInterface,
  type Link,
  linksOf,
  replaceAddresses,
  requestFor,
} from './links.ts';
import { checkWritable, lockForWrite } from './locks.ts';
import { placeRouter } from './placement.ts';
import { type RouterRow, updateRouter } from './store.ts';
import {
  badRouterRequest,
  checkAdvertisable,
  checkInterface,
  checkJoinable,
  checkStillServed,
  hasIpv6,
} from './topology.ts';

/** With both, the subnet must be one of the port's. */
export type InterfaceRequest =
  | { readonly portId: string; readonly subnetId?: string | undefined }
  | { readonly portId?: undefined; readonly subnetId: string };

/** The subnets that a router has joined or left, and the port by which it did. */
export interface InterfaceChange {
  readonly port: PortColumns;
  readonly subnetIds: readonly string[];
}

export class Interfaces {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  add(caller: Caller, id: string, request: InterfaceRequest): Promise<InterfaceChange> {
    return this.#change(id, async (tx) => {
      await checkWritable(tx, caller, id);
      if (request.portId === undefined) return this.#addSubnet(tx, caller, id, request.subnetId);
      if (request.subnetId !== undefined)
        throw badRouterRequest('Cannot specify both subnet_id and port_id.');
      return this.#addPort(tx, caller, id, request.portId);
    });
  }

  /** A port that loses its last subnet is deleted, even one that a user made. */
  remove(caller: Caller, id: string, request: InterfaceRequest): Promise<InterfaceChange> {
    return this.#change(id, async (tx) => {
      const router = await lockForWrite(tx, caller, id);
      const links = await linksOf(tx, id);
      const link = await findInterface(tx, caller, router, links, request);
      const leaving = link.addresses.filter((row) => {
        return request.portId !== undefined || row.subnet_id === request.subnetId;
      });
      await checkStillServed(tx, router, links, leaving);
      const kept = link.addresses.filter((row) => !leaving.includes(row));
      if (kept.length > 0) await replaceAddresses(this.#net, tx, link, kept.map(requestFor));
      else await removePorts(this.#net, tx, [link.id]);
      return { port: link, subnetIds: leaving.map((row) => row.subnet_id) };
    });
  }

  #change(id: string, body: (tx: Transaction) => Promise<InterfaceChange>): Promise<InterfaceChange> {
    return this.#net.db.write(async (tx) => {
      const change = await body(tx);
      await updateRouter(tx, this.#net.clock, id, {});
      await placeRouter(this.#net, tx, id);
      return change;
    });
  }

  async #addSubnet(tx: Transaction, caller: Caller, id: string, subnetId: string): Promise<InterfaceChange> {
    const viewer = viewerOf(caller, policy.subnet.read);
    const { network_id: networkId } = await getSubnet(tx, viewer, subnetId);
    const router = await lockForWrite(tx, caller, id, [networkId]);
    const subnet = await getSubnet(tx, viewer, subnetId);
    if (subnet.gateway_ip === null)
      throw badRouterRequest('Subnet for router interface must have a gateway IP.');
    if (!allows(caller, policy.router.write, ownerOf(subnet))) {
      throw badRouterRequest(`Subnet ${subnetId} is not owned by the project making the request.`);
    }
    checkAdvertisable(subnet);
    const links = await linksOf(tx, id);
    await checkJoinable(tx, links, [subnet]);

    const wanted = { subnetId, address: subnet.gateway_ip };
    // All IPv6 subnets of a network share a port, so that guests hear of them from one router.
    const shared = links.find((link) => isInterface(link) && link.network_id === networkId && hasIpv6(link));
    if (shared && subnet.ip_version === 6) {
      await replaceAddresses(this.#net, tx, shared, [...shared.addresses.map(requestFor), wanted]);
      return { port: shared, subnetIds: [subnetId] };
    }
    const site = await loadSite(tx, 'operator', networkId);
    const request = { ...ownerOf(router), fixedIps: [wanted] };
    const port = await makePort(this.#net, tx, site, request, attachmentTo(id, INTERFACE_OWNER));
    return { port, subnetIds: [subnetId] };
  }

  async #addPort(tx: Transaction, caller: Caller, id: string, portId: string): Promise<InterfaceChange> {
    const viewer = viewerOf(caller, policy.port.read);
    const router = await lockForWrite(tx, caller, id, [(await getPort(tx, viewer, portId)).network_id]);
    const port = await getPort(tx, viewer, portId);
    authorize(caller, policy.port.write, ownerOf(port));
    await checkFree(tx, port);
    const link = { ...port, addresses: await addressesWithSubnets(tx, [portId]) };
    const others = await linksOf(tx, id);
    checkInterface(router, link, others);
    await checkJoinable(tx, others, link.addresses);
    await checkEntitled(tx, caller, link);

    await unbindPorts(this.#net, tx, [portId]);
    await replaceGroups(tx, portId, []);
    const unfiltered = { port_security_enabled: 0, address_pairs: '[]' } as const;
    await updatePorts(this.#net, tx, [portId], { ...attachmentTo(id, INTERFACE_OWNER), ...unfiltered });
    return { port, subnetIds: link.addresses.map((row) => row.subnet_id) };
  }
}

async function findInterface(
  tx: Transaction,
  caller: Caller,
  router: RouterRow,
  links: readonly Link[],
  { portId, subnetId }: InterfaceRequest,
): Promise<Link> {
  const interfaces = links.filter(isInterface);
  if (portId === undefined) {
    const link = interfaces.find((candidate) => hasSubnet(candidate, subnetId));
    if (link) return link;
    await getSubnet(tx, viewerOf(caller, policy.subnet.read), subnetId);
    const message = `Router ${router.id} has no interface on subnet ${subnetId}.`;
    throw notFound(message, 'RouterInterfaceNotFoundForSubnet');
  }
  const link = interfaces.find((candidate) => candidate.id === portId);
  if (!link) {
    throw notFound(
      `Router ${router.id} does not have an interface with id ${portId}.`,
      'RouterInterfaceNotFound',
    );
  }
  if (subnetId !== undefined && !hasSubnet(link, subnetId)) {
    throw badRequest(`Port ${portId} has no address in subnet ${subnetId}.`, 'SubnetMismatchForPort');
  }
  return link;
}
