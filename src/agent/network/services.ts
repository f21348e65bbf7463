import path from 'node:path';
import { USUAL_IPXE_DIR } from './dhcp/boot-files.ts';
import { DhcpService } from './dhcp/dhcp-service.ts';
import { TftpService } from './dhcp/tftp-service.ts';
import { ReplicaService } from './replica/replica-service.ts';
import { RouterService } from './router/router-service.ts';
import type { NetworkService, ServiceOptions } from './service.ts';

/** The services of a host, in the order in which they are synced. */
export function openServices(options: ServiceOptions, ipxeDir = USUAL_IPXE_DIR): NetworkService[] {
  const under = (name: string): ServiceOptions => ({ ...options, dir: path.join(options.dir, name) });
  return [
    new TftpService(under('tftp'), ipxeDir),
    new DhcpService(under('dhcp'), ipxeDir),
    new RouterService(under('routers')),
    new ReplicaService(under('replicas')),
  ];
}
