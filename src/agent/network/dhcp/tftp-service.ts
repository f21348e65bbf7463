import type { HostPort, HostSegment, NetworkState, PortReport } from '../../../protocol/index.ts';
import { checkedBlock, checkedMac, checkedMtu } from '../checked.ts';
import { shortId } from '../links.ts';
import { LEG_PREFIX, type NetworkService, type ServiceOptions } from '../service.ts';
import { SpaceKeeper } from '../spaces/keeper.ts';
import type { SpacePlan } from '../spaces/plan.ts';
import { addressesOf, isInService, NO_BRIDGE, reportOf } from '../spaces/ports.ts';
import { findBootFiles } from './boot-files.ts';
import { quoted } from './values.ts';

const MAX_TRANSFERS = 400;

/**
 * Serves iPXE to PXE firmware. It runs apart from DHCP, whose dnsmasq is replaced at each change and would cut off
 * the transfers of other machines.
 */
export class TftpService implements NetworkService {
  readonly #keeper: SpaceKeeper;
  readonly #ipxeDir: string;

  constructor(options: ServiceOptions, ipxeDir: string) {
    this.#keeper = new SpaceKeeper(options, LEG_PREFIX.tftp);
    this.#ipxeDir = ipxeDir;
  }

  async sync(state: NetworkState, bridges: ReadonlyMap<string, string>): Promise<PortReport[]> {
    const ports = [...state.ports].filter(([, port]) => port.servesBootFiles && isInService(port));
    const planners = new Map<string, () => SpacePlan>();
    for (const [id, port] of ports) {
      const [segment, bridge] = [state.segments.get(port.segmentId), bridges.get(port.segmentId)];
      if (segment && bridge) planners.set(id, () => this.#plan(id, port, segment, bridge));
    }
    const faults = await this.#keeper.sync(planners);
    return ports.map(([id]) => {
      if (!planners.has(id)) return reportOf(id, NO_BRIDGE);
      return reportOf(id, faults.has(id) ? `TFTP does not work: ${faults.get(id)}` : undefined);
    });
  }

  #plan(portId: string, port: HostPort, segment: HostSegment, bridge: string): SpacePlan {
    findBootFiles(this.#ipxeDir);
    const name = LEG_PREFIX.tftp + shortId(portId);
    const addresses = addressesOf(port, segment);
    const leg = {
      name,
      bridge,
      mtu: checkedMtu(segment.mtu),
      macAddress: checkedMac(port.macAddress),
      addresses: addresses.map(({ address, subnet }) => `${address}/${checkedBlock(subnet.cidr).length}`),
      announced: port.obstacle ? [] : addresses.map(({ address }) => address),
    };
    const configuration = [
      `interface=${name}`,
      'enable-tftp',
      `tftp-root=${quoted(this.#ipxeDir)}`,
      `tftp-max=${MAX_TRANSFERS}`,
      `# Addresses ${leg.addresses.join(' ')}`,
    ];
    return {
      legs: [leg],
      routes: [],
      settings: ['net.ipv4.ip_forward=0', 'net.ipv6.conf.all.forwarding=0'],
      rules: '',
      connections: [],
      displaced: [],
      dnsmasq: configuration.join('\n'),
    };
  }
}
