import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import { groupBy, isoMicroseconds, type Route, route } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { BINARY } from '../hosts/service-routes.ts';

export function zoneRoutes({ fleet, zones }: Compute): Route[] {
  const hostEntry = (host: Host): [string, object] => {
    const available = fleet.agents.liveness(host) === 'up';
    const updatedAt = isoMicroseconds(fleet.agents.lastSeenAt(host));
    return [host.name, { [BINARY]: { available, active: true, updated_at: updatedAt } }];
  };
  const list = (withHosts: boolean): object => {
    const hostsByZone = groupBy(fleet.directory.all(), (host) => zones.of(host.id));
    const availabilityZoneInfo = [...hostsByZone.keys()].sort().map((zoneName) => {
      const enabled = hostsByZone.get(zoneName)?.filter((host) => !host.disabled) ?? [];
      const available = enabled.length > 0;
      const hosts = withHosts && available ? Object.fromEntries(enabled.map(hostEntry)) : null;
      return { zoneName, zoneState: { available }, hosts };
    });
    return { availabilityZoneInfo };
  };
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-availability-zone',
      access: policy.availabilityZone.read,
      handle: async () => list(false),
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-availability-zone/detail',
      access: policy.availabilityZone.readHosts,
      handle: async () => list(true),
    }),
  ];
}
