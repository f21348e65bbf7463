import { groupBy, type Migration, type Reader, type Transaction } from '../../platform/index.ts';

// A project may have too many ports to count at each boot. The counts are kept for each network, as whoever makes
// or deletes a port holds that network's lock, but not always the project's.

interface CountedPort {
  readonly project_id: string;
  readonly network_id: string;
}

export const portCountMigration: Migration = {
  number: 8,
  sql: `
    create table port_counts (
      project_id text not null,
      network_id text not null references networks (id) on delete cascade,
      ports integer not null,
      primary key (project_id, network_id)
    );
    create index port_counts_by_network on port_counts (network_id);
    insert into port_counts (project_id, network_id, ports)
    select project_id, network_id, count(*) from ports group by project_id, network_id;`,
};

/** Call it with the ports that were inserted, or with those that were deleted and a sign of -1. */
export async function notePorts(tx: Transaction, ports: readonly CountedPort[], sign: 1 | -1): Promise<void> {
  const statement = `insert into port_counts (project_id, network_id, ports) values (?, ?, ?)
    on conflict (project_id, network_id) do update set ports = port_counts.ports + excluded.ports`;
  for (const alike of groupBy(ports, (port) => `${port.network_id} ${port.project_id}`).values()) {
    await tx.run(statement, [alike[0].project_id, alike[0].network_id, sign * alike.length]);
  }
}

export async function countPorts(reader: Reader, projectId: string): Promise<number> {
  const statement = 'select sum(ports) as used from port_counts where project_id = ?';
  const [row] = await reader.run<{ used: number | null }>(statement, [projectId]);
  return row?.used ?? 0;
}
