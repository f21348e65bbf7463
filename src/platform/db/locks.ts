/**
 * The one order in which transactions take locks. SQLite's single writer needs none, but the order is
 * checked there too, so that a wrong one fails every test and not only a race on PostgreSQL.
 */
export const LOCK_ORDER = [
  'identity',
  'calendar',
  'keypair',
  'flavor',
  'node-name',
  'node',
  'server',
  'server-group',
  'compute-quota',
  'aggregate',
  'host',
  'image',
  'network-quota',
  'subnet-pool',
  'segment',
  'network',
  'security-group',
  'provider-name',
  'placement-layout',
  'consumer',
  'provider',
] as const;

export type LockKind = (typeof LOCK_ORDER)[number];
