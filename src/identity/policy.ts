import { defineRules } from '../platform/index.ts';

const ADMIN = ['admin'] as const;
const ADMIN_OR_SERVICE = ['admin', 'service'] as const;
const PROJECT_ADMIN_OR_SERVICE = ['project-admin', 'project-service'] as const;
const ADMIN_OR_SELF = ['admin', 'self'] as const;
const MEMBER = ['admin', 'member'] as const;
const READER = ['admin', 'member', 'reader'] as const;
const MEMBER_OR_SERVICE = [...MEMBER, 'service'] as const;
const READER_OR_SERVICE = [...READER, 'service'] as const;
const ANY_USER = ['authenticated'] as const;

/** These count everywhere, whichever project they were granted on. */
export const CLOUD_WIDE_ROLES: readonly string[] = ADMIN_OR_SERVICE;

/** Who may call what. Every route names one of these rules; what no grant allows is denied. */
export const policy = defineRules({
  discovery: { read: ANY_USER },

  token: { validate: ['admin', 'service', 'self'], revoke: ADMIN_OR_SELF, listScopes: ANY_USER },
  applicationCredential: { read: ADMIN_OR_SELF, create: ['self'], delete: ADMIN_OR_SELF },
  /** `readOwn` covers the domain or project that the token is scoped to. */
  domain: { readOwn: ANY_USER, read: ADMIN, write: ADMIN },
  project: { readOwn: ANY_USER, read: ADMIN_OR_SERVICE, write: ADMIN },
  user: { read: ADMIN_OR_SELF, list: ADMIN, write: ADMIN, changePassword: ADMIN_OR_SELF },
  group: { read: ADMIN, write: ADMIN },
  role: { read: ADMIN, write: ADMIN },
  assignment: { read: ADMIN, write: ADMIN },
  region: { read: ANY_USER, write: ADMIN },
  catalog: { readOwn: ANY_USER, read: ADMIN, write: ADMIN },

  placement: {
    read: PROJECT_ADMIN_OR_SERVICE,
    write: PROJECT_ADMIN_OR_SERVICE,
    readUsages: [...PROJECT_ADMIN_OR_SERVICE, 'member', 'reader'],
  },

  audit: { read: ADMIN },
  joinToken: { create: ADMIN },
  simulation: { read: ADMIN, write: ADMIN },
  operation: { read: ADMIN },
  change: { read: ADMIN },
  metrics: { read: ADMIN },
  service: { read: ADMIN, write: ADMIN },
  hypervisor: { read: ADMIN },
  availabilityZone: { read: ANY_USER, readHosts: ADMIN },

  image: {
    read: READER_OR_SERVICE,
    readAll: ADMIN_OR_SERVICE,
    write: MEMBER,
    publicize: ADMIN,
    communitize: MEMBER,
    setOwner: ADMIN,
    deactivate: MEMBER,
    downloadDeactivated: ADMIN,
  },
  /** `respond` is checked against the project that the image was offered to. */
  imageMember: { read: READER, write: MEMBER, respond: MEMBER },

  network: {
    read: READER_OR_SERVICE,
    readAll: ADMIN_OR_SERVICE,
    write: MEMBER,
    share: ADMIN,
    setExternal: ADMIN,
    readProvider: ADMIN_OR_SERVICE,
    setProvider: ADMIN,
  },
  subnet: { read: READER_OR_SERVICE, write: MEMBER },
  subnetPool: { read: READER_OR_SERVICE, write: MEMBER, share: ADMIN },
  /** `setAddress`, `setDeviceOwner` and `setSecurity` are checked against the network's project. */
  port: {
    read: READER_OR_SERVICE,
    write: MEMBER_OR_SERVICE,
    setAddress: MEMBER_OR_SERVICE,
    setDeviceOwner: MEMBER_OR_SERVICE,
    setSecurity: MEMBER_OR_SERVICE,
    readBinding: ADMIN_OR_SERVICE,
    bind: ADMIN_OR_SERVICE,
  },
  securityGroup: { read: READER_OR_SERVICE, write: MEMBER, deleteDefault: ADMIN },
  router: {
    read: READER_OR_SERVICE,
    write: MEMBER,
    setSnat: ADMIN,
    setDistributed: ADMIN,
    setGatewayAddress: ADMIN,
    readHost: ADMIN,
  },
  floatingIp: { read: READER_OR_SERVICE, write: MEMBER, setAddress: ADMIN },
  networkAgent: { read: ADMIN_OR_SERVICE },
  switchPort: { read: ADMIN },

  quota: { read: READER, readDefaults: ANY_USER, list: ADMIN, write: ADMIN },
  flavor: { read: ANY_USER, readAll: ADMIN, write: ADMIN },
  keyPair: { read: ADMIN_OR_SELF, write: ADMIN_OR_SELF },
  server: {
    read: READER,
    readAll: ADMIN,
    readHost: ADMIN,
    readConsole: MEMBER,
    create: MEMBER,
    createOnRequestedHost: ADMIN,
    createOnForcedHost: ADMIN,
    write: MEMBER,
    /** To act on a locked server, and to lift an admin's lock. */
    overrideLock: ADMIN,
    /** To migrate or evacuate a server, or to choose where it is resized or unshelved. */
    move: ADMIN,
    resetState: ADMIN,
    diagnose: ADMIN,
    reportEvent: ADMIN_OR_SERVICE,
  },
  migration: { read: ADMIN, write: ADMIN },
  serverGroup: { read: READER, readAll: ADMIN, write: MEMBER },
  aggregate: { read: ADMIN, write: ADMIN },
  usage: { read: READER, readAll: ADMIN },
  device: { read: ADMIN, release: ADMIN },

  /** `read` and `use` are checked against a node's owner and its lessee, and `manage` against its owner alone. */
  node: { read: READER, readAll: ADMIN, use: MEMBER, manage: MEMBER, administer: ADMIN },
  nodeAllocation: { read: READER, readAll: ADMIN, write: MEMBER, writeAll: ADMIN },
  chassis: { read: ADMIN, write: ADMIN },
  nodeDriver: { read: ADMIN },
  conductor: { read: ADMIN },
  deployTemplate: { read: ADMIN, write: ADMIN },

  /** `use` is to run a server or allocate a node on one of its reservations. */
  lease: { read: READER, readAll: ADMIN, write: MEMBER, use: MEMBER },
  leaseLimit: { read: READER, write: ADMIN },
  /** `browse` covers the public properties, slots and the calendar, which show nobody else's leases. */
  reservableMachine: { browse: READER, read: ADMIN, write: ADMIN },
  maintenanceWindow: { read: ADMIN, write: ADMIN },
});
