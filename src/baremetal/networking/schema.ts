export interface NetworkingTables {
  /** Where each node's NICs should lead. A node with no row is connected nowhere. */
  node_sides: { node_id: string; side: 'provisioning' | 'tenant' };
}

export const NETWORKING_TABLES = `
  create table node_sides (
    node_id text primary key references nodes (id) on delete cascade,
    side text not null
  )`;
