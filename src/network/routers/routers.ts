import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  conflict,
  flag,
  groupBy,
  type Page,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { type Labels, newStandardColumns, type StandardRequest, viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { checkRoutes, type RouteEdit } from './extra-routes.ts';
import { type GatewayRequest, setGateway } from './gateway.ts';
import { isGateway, isInterface, type Link, linksOf, withAddresses } from './links.ts';
import { lockForWrite, lockRouters } from './locks.ts';
import { placeRouter } from './placement.ts';
import * as store from './store.ts';

export type Router = store.RouterRow & { readonly gateway: Link | undefined };

/** What is undefined stays as it is, or takes its default. */
export interface RouterChanges extends Labels {
  readonly adminStateUp?: boolean | undefined;
  readonly distributed?: boolean | undefined;
  /** Null is no gateway. */
  readonly gateway?: GatewayRequest | null | undefined;
  readonly routes?: RouteEdit | undefined;
}

export type RouterRequest = StandardRequest & Omit<RouterChanges, 'routes'>;

async function withGateways(reader: Reader, rows: readonly store.RouterRow[]): Promise<Router[]> {
  const ids = rows.map((row) => row.id);
  const gateways = await withAddresses(reader, (await store.portsOfRouters(reader, ids)).filter(isGateway));
  const byRouter = groupBy(gateways, (gateway) => gateway.device_id);
  return rows.map((row) => ({ ...row, gateway: byRouter.get(row.id)?.[0] }));
}

async function load(reader: Reader, caller: Caller, id: string): Promise<Router> {
  const row = await store.getRouter(reader, viewerOf(caller, policy.router.read), id);
  return { ...row, gateway: (await linksOf(reader, id)).find(isGateway) };
}

function authorizeFields(caller: Caller, { gateway, distributed }: RouterChanges): void {
  if (distributed !== undefined) authorize(caller, policy.router.setDistributed);
  if (gateway?.snat !== undefined) authorize(caller, policy.router.setSnat);
  if (gateway?.fixedIps) authorize(caller, policy.router.setGatewayAddress);
}

function joinedBy({ gateway }: RouterChanges): string[] {
  return gateway ? [gateway.networkId] : [];
}

export class Routers {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  list(caller: Caller, listing: Listing): Promise<Page<Router>> {
    const viewer = viewerOf(caller, policy.router.read);
    return this.#net.db.read(async (reader) => {
      const page = await store.listRouters(reader, viewer, listing);
      return { ...page, items: await withGateways(reader, page.items) };
    });
  }

  show(caller: Caller, id: string): Promise<Router> {
    return this.#net.db.read((reader) => load(reader, caller, id));
  }

  create(caller: Caller, requests: readonly RouterRequest[]): Promise<Router[]> {
    for (const request of requests) {
      authorize(caller, policy.router.write, request);
      authorizeFields(caller, request);
    }
    return this.#net.db.write(async (tx) => {
      await reserveQuota(tx, 'router', requests);
      await lockRouters(tx, [], requests.flatMap(joinedBy));
      const routers: Router[] = [];
      for (const request of requests)
        routers.push(await load(tx, caller, await this.#add(tx, caller, request)));
      return routers;
    });
  }

  update(caller: Caller, id: string, changes: RouterChanges): Promise<Router> {
    const net = this.#net;
    const { name, description, adminStateUp, distributed, gateway } = changes;
    authorizeFields(caller, changes);
    return net.db.write(async (tx) => {
      const router = await lockForWrite(tx, caller, id, joinedBy(changes));
      if (gateway !== undefined) await setGateway(net, tx, caller, id, gateway);
      const routes = changes.routes?.(store.routesOf(router)) ?? store.routesOf(router);
      checkRoutes(routes, await linksOf(tx, id));
      await store.updateRouter(tx, net.clock, id, {
        name,
        description,
        admin_state_up: adminStateUp === undefined ? undefined : flag(adminStateUp),
        distributed: distributed === undefined ? undefined : flag(distributed),
        enable_snat: gateway ? flag(gateway.snat ?? true) : undefined,
        routes: JSON.stringify(routes),
      });
      await placeRouter(net, tx, id);
      return load(tx, caller, id);
    });
  }

  /** Its gateway goes with it. */
  delete(caller: Caller, id: string): Promise<void> {
    const net = this.#net;
    return net.db.write(async (tx) => {
      await lockForWrite(tx, caller, id);
      const interfaces = (await store.portsOfRouters(tx, [id])).filter(isInterface);
      if (interfaces.length > 0) {
        const portIds = interfaces.map((port) => port.id).join(', ');
        throw conflict(`Router ${id} has ports still attached: ${portIds}.`, 'RouterInUse');
      }
      await setGateway(net, tx, caller, id, null);
      await store.deleteRouter(tx, id);
      net.announce(tx, { routers: [id] });
    });
  }

  async #add(tx: Transaction, caller: Caller, request: RouterRequest): Promise<string> {
    const row: store.RouterRow = {
      ...newStandardColumns(this.#net.clock, request),
      admin_state_up: flag(request.adminStateUp ?? true),
      enable_snat: flag(request.gateway?.snat ?? true),
      distributed: flag(request.distributed ?? false),
      routes: '[]',
      host: null,
      placement_failure: null,
    };
    await store.insertRouter(tx, row);
    if (request.gateway) {
      await setGateway(this.#net, tx, caller, row.id, request.gateway);
      await placeRouter(this.#net, tx, row.id);
    }
    return row.id;
  }
}
