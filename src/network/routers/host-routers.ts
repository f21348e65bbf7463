import { groupBy, type Reader } from '../../platform/index.ts';
import type { HostRouter } from '../../protocol/index.ts';
import { bindingsOf } from '../bindings/store.ts';
import { type FloatingIpRow, floatingIpsBy } from '../floating-ips/store.ts';
import { isGateway, isInterface, type Link, withAddresses } from './links.ts';
import { portsOfRouters, type RouterRow, routersById, routesOf } from './store.ts';
import { covers } from './topology.ts';

function hostRouter(
  router: RouterRow,
  links: readonly Link[],
  floatingIps: readonly FloatingIpRow[],
): HostRouter {
  const gateway = links.find(isGateway);
  const subnets = links.flatMap((link) => link.addresses);
  return {
    enabled: router.admin_state_up === 1,
    interfacePortIds: links.filter(isInterface).map((link) => link.id),
    gateway: gateway ? { portId: gateway.id, snat: router.enable_snat === 1 } : null,
    routes: routesOf(router).filter(({ nextHop }) => subnets.some((subnet) => covers(subnet, nextHop))),
    floatingIps: floatingIps.flatMap(({ fixed_ip_address: fixedAddress, ...row }) => {
      if (fixedAddress === null) return [];
      return [{ portId: row.floating_port_id, address: row.floating_ip_address, fixedAddress }];
    }),
  };
}

/** As agents receive them, by id. Routers that are gone are left out, and so is what needs an unbound port. */
export async function hostRouters(reader: Reader, ids: readonly string[]): Promise<Map<string, HostRouter>> {
  const ports = await portsOfRouters(reader, ids);
  const portIds = ports.map((port) => port.id);
  const bound = new Set((await bindingsOf(reader, portIds)).map((binding) => binding.port_id));
  const boundPorts = ports.filter((port) => port.role === 'router' && bound.has(port.id));
  const floatingIps = await floatingIpsBy(reader, 'router_id', ids);
  const served = floatingIps.filter((row) => bound.has(row.floating_port_id));

  const linksOf = groupBy(await withAddresses(reader, boundPorts), (link) => link.device_id);
  const servedBy = groupBy(served, (row) => row.router_id ?? '');
  const routers = new Map<string, HostRouter>();
  for (const row of await routersById(reader, ids)) {
    routers.set(row.id, hostRouter(row, linksOf.get(row.id) ?? [], servedBy.get(row.id) ?? []));
  }
  return routers;
}
