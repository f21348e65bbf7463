import type { Reader } from '../../platform/index.ts';
import { assignmentsHeldBy, listAssignments, usersWithRolesOn } from '../assignments/store.ts';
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
  /** By project id, for the projects that the list names: their members that it does not name. */
  readonly absentees: ReadonlyMap<string, readonly User[]>;
  /** By user id, for the users that the list names and for the absentees. */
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

async function readAbsentees(
  reader: Reader,
  projectIds: ReadonlySet<string>,
  listedIds: ReadonlySet<string>,
): Promise<Map<string, User[]>> {
  const absentees = new Map<string, User[]>();
  for (const projectId of projectIds) {
    const absent: User[] = [];
    for (const id of await usersWithRolesOn(reader, projectId)) {
      // Looked up by id, as a member may be of another domain.
      if (id && !listedIds.has(id)) absent.push(...(await users.list(reader, { id })));
    }
    absentees.set(projectId, absent);
  }
  return absentees;
}

function idsOf(names: readonly string[], rows: ReadonlyMap<string, NamedEntity>): Set<string> {
  return new Set(names.flatMap((name) => rows.get(nameKey(name))?.id ?? []));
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
  const knownProjects = await byName(reader, projects, domain.id);
  const logins = wanted.map(({ name }) => name);
  const projectNames = wanted.flatMap(({ memberships }) => memberships.map(({ project }) => project));
  const listedIds = idsOf(logins, known);
  const absentees = await readAbsentees(reader, idsOf(projectNames, knownProjects), listedIds);
  const absentIds = [...absentees.values()].flat().map(({ id }) => id);
  const held = new Map<string, Assignment[]>();
  for (const id of new Set([...listedIds, ...absentIds])) held.set(id, await assignmentsHeldBy(reader, id));
  return {
    users: known,
    usersByMark,
    projects: knownProjects,
    roles: await byName(reader, roles, null),
    graph: await loadRoleGraph(reader),
    absentees,
    held,
    occupiedIds: new Set((await listAssignments(reader, {})).map((row) => row.target_id)),
  };
}
