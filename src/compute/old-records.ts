import type { Prunable } from '../platform/index.ts';

/** A server that lives keeps its whole history. */
const SERVER_DELETED_AT = '(select deleted_at from servers where servers.id = server_id)';

export const OLD_COMPUTE_RECORDS: readonly Prunable[] = [
  { table: 'server_actions', key: 'number', keptAs: 'history', endedAt: SERVER_DELETED_AT },
  {
    table: 'server_migrations',
    key: 'number',
    keptAs: 'history',
    endedAt: SERVER_DELETED_AT,
    // Usage reports learn a server's earlier flavors from its resizes.
    neededIf: ["kind = 'resize'", 'source_id is not null'],
  },
  {
    table: 'servers',
    key: 'id',
    keptAs: 'usage',
    endedAt: 'deleted_at',
    neededIf: [
      'exists (select 1 from teardowns where server_id = servers.id)',
      'exists (select 1 from server_migrations where server_id = servers.id and source_id is not null)',
    ],
    parts: { server_actions: 'server_id', server_migrations: 'server_id', server_tags: 'server_id' },
  },
];
