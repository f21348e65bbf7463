import type { ComponentType } from 'react';
import { isOperator, type Session } from '../api/session.ts';
import { CalendarPage } from '../calendar/calendar-page.tsx';
import { LeasePage } from '../leases/lease-page.tsx';
import { LeasesPage } from '../leases/leases-page.tsx';
import { AuditPage } from '../operator/audit-page.tsx';
import { DevicesPage } from '../operator/devices-page.tsx';
import { FleetPage } from '../operator/fleet-page.tsx';
import { NodesPage } from '../operator/nodes-page.tsx';
import { OperationsPage } from '../operator/operations-page.tsx';
import { ProjectPage } from '../operator/project-page.tsx';
import { ProjectsPage } from '../operator/projects-page.tsx';
import { ProvidersPage } from '../operator/providers-page.tsx';
import { UsersPage } from '../operator/users-page.tsx';
import { AccessPage } from '../resources/access-page.tsx';
import { FloatingIpsPage } from '../resources/floating-ips-page.tsx';
import { ImagesPage } from '../resources/images-page.tsx';
import { KeyPairsPage } from '../resources/key-pairs-page.tsx';
import { NetworkPage } from '../resources/network-page.tsx';
import { NetworksPage } from '../resources/networks-page.tsx';
import { SecurityGroupPage } from '../resources/security-group-page.tsx';
import { SecurityGroupsPage } from '../resources/security-groups-page.tsx';
import { ServerPage } from '../servers/server-page.tsx';
import { ServersPage } from '../servers/servers-page.tsx';

export interface Entry {
  readonly path: string;
  readonly label: string;
  /** The service in the catalog without which it is left out. */
  readonly needs: string;
  readonly List: ComponentType;
  readonly Item?: ComponentType<{ id: string }>;
}

interface Group {
  readonly title: string;
  readonly entries: readonly Entry[];
}

const FOR_PROJECTS: readonly Entry[] = [
  { path: 'calendar', label: 'Calendar', needs: 'reservation', List: CalendarPage },
  { path: 'leases', label: 'Leases', needs: 'reservation', List: LeasesPage, Item: LeasePage },
  { path: 'servers', label: 'Servers', needs: 'compute', List: ServersPage, Item: ServerPage },
  { path: 'images', label: 'Images', needs: 'image', List: ImagesPage },
  { path: 'key-pairs', label: 'Key pairs', needs: 'compute', List: KeyPairsPage },
  { path: 'networks', label: 'Networks', needs: 'network', List: NetworksPage, Item: NetworkPage },
  {
    path: 'security-groups',
    label: 'Security groups',
    needs: 'network',
    List: SecurityGroupsPage,
    Item: SecurityGroupPage,
  },
  { path: 'floating-ips', label: 'Floating IPs', needs: 'network', List: FloatingIpsPage },
  { path: 'access', label: 'API access', needs: 'identity', List: AccessPage },
];

const FOR_OPERATORS: readonly Entry[] = [
  { path: 'fleet', label: 'Fleet', needs: 'placement', List: FleetPage },
  { path: 'nodes', label: 'Nodes', needs: 'baremetal', List: NodesPage },
  { path: 'providers', label: 'Providers', needs: 'placement', List: ProvidersPage },
  { path: 'devices', label: 'Devices', needs: 'compute', List: DevicesPage },
  { path: 'projects', label: 'Projects', needs: 'identity', List: ProjectsPage, Item: ProjectPage },
  { path: 'users', label: 'Users', needs: 'identity', List: UsersPage },
  { path: 'operations', label: 'Operations', needs: 'identity', List: OperationsPage },
  { path: 'audit', label: 'Audit', needs: 'identity', List: AuditPage },
];

export function groupsFor(session: Session): Group[] {
  const served = (entries: readonly Entry[]): Entry[] =>
    entries.filter(({ needs }) => session.services.includes(needs));
  const groups = [{ title: 'Project', entries: served(FOR_PROJECTS) }];
  return isOperator(session) ? [...groups, { title: 'Operator', entries: served(FOR_OPERATORS) }] : groups;
}
