import type { HostPort, NetworkState, PortReport } from '../../protocol/index.ts';
import type { Faults } from './faults.ts';
import { shortId } from './links.ts';
import { PREFIX } from './names.ts';

/** What one round of work came to. */
export interface Outcome {
  readonly segmentFaults: Faults;
  readonly portFaults: Faults;
  /** By interface. */
  readonly linkFaults: Faults;
  readonly joinedTaps: ReadonlySet<string>;
  readonly serviceReports: readonly PortReport[];
}

function reportOf(
  portId: string,
  port: HostPort,
  outcome: Outcome,
  heard: readonly PortReport[],
): PortReport[] {
  const tap = PREFIX.tap + shortId(portId);
  const fault =
    port.obstacle ??
    outcome.segmentFaults.get(port.segmentId) ??
    outcome.portFaults.get(portId) ??
    outcome.linkFaults.get(tap) ??
    heard.find((report) => report.fault !== undefined)?.fault;
  if (fault !== undefined) return [{ portId, wired: false, fault }];
  const isPresent = port.role === 'guest' ? outcome.joinedTaps.has(tap) : heard.length > 0;
  return port.enabled && isPresent && heard.every((report) => report.wired) ? [{ portId, wired: true }] : [];
}

/** The ports that are wired or at fault. */
export function portReports(state: NetworkState, outcome: Outcome): PortReport[] {
  const heard = new Map<string, PortReport[]>();
  for (const report of outcome.serviceReports)
    heard.set(report.portId, [...(heard.get(report.portId) ?? []), report]);
  return [...state.ports].flatMap(([id, port]) => reportOf(id, port, outcome, heard.get(id) ?? []));
}

export function changedReports(
  before: ReadonlyMap<string, PortReport>,
  after: ReadonlyMap<string, PortReport>,
): PortReport[] {
  const differs = ({ portId, wired, fault }: PortReport): boolean =>
    before.get(portId)?.wired !== wired || before.get(portId)?.fault !== fault;
  const gone = [...before.keys()].filter((portId) => !after.has(portId));
  return [...[...after.values()].filter(differs), ...gone.map((portId) => ({ portId, wired: false }))];
}
