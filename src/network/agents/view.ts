import { createHash } from 'node:crypto';
import type { Fleet, Host } from '../../fleet/index.ts';
import { isoSeconds } from '../../platform/index.ts';
import { mechanismsOn } from '../bindings/decide.ts';

const BINARY = 'berth-agent';

export type AgentView = { readonly id: string } & Record<string, unknown>;

interface Duty {
  readonly type: string;
  readonly binary: string;
  readonly configurations: object;
}

/** A host has one agent. Clients know Neutron's several, so each of its duties is listed as one of those. */
function dutiesOf({ report: { networks } }: Host): Duty[] {
  const { dataPlane } = networks;
  const duties: Duty[] = mechanismsOn(networks).map(({ mechanism, fabric }) => {
    const tunnels = fabric.segmentTypes.includes('vxlan') && networks.overlay === 'shared';
    const configurations = {
      ...fabric.details,
      bridge_mappings: fabric.mappings,
      segment_types: fabric.segmentTypes,
      tunnel_types: tunnels ? ['vxlan'] : [],
      tunneling_ip: (tunnels ? dataPlane?.tunnelAddress : undefined) ?? null,
    };
    return { ...mechanism.agent, configurations };
  });
  if (dataPlane) duties.push({ type: 'DHCP agent', binary: BINARY, configurations: {} });
  if (dataPlane?.gateway) duties.push({ type: 'L3 agent', binary: BINARY, configurations: {} });
  return duties;
}

/** A version 8 UUID, which lasts as long as the host. */
function idOf(host: Host, { type }: Duty): string {
  const hex = createHash('sha256').update(`${host.id} ${type}`).digest('hex');
  return [
    hex.slice(0, 8),
    hex.slice(8, 12),
    `8${hex.slice(13, 16)}`,
    `8${hex.slice(17, 20)}`,
    hex.slice(20, 32),
  ].join('-');
}

/** Neutron writes an agent's times with a space and no zone. */
function agentTime(instant: number): string {
  return isoSeconds(instant).replace('T', ' ').replace('Z', '');
}

export function agentViews({ directory, agents }: Fleet): AgentView[] {
  return directory.all().flatMap((host) => {
    return dutiesOf(host).map((duty) => ({
      id: idOf(host, duty),
      agent_type: duty.type,
      binary: duty.binary,
      topic: 'N/A',
      host: host.name,
      admin_state_up: true,
      alive: agents.liveness(host) !== 'down',
      availability_zone: null,
      description: null,
      configurations: duty.configurations,
      resources_synced: null,
      created_at: null,
      started_at: null,
      heartbeat_timestamp: agentTime(agents.lastSeenAt(host)),
    }));
  });
}
