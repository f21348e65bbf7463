import type { Logger } from 'pino';
import type { NetworkState, PortReport } from '../../protocol/index.ts';
import { reasonOf } from '../supervisor.ts';
import { Fabric } from './fabric/fabric.ts';
import { LinkEditor } from './fabric/plan.ts';
import { Faults } from './faults.ts';
import { Firewall } from './firewall/firewall.ts';
import { renderRuleset } from './firewall/ruleset.ts';
import { linkName } from './names.ts';
import { portReports } from './reports.ts';
import type { Desired } from './saved-state.ts';
import type { NetworkService } from './service.ts';
import type { NetworkSettings } from './settings.ts';
import { connectTaps, type Socket } from './taps.ts';

type Bridges = ReadonlyMap<string, string>;

function socketsOf(state: NetworkState, bridges: Bridges, portFaults: Faults): Map<string, Socket> {
  const sockets = new Map<string, Socket>();
  for (const [id, { role, enabled, segmentId }] of state.ports) {
    const [segment, bridge] = [state.segments.get(segmentId), bridges.get(segmentId)];
    if (!segment) portFaults.note(id, "The network state lacks the port's segment.");
    if (role !== 'guest' || !enabled || !segment || !bridge || portFaults.has(id)) continue;
    sockets.set(linkName('tap', id), { bridge, mtu: segment.mtu });
  }
  return sockets;
}

/** Brings the kernel, Open vSwitch and the services in step with a state. Calls must not overlap. */
export class DataPlane {
  readonly #settings: NetworkSettings;
  readonly #services: readonly NetworkService[];
  readonly #log: Logger;
  readonly #firewall = new Firewall();
  readonly #fabric: Fabric;

  constructor(settings: NetworkSettings, services: readonly NetworkService[], log: Logger) {
    this.#settings = settings;
    this.#services = services;
    this.#log = log;
    this.#fabric = new Fabric(settings);
  }

  /** A thorough round also checks what is costly to check. If the firewall fails this throws, and joins nothing. */
  async converge(desired: Desired, thorough: boolean): Promise<PortReport[]> {
    const { state } = desired;
    const [segmentFaults, portFaults, linkFaults] = [new Faults(), new Faults(), new Faults()];
    const faults = { segments: segmentFaults, ports: portFaults };
    const ruleset = renderRuleset(desired, this.#settings.tunnelAddress, faults);

    const editor = await LinkEditor.open(thorough);
    // A tunnel goes before the rules that guard it, and frees its id for a new segment.
    await this.#fabric.prune(['tunnel', 'vlan', 'inner'], state.segments, editor, linkFaults);
    await this.#firewall.apply(ruleset, thorough);
    const bridges = await this.#fabric.build(state.segments, editor, segmentFaults, thorough);
    const joinedTaps = await connectTaps(socketsOf(state, bridges, portFaults), editor, linkFaults);
    // A bridge goes after its taps have left, as they would otherwise face the host.
    await this.#fabric.prune(['bridge'], state.segments, editor, linkFaults);
    for (const [name, fault] of linkFaults) this.#log.warn({ name, fault }, 'Cannot change an interface');

    const serviceReports = await this.#serve(state, bridges);
    return portReports(state, { segmentFaults, portFaults, linkFaults, joinedTaps, serviceReports });
  }

  async #serve(state: NetworkState, bridges: Bridges): Promise<PortReport[]> {
    const reports: PortReport[][] = [];
    for (const service of this.#services) {
      reports.push(await service.sync(state, bridges).catch((error) => faultEveryPort(state, error)));
    }
    return reports.flat();
  }
}

export function faultEveryPort(state: NetworkState, error: unknown): PortReport[] {
  return [...state.ports.keys()].map((portId) => ({ portId, wired: false, fault: reasonOf(error) }));
}
