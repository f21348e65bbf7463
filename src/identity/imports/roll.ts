import type { Reader } from '../../platform/index.ts';
import { assignmentsHeldBy, listAssignments } from '../assignments/store.ts';
import { type NamedTable, nameKey } from '../entity-table.ts';
import { projects } from '../projects/store.ts';
import type { RoleGraph } from '../roles/role-graph.ts';
import { loadRoleGraph, roles } from '../roles/store.ts';
import type { Assignment, NamedEntity, Project, Role, User } from '../schema.ts';
import { users } from '../users/store.ts';
import { marksOf, storedParticulars } from './particulars.ts';
import type { WantedUser } from './wire.ts';

/** What a domain holds already. Names are looked up by their `nameKey`. */
export interface Roll {
  readonly users: ReadonlyMap<string, User>;
  readonly usersByMark: ReadonlyMap<string, User>;
  readonly projects: ReadonlyMap<string, Project>;
  readonly roles: ReadonlyMap<string, Role>;
  readonly graph: RoleGraph;
  /** By user id, for the users that the list names. */
  readonly held: ReadonlyMap<string, readonly Assignment[]>;
  /** The projects on which anyone has a role. */
  readonly occupiedIds: ReadonlySet<string | null>;
}

async function byName<Row extends NamedEntity>(
  reader: Reader,
  table: NamedTable<Row>,
  domainId: string | null,
): Promise<Map<string, Row>> {
  const rows = await table.list(reader, { domain_id: domainId } as Partial<Row>);
  return new Map(rows.map((row) => [nameKey(row.name), row]));
}

export async function readRoll(
  reader: Reader,
  domain: Project,
  wanted: readonly WantedUser[],
): Promise<Roll> {
  const known = await byName(reader, users, domain.id);
  const usersByMark = new Map<string, User>();
  for (const user of known.values()) {
    for (const mark of marksOf(storedParticulars(user))) usersByMark.set(mark, user);
  }
  const held = new Map<string, Assignment[]>();
  for (const { name } of wanted) {
    const user = known.get(nameKey(name));
    if (user) held.set(user.id, await assignmentsHeldBy(reader, user.id));
  }
  return {
    users: known,
    usersByMark,
    projects: await byName(reader, projects, domain.id),
    roles: await byName(reader, roles, null),
    graph: await loadRoleGraph(reader),
    held,
    occupiedIds: new Set((await listAssignments(reader, {})).map((row) => row.target_id)),
  };
}
