import type { HostRouter, NetworkState, PortReport } from '../../../protocol/index.ts';
import { isReplica } from '../replica/plan.ts';
import { LEG_PREFIX, type NetworkService, type ServiceOptions } from '../service.ts';
import { SpaceKeeper } from '../spaces/keeper.ts';
import type { SpacePlan } from '../spaces/plan.ts';
import { isInService, NO_BRIDGE, reportOf } from '../spaces/ports.ts';
import { layoutOf } from './layout.ts';
import { routerPlan } from './plan.ts';

/** One namespace for each router that is up. */
export class RouterService implements NetworkService {
  readonly #keeper: SpaceKeeper;

  constructor(options: ServiceOptions) {
    this.#keeper = new SpaceKeeper(options, LEG_PREFIX.router);
  }

  async sync(state: NetworkState, bridges: ReadonlyMap<string, string>): Promise<PortReport[]> {
    const planners = new Map<string, () => SpacePlan>();
    for (const [id, router] of state.routers) {
      if (!router.enabled || isReplica(router, state)) continue;
      planners.set(id, () => routerPlan(router, layoutOf(router, state, bridges)));
    }
    const faults = await this.#keeper.sync(planners);

    const reports = new Map<string, PortReport>();
    for (const [portId, { role }] of state.ports) {
      if (role === 'router' || role === 'floating') reports.set(portId, { portId, wired: false });
    }
    for (const [id, router] of state.routers) {
      const fault = faults.has(id) ? `The router does not work: ${faults.get(id)}` : undefined;
      for (const [portId, carrierId] of router.enabled ? carriersOf(router) : []) {
        const [port, carrier] = [state.ports.get(portId), state.ports.get(carrierId)];
        if (!port || !carrier || !isInService(port) || !isInService(carrier)) continue;
        const obstacle = bridges.has(carrier.segmentId) ? (port.obstacle ?? carrier.obstacle) : NO_BRIDGE;
        reports.set(portId, reportOf(portId, fault ?? obstacle));
      }
    }
    return [...reports.values()];
  }
}

/** Pairs each of a router's ports with the port whose interface carries its traffic. */
function carriersOf({ interfacePortIds, gateway, floatingIps }: HostRouter): (readonly [string, string])[] {
  const inside = interfacePortIds.map((portId) => [portId, portId] as const);
  if (!gateway) return inside;
  return [...inside, ...[gateway, ...floatingIps].map(({ portId }) => [portId, gateway.portId] as const)];
}
