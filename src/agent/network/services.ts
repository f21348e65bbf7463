import path from 'node:path';
import { DhcpService } from './dhcp/dhcp-service.ts';
import { ReplicaService } from './replica/replica-service.ts';
import { RouterService } from './router/router-service.ts';
import type { NetworkService, ServiceOptions } from './service.ts';

/** The services of a host, in the order in which they are synced. */
export function openServices(options: ServiceOptions): NetworkService[] {
  const under = (name: string): ServiceOptions => ({ ...options, dir: path.join(options.dir, name) });
  return [
    new DhcpService(under('dhcp')),
    new RouterService(under('routers')),
    new ReplicaService(under('replicas')),
  ];
}
