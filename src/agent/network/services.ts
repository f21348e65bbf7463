import path from 'node:path';
import { DhcpService } from './dhcp/dhcp-service.ts';
import { ReplicaService } from './replica/replica-service.ts';
import { RouterService } from './router/router-service.ts';
import type { NetworkService, ServiceOptions } from './service.ts';

/** The services of a host, in the order in which they are synced. */
export function openServices({ dir, log }: ServiceOptions): NetworkService[] {
  return [
    new DhcpService({ dir: path.join(dir, 'dhcp'), log }),
    new RouterService({ dir: path.join(dir, 'routers'), log }),
    new ReplicaService({ dir: path.join(dir, 'replicas'), log }),
  ];
}
