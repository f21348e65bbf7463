import { policy } from '../identity/index.ts';
import { notFound, type Route, route } from '../platform/index.ts';

/**
 * Alias, name and description. Microversions have replaced extensions, but old clients still look for these.
 * Nova lists every one that it ever had; Berth lists those that it has.
 */
const EXTENSIONS = [
  ['OS-DCF', 'DiskConfig', "A server's disk configuration."],
  ['OS-EXT-AZ', 'ExtendedAvailabilityZone', "A server's zone."],
  ['OS-EXT-IPS', 'ExtendedIps', 'The type of each address.'],
  ['OS-EXT-IPS-MAC', 'ExtendedIpsMac', 'The MAC address of each address.'],
  ['OS-EXT-SRV-ATTR', 'ExtendedServerAttributes', "A server's host."],
  ['OS-EXT-STS', 'ExtendedStatus', "A server's state, task and power."],
  ['OS-FLV-EXT-DATA', 'FlavorExtraData', 'Ephemeral disks in flavors.'],
  ['OS-SCH-HNT', 'SchedulerHints', 'Hints on where to put a server.'],
  ['OS-SRV-USG', 'ServerUsage', 'When a server was launched and ended.'],
  ['os-access-ips', 'AccessIPs', "A server's access addresses."],
  ['os-admin-actions', 'AdminActions', "Resetting a server's state."],
  ['os-aggregates', 'Aggregates', 'Groups of hosts.'],
  ['os-attach-interfaces', 'AttachInterfaces', 'Attaching and detaching ports.'],
  ['os-availability-zone', 'AvailabilityZone', 'Zones.'],
  ['os-config-drive', 'ConfigDrive', 'Config drives.'],
  ['os-console-auth-tokens', 'ConsoleAuthTokens', 'Looking up a console token.'],
  ['os-console-output', 'ConsoleOutput', "A server's console log."],
  ['os-consoles', 'Consoles', 'Interactive serial consoles.'],
  ['os-create-backup', 'CreateBackup', 'Snapshots with rotation.'],
  ['os-evacuate', 'Evacuate', 'Rebuilding a server away from a dead host.'],
  ['os-flavor-access', 'FlavorAccess', 'Private flavors.'],
  ['os-flavor-extra-specs', 'FlavorExtraSpecs', 'Extra specs of flavors.'],
  ['os-flavor-manage', 'FlavorManage', 'Making and deleting flavors.'],
  ['os-flavor-swap', 'FlavorSwap', 'Swap disks in flavors.'],
  ['os-hosts', 'Hosts', 'Listing and showing hosts.'],
  ['os-hypervisors', 'Hypervisors', 'Listing and showing hypervisors.'],
  ['os-instance-actions', 'InstanceActions', "A server's history."],
  ['os-keypairs', 'Keypairs', 'Key pairs.'],
  ['os-lock-server', 'LockServer', 'Locking a server.'],
  ['os-migrate-server', 'MigrateServer', 'Cold and live migration.'],
  ['os-migrations', 'Migrations', 'Records of moves.'],
  ['os-multiple-create', 'MultipleCreate', 'Several servers in one request.'],
  ['os-pause-server', 'PauseServer', 'Pausing a server.'],
  ['os-quota-class-sets', 'QuotaClasses', 'The default quotas.'],
  ['os-quota-sets', 'Quotas', "Projects' quotas."],
  ['os-rescue', 'Rescue', 'Booting a server from a rescue image.'],
  ['os-server-diagnostics', 'ServerDiagnostics', "A guest's counters."],
  ['os-server-external-events', 'ServerExternalEvents', 'Events from other services.'],
  ['os-server-groups', 'ServerGroups', 'Affinity and anti-affinity.'],
  ['os-server-sort-keys', 'ServerSortKeys', 'Sorted lists of servers.'],
  ['os-server-start-stop', 'ServerStartStop', 'Starting and stopping a server.'],
  ['os-services', 'Services', 'Enabling and disabling hosts.'],
  ['os-shelve', 'Shelve', 'Shelving a server.'],
  ['os-simple-tenant-usage', 'SimpleTenantUsage', 'Hours of use, by project.'],
  ['os-suspend-server', 'SuspendServer', 'Suspending a server.'],
  ['os-used-limits', 'UsedLimits', 'Usage beside limits.'],
  ['os-user-data', 'UserData', 'User data for a guest.'],
  ['os-user-quotas', 'UserQuotas', 'Quotas of single users.'],
].map(([alias, name, description]) => ({
  alias,
  name,
  description,
  links: [],
  namespace: 'http://docs.openstack.org/compute/ext/fake_xml',
  updated: '2014-12-03T00:00:00Z',
}));

export const extensionRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/v2.1/extensions',
    access: policy.discovery.read,
    handle: async () => ({ extensions: EXTENSIONS }),
  }),
  route({
    method: 'GET',
    path: '/v2.1/extensions/:alias',
    access: policy.discovery.read,
    async handle({ params }) {
      const extension = EXTENSIONS.find(({ alias }) => alias === params.alias);
      if (!extension) throw notFound(`Extension ${params.alias} could not be found.`);
      return { extension };
    },
  }),
];
