import type { HostPort, NetworkState, PortReport } from '../../../protocol/index.ts';
import { Faults } from '../faults.ts';
import { LEG_PREFIX, type NetworkService, type ServiceOptions } from '../service.ts';
import { SpaceKeeper } from '../spaces/keeper.ts';
import type { SpacePlan } from '../spaces/plan.ts';
import { isInService, NO_BRIDGE, reportOf } from '../spaces/ports.ts';
import { USUAL_IPXE_DIR } from './boot-files.ts';
import { type Client, clientOf } from './client.ts';
import { dhcpPlan, serverAddressOf } from './plan.ts';

/** One dnsmasq for each segment, which answers only this host's ports. */
export class DhcpService implements NetworkService {
  readonly #keeper: SpaceKeeper;
  readonly #ipxeDir: string;

  constructor(options: ServiceOptions, ipxeDir = USUAL_IPXE_DIR) {
    this.#ipxeDir = ipxeDir;
    this.#keeper = new SpaceKeeper(options, LEG_PREFIX.dhcp);
  }

  async sync(state: NetworkState, bridges: ReadonlyMap<string, string>): Promise<PortReport[]> {
    const faults = new Faults();
    const clients = findClients(state, this.#ipxeDir, faults);
    const planners = new Map<string, () => SpacePlan>();
    for (const [segmentId, ofSegment] of clients) {
      const [segment, bridge] = [state.segments.get(segmentId), bridges.get(segmentId)];
      if (!segment || !bridge) continue;
      planners.set(segmentId, () => dhcpPlan(segmentId, segment, bridge, [...ofSegment.values()]));
    }
    for (const [segmentId, fault] of await this.#keeper.sync(planners)) {
      for (const portId of clients.get(segmentId)?.keys() ?? []) faults.note(portId, fault);
    }

    const reports: PortReport[] = [];
    for (const [portId, port] of state.ports) {
      const fault = faults.has(portId) ? `DHCP does not work: ${faults.get(portId)}` : undefined;
      if (port.role === 'guest' && fault) reports.push(reportOf(portId, fault));
      if (port.role !== 'outside') continue;
      const obstacle = bridges.has(port.segmentId) ? port.obstacle : NO_BRIDGE;
      reports.push(isInService(port) ? reportOf(portId, fault ?? obstacle) : { portId, wired: false });
    }
    return reports;
  }
}

/** By segment id and port id, in an order that does not depend on how the state arrived. */
function findClients(state: NetworkState, ipxeDir: string, faults: Faults): Map<string, Map<string, Client>> {
  const clients = new Map<string, Map<string, Client>>();
  const ports = [...state.ports].sort(([one], [other]) => (one < other ? -1 : 1));
  // A free port may have the MAC of a machine that is being provisioned.
  const keyOf = (port: HostPort): string => `${port.segmentId} ${port.macAddress}`;
  const booting = new Set(ports.flatMap(([, port]) => (port.netboot ? [keyOf(port)] : [])));
  for (const [portId, port] of ports) {
    const segment = state.segments.get(port.segmentId);
    if (!segment || !isInService(port) || (port.role !== 'guest' && port.role !== 'outside')) continue;
    if (port.servesBootFiles || (!port.netboot && booting.has(keyOf(port)))) continue;
    const client = faults.attempt(portId, () => clientOf(port, segment, serverAddressOf(segment), ipxeDir));
    if (!client) continue;
    const ofSegment = clients.get(port.segmentId) ?? new Map<string, Client>();
    clients.set(port.segmentId, ofSegment.set(portId, client));
  }
  return clients;
}
