import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import { isoMicroseconds, type Route, route } from '../../platform/index.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { BINARY } from './service-routes.ts';

export function zoneRoutes({ fleet }: Compute): Route[] {
  const hostEntry = (host: Host): [string, object] => {
    const available = fleet.agents.liveness(host) === 'up';
    const updatedAt = isoMicroseconds(fleet.agents.lastSeenAt(host));
    return [host.name, { [BINARY]: { available, active: true, updated_at: updatedAt } }];
  };
  const zones = (withHosts: boolean): object => {
    const all = fleet.directory.all();
    const enabled = all.filter((host) => !host.disabled);
    const available = enabled.length > 0;
    const hosts = withHosts && available ? Object.fromEntries(enabled.map(hostEntry)) : null;
    return {
      availabilityZoneInfo:
        all.length > 0 ? [{ zoneName: DEFAULT_ZONE, zoneState: { available }, hosts }] : [],
    };
  };
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-availability-zone',
      access: policy.availabilityZone.read,
      handle: async () => zones(false),
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-availability-zone/detail',
      access: policy.availabilityZone.readHosts,
      handle: async () => zones(true),
    }),
    // None can be made, but `openstack hypervisor show` asks.
    route({
      method: 'GET',
      path: '/v2.1/os-aggregates',
      access: policy.availabilityZone.readHosts,
      handle: async () => ({ aggregates: [] }),
    }),
  ];
}
